// Recent decisions, and one of them in full.

import { call, get } from "./api.js";
import { answering, badge, card, decisionLink, empty, field, form, go, h, heading, input } from "./dom.js";
import { select, table, when } from "./dom.js";
import { explanation } from "./explanation.js";
import { causeName, size } from "./format.js";

const PAGE = 100;
const COLUMNS = [
  ["When", (row) => when(row.decided_at), "tight"],
  ["Outcome", (row) => badge(row.outcome), "tight"],
  ["Id", decisionLink, "name"],
  ["Kind", (row) => row.kind, "tight"],
  ["Size", (row) => size(row.request_spec?.resources), "size"],
  ["Why", why, "size"],
];

function why({ outcome, refused_by: refusedBy, summary }) {
  const cause = outcome === "refused" && Object.keys(refusedBy).at(-1);
  return [cause && h("div", causeName(cause)), h("span.muted", summary)];
}

export async function decisionsPage({ id = "", outcome }) {
  const search = (values) => go("decisions", values);
  const controls = form(
    search,
    field("Id", input("id", id, { type: "search", placeholder: "The whole id" })),
    field("Outcome", select("outcome", [["", "All"], "placed", "refused", "released"], outcome)),
    h("button.primary", { name: "search" }, "Search"),
  );
  const listing = await answering(async () => {
    const { decisions } = await get("decisions", { id: id.trim(), outcome, limit: PAGE });
    if (decisions.length) return table(COLUMNS, decisions);
    return empty(id ? `No such decision has the id “${id.trim()}”. Ids are case-sensitive.` : "None yet.");
  });
  return [heading("Decisions", `The latest for each id, newest first, ${PAGE} at most`), card(null, controls, listing)];
}

export async function decisionPage({ kind, id, host = "" }) {
  const decision = await call("explain", { kind, id });
  const verdict = async () => {
    const { why_not: answer } = await call("explain", { kind, id, host });
    return h("p.verdict", answer?.summary ?? "The request is no longer valid.");
  };
  const whyNot = card(
    "Why not another host?",
    form(
      (values) => go("decision", { kind, id, host: values.host.trim() }),
      field("Host", input("host", host, { required: true })),
      h("button", { name: "ask" }, "Ask"),
    ),
    host && (await answering(verdict)),
  );
  const owner = decision.project && ` of project ${decision.project_name ?? decision.project}`;
  const subtitle = [kind, decision.name && ` ${decision.id}`, owner, ", decided ", when(decision.decided_at)];
  return [heading(decision.name ?? id, subtitle), explanation(decision, (decision.request_spec || decision.alternates) && whyNot)];
}
