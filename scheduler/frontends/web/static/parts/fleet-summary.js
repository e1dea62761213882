// The top of the Fleet page: what needs attention, and the totals.

import { mirror } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, inOrder, number } from "../core/format.js";
import { banner, separated, tile, usageTile } from "./basics.js";
import { link, runLink } from "./links.js";

const USAGE_TILES = 3;

export function warnings({ serving, late_hosts: late, set_aside: setAside }, runs) {
  const run = ({ id, goal, state, reason }) =>
    h("p", { key: id }, h("b", runLink(id)), ` (${goal}) is ${state}`, reason && `: ${reason}`, ".");
  const tone = runs.some(({ state }) => state === "paused") ? "warning" : "active";
  return [
    !serving && banner("bad", "No scheduler is reading the bus", "Check the broker, and the service's log."),
    late > 0 &&
      banner("warning", `${counted(late, "host")} left work untaken for over a minute`, "Are their agents running?"),
    setAside > 0 && banner("warning", `${counted(setAside, "message")} set aside`, link("See why", "audit"), "."),
    runs.length > 0 && h("div.banner", { class: tone }, runs.map(run)),
  ];
}

/** The hosts of every topic are counted. The resources are those of one. */
export function totals({ topics, decisions }, topic) {
  const used = Object.entries(topics).filter(([, { hosts }]) => hosts > 0);
  const sum = (field) => used.reduce((total, [, counts]) => total + counts[field], 0);
  const inState = (state) => (sum(state) ? link : String)(`${number(sum(state))} ${state}`, "fleet", { state });
  const downByTopic = used.filter(([, { down }]) => down).map(([name, { down }]) => `${number(down)} ${name}`);
  const decided = (outcome) =>
    number(decisions.filter((row) => row.outcome === outcome).reduce((total, row) => total + row.count, 0));
  const [, { resources }] = used.find(([name]) => name === topic) ?? used[0];
  return h(
    "div.tiles",
    tile(
      "Hosts up",
      [number(sum("up")), h("small", ` of ${number(sum("hosts"))}`)],
      used.length > 1 && downByTopic.length > 0 && h("small", `Down: ${downByTopic.join(", ")}`),
      h("small", separated([inState("down"), inState("disabled")], " · ")),
    ),
    inOrder(resources).slice(0, USAGE_TILES).map(usageTile),
    !mirror &&
      tile(
        "Requests placed",
        decided("placed"),
        h("small", link(`${decided("refused")} refused`, "decisions", { outcome: "refused" })),
      ),
  );
}
