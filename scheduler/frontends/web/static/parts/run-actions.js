// Starting, pausing, resuming and cancelling a run, and finishing its ready hosts.

import { mirror } from "../core/api.js";
import { may } from "../core/caller.js";
import { h } from "../core/dom.js";
import { counted, joinNames, optionalNumber, someOf } from "../core/format.js";
import { go } from "../core/route.js";
import { button } from "./basics.js";
import { confirmAction } from "./confirm.js";
import { field, numberInput } from "./forms.js";
import { buttonLink } from "./links.js";

export const GOALS = new Map([
  ["drain", { noun: "drain", effect: "It disables the hosts at once, and moves everything off. They stay disabled." }],
  [
    "maintenance",
    {
      noun: "maintenance",
      effect: "It disables and empties the hosts, a wave at a time. Each wave waits until you finish its hosts.",
    },
  ],
  ["recover", { noun: "recovery", effect: "It restarts the instances of the fenced hosts elsewhere." }],
  ["rebalance", { noun: "rebalance", effect: "It moves placements to repair broken rules and even out the load." }],
  [
    "consolidate",
    { noun: "consolidation", effect: "It disables and empties as many hosts as it can. They stay disabled." },
  ],
]);

export const isActive = ({ state }) => state === "running" || state === "paused";

export const planLink = (goal, names) =>
  buttonLink(`Plan a ${GOALS.get(goal).noun}`, "plan", { goal, hosts: joinNames(names) });

export function startButton(args, moveCount, stuckCount) {
  const { noun, effect } = GOALS.get(args.goal);
  const ask = () =>
    confirmAction({
      title: `Start the ${noun}${args.hosts ? ` of ${counted(args.hosts.length, "host")}` : ""}?`,
      effects: [
        args.hosts && h("strong", someOf(args.hosts, 20)),
        effect,
        `This plan has ${counted(moveCount, "move")}. The run plans afresh as it goes, so its moves may differ.`,
        stuckCount > 0 && h("strong.bad", `${counted(stuckCount, "placement")} cannot leave, so the run may fail.`),
        mirror && `Nova will carry the moves out, in the cloud ${mirror.cloud}.`,
      ],
      fields: field("Most moves at once", numberInput("parallel", "", { placeholder: "As configured" })),
      verb: "Start",
      calls: ({ parallel }) => [["start_run", { ...args, max_parallel: optionalNumber(parallel) }]],
      done: `Started the ${noun}.`,
      then: ({ id }) => go("run", { id }),
    });
  return may("start_run") && button(`Start the ${noun}`, ask, { class: "primary" });
}

export function runControls(run) {
  const { id, state, ready, emptying, awaited } = run;
  const control = (verb, method, question, style) => {
    const calls = () => [[method, { id }]];
    const ask = () => confirmAction({ title: `${verb} run ${id}?`, verb, calls, ...question });
    return may(method) && button(verb, ask, { class: style });
  };
  const pausing = {
    effects: ["It will begin no more moves and hand over no more hosts. The moves under way go on to their end."],
    done: `Paused run ${id}.`,
  };
  const resuming = {
    effects: [
      state === "paused" && run.reason && `It was stopped for this reason: ${run.reason}.`,
      awaited.length > 0 && h("strong.bad", `Still down after maintenance: ${someOf(awaited)}.`),
      awaited.length > 0 ? "It will begin the next wave without waiting any longer." : "It will begin moves again.",
      run.goal === "recover" && "It will first run the fence command for any of its hosts that is not yet fenced.",
    ],
    done: `Resumed run ${id}.`,
  };
  const cancelling = {
    effects: [
      "It ends for good. The moves under way go on to their end, and nothing is moved back.",
      emptying.length + ready.length > 0 && "The hosts that it disabled will be enabled again.",
      ready.length > 0 && h("strong.bad", `That includes hosts that may be in maintenance now: ${someOf(ready)}.`),
    ],
    verb: "Cancel the run",
    isGrave: true,
    done: `Cancelled run ${id}.`,
  };
  return [
    state === "running" && control("Pause", "pause_run", pausing),
    (state === "paused" || awaited.length > 0) && control("Resume", "resume_run", resuming, "primary"),
    isActive(run) && control("Cancel", "cancel_run", cancelling, "risky"),
  ];
}

export function finishButton({ id }, hosts) {
  const subject = hosts.length === 1 ? hosts[0] : counted(hosts.length, "host");
  const ask = () =>
    confirmAction({
      title: `Finish ${subject}?`,
      effects: [
        hosts.length > 1 && h("strong", someOf(hosts, 20)),
        "This says that the maintenance is done. The run enables what it disabled, so instances may arrive at once.",
        "The next wave begins when every host of this one is finished.",
      ],
      verb: "Finish",
      calls: () => hosts.map((host) => ["finish_host", { id, host }]),
      done: `Finished ${subject}.`,
    });
  const text = hosts.length === 1 ? "Finish" : "Finish all";
  return may("finish_host") && button(text, ask, { class: "primary small", "aria-label": `Finish ${subject}` });
}
