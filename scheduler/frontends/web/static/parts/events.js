// The history's events, as a table and as a short list.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { TOPIC_OF, moment } from "../core/format.js";
import { card, empty, muted, when } from "./basics.js";
import { hostLink, link, placementLink, projectLink, runLink } from "./links.js";
import { table } from "./table.js";

const RECENT = 8;
const RUN_PREFIX = /^run \d+ \(\w+\)[:;]? ?/; // A run names itself in its reasons.

export const readEvents = (filters, limit = RECENT) => call("list_events", { ...filters, limit, newest_first: true });

export function eventTable(events) {
  const columns = [
    { title: "When", cell: (event) => when(event.at, moment), style: "tight" },
    { title: "What", cell: (event) => [subject(event), " ", h("b", event.action)], style: "name" },
    { title: "Where", cell: where, style: "name" },
    { title: "Project", cell: projectLink },
    { title: "By", cell: (event) => event.actor },
    { title: "Why", cell: (event) => [event.reason, changes(event)], style: "prose" },
  ];
  return table("events", columns, events, { pageRows: events.length });
}

/** The latest events of one thing. `filters` lead to the rest. */
export function recentEvents(title, { events }, filters) {
  const item = (event) =>
    h(
      "li",
      h("div", h("b", event.action), " ", event.kind !== "host" && where(event)),
      h("div", event.kind === "run" ? event.reason.replace(RUN_PREFIX, "") : event.reason),
      changes(event),
      h("small", when(event.at), event.actor && `, by ${event.actor}`),
    );
  return card(
    title,
    events.length ? h("ol.timeline", events.map(item)) : empty("Nothing is on record."),
    h("p", link("Whole history", "history", filters)),
  );
}

function subject(event) {
  const { kind, id, topic } = event;
  if (kind === "run") return runLink(id);
  if (kind === "host") return [muted("host "), hostLink(id, topic)];
  return [muted(`${kind} `), Object.hasOwn(TOPIC_OF, kind) ? placementLink(event) : id];
}

function where({ kind, action, host, other_host: other }) {
  if (!host || kind === "host") return null;
  const to = hostLink(host, TOPIC_OF[kind]);
  return other ? [hostLink(other, TOPIC_OF[kind]), action === "released" ? ", " : " → ", to] : to;
}

function changes(event) {
  const text = (value) => (value === null ? "none" : typeof value === "object" ? JSON.stringify(value) : String(value));
  const line = ([name, { old, new: now }]) => h("div.muted", `${name}: `, old !== null && `${text(old)} → `, text(now));
  return Object.entries(event.changes).map(line);
}
