// One instance, volume or network: why it is where it is, and what has happened to it.

import { answerOrError, call } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { hasPage } from "../core/route.js";
import { banner, card, heading, when } from "../parts/basics.js";
import { readEvents, recentEvents } from "../parts/events.js";
import { explanation } from "../parts/explanation.js";
import { answerTo, field, input, questionForm, submit } from "../parts/forms.js";
import { projectLink } from "../parts/links.js";

export const decisionPage = { tab: "decisions", subject: ({ kind, id }) => [kind, id], refreshSeconds: 15, load, view };

async function load({ kind, id, host }) {
  const [decision, whyNot, history] = await Promise.all([
    call("explain", { kind, id }),
    host ? answerOrError(() => call("explain", { kind, id, host })) : {},
    hasPage("history") && readEvents({ kind, id }),
  ]);
  return { decision, whyNot, history };
}

function view({ decision, whyNot, history }, { host }) {
  const { kind, id, name, project } = decision;
  const below = card(
    "Why not another host?",
    questionForm(
      "decision",
      input("kind", kind, { type: "hidden" }),
      input("id", id, { type: "hidden" }),
      field("Host", input("host", host, { required: true }), "grow"),
      submit("Ask"),
    ),
    answerTo(whyNot, (answer) => h("p.verdict", answer.why_not?.summary ?? "The request is no longer valid.")),
  );
  const owner = project && [" of project ", projectLink(decision)];
  const cards = {
    below: (decision.request_spec || decision.alternates) && below,
    beside: history && recentEvents("What happened to it", history, { kind, id }),
  };
  return [
    heading(name ?? id, [capitalised(kind), name && ` ${id}`, owner, ", decided ", when(decision.decided_at)]),
    decision.host_is_fenced && banner("bad", "Its host is fenced", "It does not run until a recovery restarts it."),
    explanation(decision, {}, cards),
  ];
}
