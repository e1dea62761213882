// Would it fit? A dry run of any request.

import { ApiError, call } from "./api.js";
import { answering, card, field, form, go, h, heading, input, problem, select } from "./dom.js";
import { explanation } from "./explanation.js";
import { number } from "./format.js";
import { flavors } from "./mirror.js";

const AMOUNTS = {
  instance: { vcpus: "vCPUs", memory_mb: "Memory (MiB)", disk_gb: "Disk (GiB)" },
  volume: { gigabytes: "Size (GiB)" },
  network: {},
};
const EXAMPLES = { instance: { vcpus: 4, memory_mb: 8192 }, volume: { gigabytes: 100 }, network: {} };
const MORE = '{"require": {"ssd": "true"}, "groups": [{"name": "web", "policy": "anti-affinity"}]}';

export async function fitPage(query) {
  const kind = Object.hasOwn(AMOUNTS, query.kind) ? query.kind : "instance";
  const spec = query.spec ? parse(query.spec) : { resources: EXAMPLES[kind] };
  const known = await flavors();
  return [
    heading("Would it fit?", "A dry run on today's fleet. Nothing is claimed."),
    known.length > 0 && card(null, flavorForm(known, query)),
    !query.flavor && card(null, requestForm(kind, spec, query.project)),
    query.flavor && (await answering(() => answer(flavorQuestion(query), query.project))),
    query.spec && (await answering(() => answer({ kind, request_spec: spec }, query.project))),
  ];
}

function flavorForm(known, { flavor, zone, project, group }) {
  return form(
    (values) => go("fit", values),
    field("Flavor", select("flavor", known.map(({ name }) => name), flavor)),
    field("Its zone", input("zone", zone, { placeholder: "Any" })),
    field("Its project", input("project", project, { placeholder: "Name or id" })),
    field("Its server group", input("group", group, { placeholder: "None" })),
    h("button.primary", { name: "check-flavor" }, "Check the flavor"),
  );
}

const flavorQuestion = ({ flavor, zone, group }) => ({
  flavor,
  server_group: group,
  request_spec: { availability_zone: zone },
});

async function answer(args, project) {
  const decision = await call("explain_request", args, project);
  const room = decision.outcome === "placed" && (await call("capacity", args, project));
  const fits = room && `It fits, with room for ${room.exact ? "" : "about "}${number(room.count)} in all`;
  return explanation(decision, null, { placed: fits, refused: "It does not fit" });
}

function parse(text) {
  try {
    const value = JSON.parse(text);
    if (Object.getPrototypeOf(value) === Object.prototype) return value;
  } catch (error) {
    throw new ApiError("InvalidRequest", `The other rules are not valid JSON: ${error.message}`);
  }
  throw new ApiError("InvalidRequest", "The other rules must be one JSON object.");
}

function requestForm(kind, spec, project) {
  const { resources = {}, availability_zone: zone, ...rest } = spec;
  const others = Object.entries(resources).filter(([name]) => !Object.hasOwn(AMOUNTS[kind], name));
  if (others.length) rest.resources = Object.fromEntries(others);
  const complaint = h("div.whole");
  const submit = (values) => {
    try {
      go("fit", { kind, project: values.project.trim(), spec: JSON.stringify(specOf(kind, values)) });
    } catch (error) {
      complaint.replaceChildren(problem(error));
    }
  };
  const kinds = select("kind", Object.keys(AMOUNTS), kind);
  kinds.addEventListener("change", () => go("fit", { kind: kinds.value }));
  const amount = ([name, label]) => field(label, input(name, resources[name], { type: "number", min: 0 }));
  const more = Object.keys(rest).length ? JSON.stringify(rest) : "";
  return form(
    submit,
    field("Kind", kinds),
    Object.entries(AMOUNTS[kind]).map(amount),
    field("Zone", input("zone", zone, { placeholder: "Any" })),
    field("Project, for its groups", input("project", project)),
    h("div.whole", field("Other rules, in JSON", h("textarea", { name: "more", placeholder: MORE, rows: 2 }, more))),
    h("button.primary", { name: "check" }, "Check"),
    complaint,
  );
}

function specOf(kind, values) {
  const more = parse(values.more.trim() || "{}");
  const amounts = Object.keys(AMOUNTS[kind]).filter((name) => values[name]).map((name) => [name, Number(values[name])]);
  return {
    ...more,
    resources: { ...Object.fromEntries(amounts), ...more.resources },
    availability_zone: values.zone.trim() || more.availability_zone,
  };
}
