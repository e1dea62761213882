// The forms of "Would it fit?".

import { h } from "../core/dom.js";
import { go } from "../core/route.js";
import { AMOUNTS, MATCHES } from "../core/spec-fields.js";
import { field, input, numberInput, questionForm, select, submit } from "./forms.js";

const POLICIES = ["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"];
const SCOPES = ["host", "rack", "cell", "zone"];
const LABEL_HINTS = { require: "ssd=true, gen=5", forbid: "rack=r2", prefer: "nic=100g" };

const group = (title, ...fields) => h("fieldset", h("legend", title), h("div.fields", fields));
export const withoutField = (value) =>
  field("Without these hosts", input("without", value, { placeholder: "Hosts, racks or zones" }), "grow");

export function requestForm(kind, values) {
  const text = (label, name, placeholder) => field(label, input(name, values[name], { placeholder }));
  const amount = ([name, label]) => field(label, numberInput(name, values[name], { min: 0 }));
  const onchange = ({ target }) => go("fit", { kind: target.value });
  const kinds = select("kind", Object.keys(AMOUNTS), kind, { onchange });
  const more = h("textarea", { name: "more", placeholder: '{"near": {"volume": "data-1"}}', rows: 2 }, values.more);
  return questionForm(
    "fit",
    input("ask", "yes", { type: "hidden" }),
    h(
      "div.fieldsets",
      group("Size", field("Kind", kinds), Object.entries(AMOUNTS[kind]).map(amount)),
      group(
        "Place",
        text("Zone", "zone", "Any"),
        text("Pool", "pool", "Its project's"),
        text("Project", "project", "None"),
      ),
      group("Labels", Object.entries(MATCHES).map(([name, label]) => text(label, name, LABEL_HINTS[name]))),
      group(
        "Group",
        text("Group name", "group", "None"),
        field("Policy", select("policy", POLICIES, values.policy)),
        field("Scope", select("scope", SCOPES, values.scope)),
      ),
      kind === "instance" &&
        group(
          "Devices",
          text("GPU or device kind", "device", "None"),
          field("How many", numberInput("count", values.count, { min: 0.001, step: "any", placeholder: "1, or 0.5" })),
          field("NUMA nodes", numberInput("numa", values.numa, { placeholder: "None" })),
        ),
      group("Suppose", withoutField(values.without)),
    ),
    h("details.whole", { open: Boolean(values.more) }, h("summary", "More"), field("Other rules, in JSON", more)),
    submit("Check"),
  );
}

export function flavorForm(known, { flavor, zone, project, group: serverGroup, without }) {
  return questionForm(
    "fit",
    field("Flavor", select("flavor", known.map(({ name }) => name), flavor)),
    field("Zone", input("zone", zone, { placeholder: "Any" })),
    field("Project", input("project", project, { placeholder: "Name or id" })),
    field("Server group", input("group", serverGroup, { placeholder: "None" })),
    withoutField(without),
    submit("Check"),
  );
}
