// What the audit finds, and the messages that were set aside.

import { call, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { TOPIC_OF, counted, moment } from "../core/format.js";
import { banner, card, heading, when } from "../parts/basics.js";
import { buttonLink, hostLink, link } from "../parts/links.js";
import { table } from "../parts/table.js";

const BREACH_COLUMNS = [
  { title: "Check", cell: (breach) => h("code", breach.check), order: (breach) => breach.check, style: "tight" },
  { title: "Subject", cell: subject, order: (breach) => breach.subject, style: "name" },
  { title: "Finding", cell: (breach) => breach.detail, style: "prose" },
];
const MESSAGE_COLUMNS = [
  { title: "When", cell: (message) => when(message.at, moment), style: "tight" },
  { title: "Method", cell: (message) => h("code", message.method), style: "name" },
  { title: "Arguments", cell: (message) => h("code", JSON.stringify(message.args)), style: "name" },
  { title: "Cause", cell: (message) => message.cause, style: "prose" },
];

// It reads every placement, so only the reader repeats it.
export const auditPage = { tab: "audit", load: () => Promise.all([call("audit", {}), get("set_aside")]), view };

function view([{ hosts, placements, breaches }, { messages }]) {
  const scope = `It checked ${counted(hosts, "host")} and ${counted(placements, "placement")}.`;
  const repair = breaches.length > 0 && buttonLink("Plan a repair", "plan", { goal: "rebalance", ask: "yes" });
  const setAside = ["Messages set aside", h("small", "casts that could not be handled or delivered")];
  return [
    heading("Audit", "Usage counted afresh from the placements, and every rule checked.", repair),
    breaches.length ? banner("bad", counted(breaches.length, "finding"), scope) : banner("good", "All is well", scope),
    breaches.length > 0 && card("Findings", table("findings", BREACH_COLUMNS, breaches)),
    messages.length > 0 && card(setAside, table("messages", MESSAGE_COLUMNS, messages)),
  ];
}

/** A subject is a kind and a name. On a mirror, a server's own name follows its id in brackets. */
function subject({ subject: words }) {
  const [, kind, name] = words.match(/^(\w+) (.+)$/) ?? [];
  if (kind === "host") return ["host ", hostLink(name)];
  if (!Object.hasOwn(TOPIC_OF, kind)) return words;
  return [`${kind} `, link(name, "decision", { kind, id: name.match(/^([0-9a-f-]{36}) \(/)?.[1] ?? name })];
}
