// What draining some hosts would move, and what it could not.

import { call } from "./api.js";
import { answering, banner, card, decisionLink, field, form, go, h, heading, hostLink, input } from "./dom.js";
import { select, table } from "./dom.js";
import { TOPIC_OF, counted, shellWord, splitList } from "./format.js";

export async function drainPage({ hosts = "", topic = "compute", across }) {
  const controls = form(
    (values) => go("drain", values),
    field("Hosts", input("hosts", hosts, { class: "long", required: true, placeholder: "Names, with commas" })),
    field("Topic", select("topic", [...Object.values(TOPIC_OF), "all"], topic)),
    h("label.check", input("across", "yes", { type: "checkbox", checked: Boolean(across) }), "May leave the cell"),
    h("button.primary", { name: "preview" }, "Preview"),
  );
  const args = { hosts: splitList(hosts), topic, allow_cross_cell_move: Boolean(across) };
  return [
    heading("Drain", "A preview of the moves that would empty some hosts. Nothing is moved."),
    card(null, controls),
    args.hosts.length > 0 && (await answering(async () => preview(await call("plan_evacuation", args), args))),
  ];
}

function preview({ moves, stuck }, args) {
  const hostAt = (end) => (row) => hostLink(row[end], TOPIC_OF[row.kind]);
  const alike = [...Map.groupBy(stuck, (row) => JSON.stringify([row.host, row.kind, row.reason])).values()];
  const stuckColumns = [
    ["On", ([first]) => hostAt("host")(first), "name"],
    ["Why", ([first]) => first.reason, "size"],
    ["Ids", (rows) => rows.map((row, index) => [index > 0 && ", ", decisionLink(row)])],
  ];
  const moveColumns = [
    ["Step", (row) => moves.indexOf(row) + 1, "tight"],
    ["Id", decisionLink],
    ["Kind", (row) => row.kind],
    ["From", hostAt("source")],
    ["To", hostAt("dest")],
  ];
  return [
    verdict(moves, stuck),
    stuck.length > 0 && card("Stuck", table(stuckColumns, alike)),
    moves.length > 0 && [card("Moves", table(moveColumns, moves)), card("To carry it out", command(args))],
  ];
}

function verdict(moves, stuck) {
  const destinations = new Set(moves.map((move) => move.dest)).size;
  const work = moves.length ? `${counted(moves.length, "move")} to ${counted(destinations, "host")}.` : "No moves.";
  if (stuck.length) return banner("bad", `${counted(stuck.length, "placement")} cannot leave`, work);
  return banner("good", moves.length ? "Everything can leave" : "Empty already", work);
}

function command({ hosts, topic, allow_cross_cell_move: across }) {
  const options = [...(topic === "all" ? [] : ["--topic", topic]), ...(across ? ["--cross-cell"] : []), "--apply"];
  const guard = hosts.some((host) => host.startsWith("-")) ? ["--"] : [];
  const words = ["scheduler", "host", "drain", ...options, ...guard, ...hosts];
  return h("pre", { tabindex: 0 }, words.map(shellWord).join(" "));
}
