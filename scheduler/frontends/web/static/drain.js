// What draining some hosts would move, and what it could not.

import { call } from "./api.js";
import { answering, banner, card, decisionLink, field, form, go, h, heading, hostLink, input } from "./dom.js";
import { select, table } from "./dom.js";
import { TOPIC_OF, counted, shellWord, size, splitList } from "./format.js";

export async function drainPage({ hosts = "", topic = "all", across }) {
  const controls = form(
    (values) => go("drain", values),
    field("Hosts", input("hosts", hosts, { class: "long", required: true, placeholder: "Names, with commas" })),
    field("Topic", select("topic", [...Object.values(TOPIC_OF), "all"], topic)),
    h("label.check", input("across", "yes", { type: "checkbox", checked: Boolean(across) }), "May leave the cell"),
    h("button.primary", { name: "preview" }, "Preview"),
  );
  const args = { hosts: splitList(hosts), topic, allow_cross_cell_move: Boolean(across), move_groups: true };
  return [
    heading("Drain", "A preview of the moves that would empty some hosts. Nothing is moved."),
    card(null, controls),
    args.hosts.length > 0 && (await answering(async () => preview(await call("plan_evacuation", args), args))),
  ];
}

function preview(plan, args) {
  const { moves, stuck } = plan;
  const hostAt = (end) => (row) => hostLink(row[end], TOPIC_OF[row.kind]);
  const alike = [...Map.groupBy(stuck, (row) => JSON.stringify([row.host, row.kind, row.reason])).values()];
  const stuckColumns = [
    ["On", ([first]) => hostAt("host")(first), "name"],
    ["Why", ([first]) => first.reason, "size"],
    ["Ids", (rows) => rows.map((row, index) => [index > 0 && ", ", decisionLink(row)])],
  ];
  const moveColumns = [
    ["Step", (row) => moves.indexOf(row) + 1, "tight"],
    ...(moves.some((row) => order(row)) ? [["Begins", order]] : []),
    ["Id", decisionLink],
    ["Kind", (row) => row.kind],
    ["From", hostAt("source")],
    ["To", hostAt("dest")],
  ];
  return [
    verdict(plan),
    risk(plan.afterwards),
    stuck.length > 0 && card("Stuck", table(stuckColumns, alike)),
    moves.length > 0 && [card("Moves", table(moveColumns, moves)), card("To carry it out", command(args))],
  ];
}

function order({ after, together }) {
  const wait = after.length > 0 && `after ${after.map((position) => position + 1).join(", ")}`;
  return [wait, together !== undefined && `with group ${together + 1}`].filter(Boolean).join(", ");
}

function verdict({ moves, stuck, topics, remaining }) {
  const destinations = new Set(moves.map((move) => move.dest)).size;
  const work = [
    moves.length ? `${counted(moves.length, "move")} to ${counted(destinations, "host")}.` : "No moves.",
    ` It covers ${topics.join(" and ")}.`,
    remaining.map(({ host, topic, used }) => [" ", hostLink(host, topic), ` keeps ${size(used)} on ${topic}.`]),
  ];
  if (stuck.length) return banner("bad", `${counted(stuck.length, "placement")} cannot leave`, work);
  if (remaining.length) return banner("plain", "Other topics would stay in use", work);
  return banner("good", moves.length ? "Everything can leave" : "Empty already", work);
}

function risk({ at_risk: hosts }) {
  const links = hosts.map((host, index) => [index > 0 && ", ", hostLink(host, "compute")]);
  const text = "If one of these failed afterwards, not all of it could restart: ";
  return hosts.length > 0 && banner("bad", "N+1 would not hold", text, links);
}

function command({ hosts, topic, allow_cross_cell_move: across }) {
  const options = [...(topic === "all" ? [] : ["--topic", topic]), ...(across ? ["--cross-cell"] : []), "--apply"];
  const guard = hosts.some((host) => host.startsWith("-")) ? ["--"] : [];
  const words = ["scheduler", "host", "drain", ...options, ...guard, ...hosts];
  return h("pre", { tabindex: 0 }, words.map(shellWord).join(" "));
}
