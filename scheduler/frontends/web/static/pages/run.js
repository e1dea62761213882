// One run, live.

import { call, get, listing } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised, counted, duration, number } from "../core/format.js";
import { hostKey, measured } from "../core/hosts.js";
import { badge, banner, card, columns, empty, facts, heading, when } from "../parts/basics.js";
import { readEvents, recentEvents } from "../parts/events.js";
import { FULLEST, HOST, STATE } from "../parts/host-table.js";
import { hostLinkAt } from "../parts/links.js";
import { executeIsOff } from "../parts/mirror.js";
import { ID, placementKey } from "../parts/placements.js";
import { stuckCard } from "../parts/plan-picture.js";
import { GOALS, isActive, runControls } from "../parts/run-actions.js";
import { HOSTS_IN_STAGE, board, progress } from "../parts/run-progress.js";
import { table } from "../parts/table.js";

const MOVE_COLUMNS = [
  ID,
  { title: "From", cell: hostLinkAt("source"), style: "name" },
  { title: "To", cell: hostLinkAt("dest"), style: "name" },
  { title: "For", cell: (move) => duration(move.age_seconds), style: "number" },
];
const TONES = { running: "active", paused: "warning", failed: "bad" };

export const runPage = { tab: "runs", subject: ({ id }) => id, refreshSeconds: 1, load, view };

async function load({ id }) {
  const run = await call("show_run", { id });
  const watched = [run.emptying, run.ready, run.awaited].flatMap((names) => names.slice(0, HOSTS_IN_STAGE));
  const [hosts, underWay, history] = await Promise.all([
    listing("hosts", { names: run.goal === "maintenance" ? watched : run.hosts }),
    run.moves.under_way > 0 && get("moves"),
    readEvents({ kind: "run", id }),
  ]);
  return { run, hosts: hosts.map(measured), moves: underWay.moves ?? [], history };
}

function view({ run, hosts, moves, history }) {
  const { id, goal, state, reason } = run;
  const started = [badge(state), " Started ", when(run.started_at), run.actor && ` by ${run.actor}`];
  const underWay = card(
    ["Moves under way", moves.length > run.moves.under_way && h("small", "with those of others")],
    moves.length ? table("moves", MOVE_COLUMNS, moves, { keyOf: placementKey }) : empty("None at the moment."),
  );
  const tone = run.awaited.length > 0 ? "warning" : (TONES[state] ?? "plain");
  const showsMoves = isActive(run) || moves.length > 0;
  const isMaintenance = goal === "maintenance";
  const hostsCard = () => card("Its hosts", table("hosts", [HOST, STATE, FULLEST], hosts, { keyOf: hostKey }));
  return [
    heading(`Run ${id}: ${GOALS.get(goal).noun}`, started, runControls(run)),
    h("div.said", { role: "status" }, reason && banner(tone, capitalised(state), reason)),
    isActive(run) && executeIsOff("go on"),
    progress(run),
    isMaintenance && board(run, Map.groupBy(hosts, (host) => host.host)),
    stuckCard(run.stuck),
    columns(
      [showsMoves && underWay, !isMaintenance && hosts.length > 0 && hostsCard(), limits(run)],
      recentEvents("Latest steps", history, { kind: "run", id }),
    ),
  ];
}

function limits({ max_hosts: hosts, max_moves: moves, max_parallel: parallel }) {
  const rows = [
    ["Hosts at once", hosts ? number(hosts) : "any number"],
    ["Moves at once", parallel ? number(parallel) : "as configured"],
    ["In all", moves !== null && counted(moves, "move")],
  ];
  return card("Limits", facts(rows));
}
