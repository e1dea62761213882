// A plan as a picture: its waves, each host's load before and after, its moves, and what is stuck.

import { h } from "../core/dom.js";
import { TOPIC_OF, counted, naturally, number, percent } from "../core/format.js";
import { hostKey } from "../core/hosts.js";
import { route } from "../core/route.js";
import { adjust } from "../core/screen.js";
import { card, empty, legend, muted, separated } from "./basics.js";
import { hostLink, hostLinkAt, placementLink } from "./links.js";
import { ID, KIND } from "./placements.js";
import { table } from "./table.js";

const HOSTS_IN_WAVE_BOX = 6;
const PAGE_ROWS = 20;
const STUCK_NAMED = 50;

export function planPicture({ goal, waves, stuck }) {
  const position = Math.min(Math.max(parseInt(route().query.wave) || 1, 1), waves.length) - 1;
  const wave = waves[position];
  const suffix = goal === "maintenance" ? ` in wave ${position + 1}` : "";
  return [
    stuckCard(stuck),
    goal === "maintenance" && wave && waveStrip(waves, position),
    wave?.moves.length > 0 && h("div.halves", loadsCard(wave, suffix), movesCard(wave.moves, suffix)),
  ];
}

/** Those that are stuck on one host for one reason share a row. */
export function stuckCard(stuck) {
  const alike = [...Map.groupBy(stuck, (row) => JSON.stringify([row.host, row.kind, row.reason])).values()];
  const ids = (rows) => [
    separated(rows.slice(0, STUCK_NAMED).map(placementLink)),
    rows.length > STUCK_NAMED && ` and ${number(rows.length - STUCK_NAMED)} more`,
  ];
  const columns = [
    { title: "What", cell: ids, style: "name" },
    { title: "On", cell: ([first]) => hostLinkAt("host")(first), style: "name" },
    { title: "Why", cell: ([first]) => first.reason, style: "prose" },
  ];
  return stuck.length > 0 && card(["Stuck", h("small", number(stuck.length))], table("stuck", columns, alike));
}

function waveStrip(waves, chosen) {
  const mostMoves = Math.max(1, ...waves.map((wave) => wave.moves.length));
  const box = ({ hosts, moves }, position) => {
    const onclick = () => adjust({ wave: position + 1, "moves-page": null, "loads-page": null });
    const more = hosts.length - HOSTS_IN_WAVE_BOX;
    const content = [
      h("strong", `Wave ${position + 1}`),
      muted(`${counted(hosts.length, "host")}, ${counted(moves.length, "move")}`),
      h("span.meter", h("span", { "--part": moves.length / mostMoves })),
      h("span.chips", hosts.slice(0, HOSTS_IN_WAVE_BOX).map((name) => h("span.chip", name)), more > 0 && `+${more}`),
    ];
    return h("li", h("button.wave", { type: "button", "aria-pressed": String(position === chosen), onclick }, content));
  };
  const { hosts, moves } = waves[chosen];
  return card(
    ["Waves", h("small", "each is emptied, maintained and enabled again before the next")],
    h("ol.waves", waves.map(box)),
    hosts.length > HOSTS_IN_WAVE_BOX && h("p", `Wave ${chosen + 1}: `, separated(hosts.map((name) => hostLink(name)))),
    !moves.length && empty(`The hosts of wave ${chosen + 1} are empty already.`),
  );
}

/** The hosts that end empty come first, and then the fullest. */
function loadsCard({ host_loads: loads }, suffix) {
  const scale = loads.reduce((most, { before, after }) => Math.max(most, before, after), 1);
  const isEmptied = (row) => row.after === 0;
  const rows = loads.toSorted((a, b) => isEmptied(b) - isEmptied(a) || b.after - a.after || naturally(a.host, b.host));
  const bar = ({ before, after }) =>
    h(
      "div.shift",
      { "aria-hidden": "true" },
      h("i.kept", { "--part": Math.min(before, after) / scale }),
      h("i", { class: after < before ? "lost" : "gained", "--part": Math.abs(after - before) / scale }),
    );
  const columns = [
    { title: "Host", cell: ({ host, topic }) => hostLink(host, topic), order: (row) => row.host, style: "name" },
    { title: "", cell: bar, style: "broad" },
    { title: "Before", cell: (row) => percent(row.before), order: (row) => row.before, style: "number" },
    { title: "After", cell: (row) => h("b", percent(row.after)), order: (row) => row.after, style: "number" },
  ];
  return card(
    [`Load before and after${suffix}`, h("small", "allocated, of each host's fullest resource")],
    legend("swatch", { kept: "stays", lost: "leaves", gained: "arrives" }),
    table("loads", columns, rows, { keyOf: hostKey, pageRows: PAGE_ROWS }),
  );
}

function movesCard(moves, suffix) {
  const rows = moves.map((move, position) => ({ ...move, step: position + 1 }));
  const end = (title, field) => ({ title, cell: hostLinkAt(field), order: (row) => row[field], style: "name" });
  const columns = [
    { title: "Step", cell: (row) => row.step, order: (row) => row.step, style: "tight" },
    ID,
    rows.some((row) => TOPIC_OF[row.kind] !== "compute") && KIND,
    end("From", "source"),
    end("To", "dest"),
    rows.some((row) => notesOn(row)) && { title: "Notes", cell: notesOn },
  ];
  const title = [`Moves${suffix}`, h("small", number(rows.length))];
  return card(title, table("moves", columns, rows, { pageRows: PAGE_ROWS }));
}

function notesOn({ after, together, reason }) {
  const wait = after.length > 0 && `after step ${after.map((position) => position + 1).join(", ")}`;
  return [wait, together !== undefined && `with group ${together + 1}`, reason].filter(Boolean).join("; ");
}
