// Asks for the plan of each goal, and gives every plan one shape:
//
//   waves      [{hosts, moves, host_loads}]; only a maintenance has more than one
//   stuck      [{kind, id, host, reason}]
//   silent     the hosts to empty that are down and not fenced
//   run        the arguments of start_run that pursue the same goal, or null if no run does
//   command    the same for a shell
//   details    the scheduler's whole answer

import { call, invalid, listing } from "./api.js";
import { command } from "./commands.js";
import { optionalNumber, someOf } from "./format.js";
import { chooseHosts, namesOf } from "./hosts.js";

export const DEFAULT_MAX_MOVES = 20;

const PLANNERS = new Map([
  ["drain", drain],
  ["maintenance", maintenance],
  ["recover", recover],
  ["rebalance", rebalance],
  ["consolidate", consolidate],
]);

const silentAmong = (hosts) => namesOf(hosts.filter((host) => !host.up && !host.fenced));

export async function makePlan(goal, query) {
  if (!PLANNERS.has(goal)) throw invalid(`There is no goal “${goal}”.`);
  const plan = await PLANNERS.get(goal)({ ...query, crossCell: Boolean(query.across) });
  if (!plan) return null;
  const { details, hosts = [] } = plan;
  const waves = details.waves ?? [{ hosts, moves: details.moves, host_loads: details.host_loads }];
  return { goal, waves, stuck: details.stuck ?? [], silent: [], ...plan, run: plan.run && { goal, ...plan.run } };
}

/** The chosen hosts, those of them that are down and not fenced, and how a command names them. */
function choose(text, fleet) {
  const { names, options } = chooseHosts(text, fleet);
  const wanted = new Set(names);
  const silent = silentAmong(fleet.filter((host) => wanted.has(host.host)));
  return { names, silent, operands: options ? [] : names, options: options ?? [] };
}

async function drain({ hosts: text, topic = "all", crossCell }) {
  if (!text) return null;
  const only = topic === "all" ? null : topic;
  const { names: hosts, silent, operands, options } = choose(text, await listing("hosts", { topic: only }));
  const run = { hosts, allow_cross_cell_move: crossCell };
  const flags = [...options, ["topic", only], ["cross-cell", crossCell], ["apply", true]];
  return {
    hosts,
    silent,
    details: await call("plan_evacuation", { ...run, topic, move_groups: true, host_loads: true }),
    run: only ? null : run,
    command: command("host drain", operands, flags),
  };
}

async function maintenance({ hosts: text = "", max_hosts: maxHosts, crossCell, ask }) {
  if (!text && !ask) return null;
  const fleet = await listing("hosts");
  const everyHost = { names: namesOf(fleet), silent: silentAmong(fleet), operands: [], options: [] };
  const chosen = text ? choose(text, fleet) : everyHost;
  const run = { hosts: chosen.names, max_hosts: optionalNumber(maxHosts), allow_cross_cell_move: crossCell };
  const options = [...chosen.options, ["max-hosts", run.max_hosts], ["cross-cell", crossCell]];
  return {
    silent: chosen.silent,
    details: await call("plan_maintenance", { ...run, host_loads: true }),
    run,
    command: command("run start maintenance", chosen.operands, options),
  };
}

async function recover({ hosts: text, crossCell, ask }) {
  if (!text && !ask) return null;
  const fleet = await listing("hosts", { topic: "compute" });
  const fenced = namesOf(fleet.filter((host) => host.fenced));
  const hosts = text ? chooseHosts(text, fleet).names : fenced;
  const unfenced = hosts.filter((name) => !fenced.includes(name));
  const advice = "Make sure that a host is off, and fence it first.";
  if (unfenced.length) throw invalid(`Not fenced: ${someOf(unfenced)}. ${advice}`);
  if (!hosts.length) throw invalid(`No host is fenced. ${advice}`);
  const run = { hosts, allow_cross_cell_move: crossCell };
  return {
    hosts,
    details: await call("plan_evacuation", { ...run, topic: "compute", move_groups: true, host_loads: true }),
    run,
    command: command("run start recover", hosts, [["cross-cell", crossCell]]),
  };
}

async function rebalance({ max_moves: maxMoves, by, crossCell, ask }) {
  if (!ask) return null;
  const run = { max_moves: optionalNumber(maxMoves) ?? DEFAULT_MAX_MOVES, by, allow_cross_cell_move: crossCell };
  const options = [["max-moves", run.max_moves], ["by", by === "load" && by], ["cross-cell", crossCell]];
  return {
    details: await call("plan_rebalance", { ...run, move_groups: true, host_loads: true }),
    run,
    command: command("run start rebalance", [], options),
  };
}

async function consolidate({ max_moves: maxMoves, ask }) {
  if (!ask) return null;
  const run = { max_moves: optionalNumber(maxMoves) };
  const details = await call("plan_consolidation", { ...run, host_loads: true });
  return {
    hosts: details.emptied,
    details,
    run,
    command: command("run start consolidate", [], [["max-moves", run.max_moves]]),
  };
}
