// The latest decisions.

import { answerOrError, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { causeName, size } from "../core/format.js";
import { card, empty, heading, muted, when } from "../parts/basics.js";
import { answerTo, field, input, questionForm, select, submit } from "../parts/forms.js";
import { ID, KIND, OUTCOME, placementKey } from "../parts/placements.js";
import { table } from "../parts/table.js";

const LATEST = 100;
const COLUMNS = [
  ID,
  OUTCOME,
  { title: "When", cell: (row) => when(row.decided_at), order: (row) => row.decided_at, style: "tight" },
  KIND,
  { title: "Size", cell: (row) => size(row.request_spec?.resources), style: "name" },
  { title: "Why", cell: why, style: "prose" },
];

export const decisionsPage = { tab: "decisions", refreshSeconds: 5, load, view };

function load({ id, outcome }) {
  return answerOrError(() => get("decisions", { id, outcome, limit: LATEST }));
}

function view(result, { id, outcome }) {
  const outcomes = [["", "All"], "placed", "refused", "released"];
  const controls = questionForm(
    "decisions",
    field("Id", input("id", id, { type: "search", placeholder: "The whole id" }), "grow"),
    field("Outcome", select("outcome", outcomes, outcome, { onchange: ({ target }) => target.form.requestSubmit() })),
    submit("Show"),
  );
  const none = id ? `No such decision has the id “${id}”. Ids are case-sensitive.` : "None yet.";
  const listing = ({ decisions }) =>
    decisions.length ? table("decisions", COLUMNS, decisions, { keyOf: placementKey }) : empty(none);
  return [
    heading("Decisions", `The latest for each id, newest first, ${LATEST} at most.`),
    card(null, controls, answerTo(result, listing)),
  ];
}

function why({ outcome, refused_by: refusedBy, summary }) {
  const cause = outcome === "refused" && Object.keys(refusedBy).at(-1);
  return [cause && h("div", causeName(cause)), muted(summary)];
}
