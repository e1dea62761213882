// A plan in words: what it achieves, and what it leaves undone or at risk.

import { counted, percent, size, someOf } from "../core/format.js";
import { banner, bullets, card } from "./basics.js";
import { hostLink } from "./links.js";

const VERDICTS = { drain: emptying, recover: emptying, maintenance, rebalance, consolidate };

export const movesOf = ({ waves }) => waves.flatMap((wave) => wave.moves);

export function verdict(plan) {
  const moves = movesOf(plan);
  const destinations = counted(new Set(moves.map((move) => move.dest)).size, "host");
  const work = moves.length ? `${counted(moves.length, "move")} to ${destinations}.` : "No moves.";
  const down = `${someOf(plan.silent)}. A run moves nothing off a host until it is up again or fenced.`;
  return [VERDICTS[plan.goal](plan, work, moves), plan.silent.length > 0 && banner("warning", "Down now", down)];
}

function emptying({ goal, stuck, details: { topics, remaining, afterwards } }, work, moves) {
  const kept = goal === "drain" ? remaining : [];
  const words = [
    `${work} It covers ${topics.join(" and ")}.`,
    kept.map(({ host, topic, used }) => [" ", hostLink(host, topic), ` keeps ${size(used)} on ${topic}.`]),
  ];
  const risk = `If one of these failed afterwards, not all of it could restart: ${someOf(afterwards.at_risk, 20)}.`;
  let [tone, title] = ["good", moves.length ? "Everything can leave" : "Empty already"];
  if (kept.length) [tone, title] = ["plain", "Other topics would stay in use"];
  if (stuck.length) [tone, title] = ["bad", `${counted(stuck.length, "placement")} cannot leave`];
  return [banner(tone, title, words), afterwards.at_risk.length > 0 && banner("warning", "N+1 would not hold", risk)];
}

function maintenance({ waves, details: { left_out: leftOut, complete } }, work) {
  const hosts = counted(waves.flatMap((wave) => wave.hosts).length, "host");
  const outcome = `${hosts} can be maintained in ${counted(waves.length, "wave")}`;
  if (!leftOut.length) return banner("good", outcome, work);
  const doubt = !complete && " The search ended early; a higher [planning] effort may empty more.";
  const title = `${counted(leftOut.length, "host")} cannot be emptied`;
  return banner("bad", title, `In no wave: ${someOf(leftOut, 20)}. ${outcome}. ${work}`, doubt);
}

function rebalance({ run, details: { peak_load: peak, complete, unrepaired, notes } }, work, moves) {
  const load = run.by === "load" ? "measured load" : "load";
  const [before, after] = [peak.before, peak.after].map(percent);
  const outcome = `The highest ${load} ${before === after ? `stays at ${after}` : `goes from ${before} to ${after}`}.`;
  const remarks = [...unrepaired.map((breach) => `Not repaired: ${breach}`), ...notes];
  const more = !complete && " More moves could do more.";
  return [
    moves.length
      ? banner("good", "The fleet can be improved", `${work} ${outcome}`, more)
      : banner("plain", "No move would help", outcome),
    remarks.length > 0 && card("What holds it back", bullets(remarks)),
  ];
}

function consolidate({ details: { emptied, keep_on: keepOn, complete } }, work, moves) {
  const title = moves.length ? `${counted(emptied.length, "host")} would be empty` : "No more hosts can be emptied";
  const names = emptied.length > 0 && ` Empty afterwards: ${someOf(emptied, 20)}.`;
  const more = !complete && " More moves could empty more.";
  const spares = keepOn.length > 0 && ` Keep these on, as spare hosts: ${someOf(keepOn)}.`;
  return banner(moves.length ? "good" : "plain", title, work, names, spares, more);
}
