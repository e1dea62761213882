// What has changed, with who and why, newest first.

import { answerOrError } from "../core/api.js";
import { h } from "../core/dom.js";
import { card, empty, heading } from "../parts/basics.js";
import { eventTable, readEvents } from "../parts/events.js";
import { answerTo, field, input, questionForm, select, submit } from "../parts/forms.js";
import { buttonLink } from "../parts/links.js";

const PAGE_ROWS = 50;
const KINDS = ["instance", "volume", "network", "host", "run", "pool", "project", "token"];

// `markers` holds the marker of each page so far, so that the way back is known.
export const historyPage = { tab: "history", subject: ({ markers }) => markers, refreshSeconds: 5, load, view };

function load({ host, project, kind = KINDS[0], id, markers = "" }) {
  const marker = Number(markers.split(",").at(-1));
  return answerOrError(() => readEvents({ host, project, marker, ...(id && { kind, id }) }, PAGE_ROWS));
}

function view(result, query) {
  const { host, project, kind, id } = query;
  const controls = questionForm(
    "history",
    field("On host", input("host", host, { placeholder: "Any" })),
    field("Of project", input("project", project, { placeholder: "Any" })),
    field("About the", select("kind", KINDS, kind)),
    field("With the id or name", input("id", id, { placeholder: "Any, of every kind" })),
    submit("Show"),
  );
  const listing = ({ events, next }) =>
    events.length ? [eventTable(events), pager(query, next)] : empty("No event matches.");
  return [
    heading("History", "Every change, with who made it and why."),
    card(null, controls, answerTo(result, listing)),
  ];
}

function pager(query, next) {
  const markers = query.markers?.split(",") ?? [];
  const step = (text, to) => buttonLink(text, "history", { ...query, markers: to.join(",") });
  return h(
    "div.pager",
    markers.length > 0 && step("Newer", markers.slice(0, -1)),
    next !== null && step("Older", [...markers, next]),
  );
}
