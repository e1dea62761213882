// Disabling, enabling, fencing and unfencing hosts. Like the commands, each acts on every topic of a host.

import { listing, mirror } from "../core/api.js";
import { may } from "../core/caller.js";
import { h } from "../core/dom.js";
import { counted, someOf } from "../core/format.js";
import { namesOf } from "../core/hosts.js";
import { button } from "./basics.js";
import { confirmAction } from "./confirm.js";
import { toast } from "./toast.js";

const switchTo = (enabled) => (hosts) => hosts.map(({ host, topic }) => ["set_host_enabled", { host, topic, enabled }]);
const byName = (method) => (hosts) => namesOf(hosts).map((host) => [method, { host }]);

const ACTIONS = [
  {
    verb: "Disable",
    method: "set_host_enabled",
    appliesTo: (host) => host.enabled || host.run,
    calls: switchTo(false),
    effects: (hosts) => [
      "Nothing new will be placed there. What runs there now stays, and keeps running.",
      hosts.some((host) => host.run) && "A host that a run holds will stay disabled after that run lets go of it.",
      mirror && "The compute service will be disabled in Nova.",
    ],
    done: "Disabled",
  },
  {
    verb: "Enable",
    method: "set_host_enabled",
    appliesTo: (host) => !host.enabled && !host.run,
    calls: switchTo(true),
    effects: () => [
      "New placements and moves may go there at once.",
      mirror && "The compute service will be enabled in Nova.",
    ],
    done: "Enabled",
  },
  {
    verb: "Fence",
    method: "fence_host",
    appliesTo: (host) => !host.fenced,
    calls: byName("fence_host"),
    effects: (hosts) => [
      "Fencing tells the scheduler that a host is off. It does not turn the host off.",
      "A recovery may then restart its instances elsewhere. If the host is still running, they would run twice.",
      stillHeard(hosts),
      mirror && "The compute service will be forced down in Nova.",
    ],
    vouch: "I have made sure that the power is off",
    isGrave: true,
    done: "Fenced",
  },
  {
    verb: "Unfence",
    method: "unfence_host",
    appliesTo: (host) => host.fenced,
    calls: byName("unfence_host"),
    effects: () => [
      "The host may count as up again, and take placements if it is enabled.",
      "First make sure that it no longer runs the instances that were restarted elsewhere.",
    ],
    done: "Unfenced",
  },
];

function stillHeard(hosts) {
  const names = namesOf(hosts.filter((host) => host.up && host.monitored));
  return names.length > 0 && h("strong.bad", `Still sending heartbeats: ${someOf(names)}.`);
}

/** A button for each action that the caller may take, and that would change one of these hosts. */
export function hostActions(hosts) {
  const offered = ACTIONS.filter(({ method, appliesTo }) => may(method) && hosts.some(appliesTo));
  const askAbout = (action) => () => ask(action, namesOf(hosts)).catch((error) => toast(error.message));
  return offered.map((action) => button(action.verb, askAbout(action), { class: action.isGrave && "risky" }));
}

/** The hosts are read again, so that the question is about their present state, on every topic. */
async function ask(action, chosen) {
  const hosts = (await listing("hosts", { names: chosen })).filter(action.appliesTo);
  const names = namesOf(hosts);
  if (document.querySelector("dialog[open]")) return; // A double click.
  if (!names.length) return toast("That has been done meanwhile.");
  const subject = names.length === 1 ? names[0] : counted(names.length, "host");
  const topics = [...new Set(hosts.map((host) => host.topic))];
  const others = chosen.filter((name) => !names.includes(name));
  confirmAction({
    ...action,
    title: `${action.verb} ${subject}?`,
    effects: [
      names.length > 1 && h("strong", someOf(names, 20)),
      ...action.effects(hosts),
      topics.length > 1 && `This covers the topics ${topics.join(" and ")}.`,
      others.length > 0 && `Left as they are, being so already or held by a run: ${someOf(others)}.`,
    ],
    calls: () => action.calls(hosts),
    done: `${action.done} ${subject}.`,
  });
}
