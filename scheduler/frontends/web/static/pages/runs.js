// Every run, the active ones first.

import { listing } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, number } from "../core/format.js";
import { badge, card, empty, heading, when } from "../parts/basics.js";
import { buttonLink, link } from "../parts/links.js";
import { GOALS, isActive } from "../parts/run-actions.js";
import { table } from "../parts/table.js";

const COLUMNS = [
  { title: "Run", cell: ({ id }) => link(`Run ${id}`, "run", { id }), order: (run) => Number(run.id), style: "name" },
  { title: "Goal", cell: (run) => capitalised(GOALS.get(run.goal).noun), order: (run) => run.goal },
  { title: "State", cell: (run) => badge(run.state), order: (run) => run.state },
  { title: "Moves", cell: moves, order: (run) => run.moves.confirmed },
  { title: "Started", cell: (run) => when(run.started_at), order: (run) => run.started_at },
  { title: "By", cell: (run) => run.actor, order: (run) => run.actor },
  { title: "Reason", cell: (run) => run.reason, style: "prose" },
];

export const runsPage = { tab: "runs", refreshSeconds: 2, load: () => listing("runs"), view };

function view(runs) {
  const rows = runs.toSorted((a, b) => isActive(b) - isActive(a) || b.id - a.id);
  return [
    heading("Runs", "A run carries out a plan, whether or not you watch.", buttonLink("Plan a run", "plan")),
    card(null, rows.length ? table("runs", COLUMNS, rows, { keyOf: (run) => run.id }) : empty("There is no run yet.")),
  ];
}

function moves({ moves: { confirmed, under_way: underWay, failed } }) {
  return [
    `${number(confirmed)} done`,
    underWay > 0 && `, ${number(underWay)} under way`,
    failed > 0 && [", ", h("span.bad", `${number(failed)} failed`)],
  ];
}
