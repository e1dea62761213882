// Previews a drain, a maintenance, a recovery, a rebalance or a consolidation, and starts its run.

import { answerOrError } from "../core/api.js";
import { h } from "../core/dom.js";
import { TOPIC_OF, capitalised } from "../core/format.js";
import { DEFAULT_MAX_MOVES, makePlan } from "../core/plans.js";
import { address } from "../core/route.js";
import { card, heading, segments } from "../parts/basics.js";
import { commandBox } from "../parts/copy.js";
import { answerTo, checkbox, field, input, numberInput, questionForm, select, submit } from "../parts/forms.js";
import { executeIsOff } from "../parts/mirror.js";
import { planPicture } from "../parts/plan-picture.js";
import { movesOf, verdict } from "../parts/plan-verdict.js";
import { GOALS, startButton } from "../parts/run-actions.js";

const HOSTS_HINTS = new Map([
  ["drain", "Such as cn01, cn02 or az1/r2"],
  ["maintenance", "All of them, or such as az1/r2"],
  ["recover", "All that are fenced"],
]);

export const planPage = { tab: "plan", load, view };

function load({ goal = "drain", ...query }) {
  return answerOrError(() => makePlan(goal, query));
}

function view(result, { goal = "drain", ...query }) {
  const choice = ([name, { noun }]) => {
    const href = address("plan", { goal: name, hosts: name !== "recover" && HOSTS_HINTS.has(name) && query.hosts });
    return { text: capitalised(noun), href, isChosen: name === goal };
  };
  return [
    heading("Plan", "See what would move, before anything does."),
    card(
      null,
      segments("Goal", [...GOALS].map(choice)),
      h("p.muted", GOALS.get(goal)?.effect),
      controls(goal, query),
    ),
    answerTo(result, (plan) => [verdict(plan), carryOut(plan), planPicture(plan)]),
  ];
}

function controls(goal, { hosts, topic = "all", max_hosts: maxHosts, max_moves: maxMoves, by, across }) {
  const names = input("hosts", hosts, { required: goal === "drain", placeholder: HOSTS_HINTS.get(goal) });
  const moves = numberInput("max_moves", maxMoves, { placeholder: goal === "rebalance" ? DEFAULT_MAX_MOVES : "Any" });
  return questionForm(
    "plan",
    input("goal", goal, { type: "hidden" }),
    input("ask", "yes", { type: "hidden" }),
    HOSTS_HINTS.has(goal) && field("Hosts, racks or zones", names, "grow"),
    !HOSTS_HINTS.has(goal) && field("Most moves", moves),
    goal === "drain" && field("Topic", select("topic", ["all", ...Object.values(TOPIC_OF)], topic)),
    goal === "maintenance" && field("Most hosts in a wave", numberInput("max_hosts", maxHosts, { placeholder: "Any" })),
    goal === "rebalance" && field("Even out", select("by", ["allocation", ["load", "measured load"]], by)),
    goal !== "consolidate" && checkbox("May leave the cell or zone (--cross-cell)", "across", across),
    submit("Preview"),
  );
}

function carryOut(plan) {
  const moveCount = movesOf(plan).length;
  if (!moveCount && !HOSTS_HINTS.has(plan.goal)) return null;
  return card(
    "To carry it out",
    h("div.carry-out", plan.run && startButton(plan.run, moveCount, plan.stuck.length), commandBox(plan.command)),
    !plan.run && h("p.muted", "A run empties every topic, so only the command drains one alone."),
    executeIsOff("start"),
  );
}
