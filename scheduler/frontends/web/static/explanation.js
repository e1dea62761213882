// An explanation, drawn as a funnel of causes with the fixes below it.

import { address, banner, card, empty, h, hostLink, json } from "./dom.js";
import { TOPIC_OF, causeName, counted, number, size } from "./format.js";

const VERDICTS = { placed: ["good", "Placed"], refused: ["bad", "Refused"], released: ["plain", "Released"] };

export function explanation(decision, extra, titles = {}) {
  const { outcome, summary, request_spec: spec } = decision;
  const [tone, title] = VERDICTS[outcome];
  const sentence = outcome === "released" && spec ? "It holds nothing now." : summary;
  const why = [decision.hosts > 0 && funnel(decision), outcome === "refused" && fixes(decision), ranking(decision)];
  const request = spec && card("Request", h("p", size(spec.resources)), json(spec));
  return [
    banner(tone, titles[outcome] ?? title, sentence),
    h("div.columns", h("div.stack", why, extra), h("div.stack", nearestMiss(decision), request)),
  ];
}

/** A rule's row shows the hosts that passed it, and beside them, those that it was the first to refuse. */
function funnel({ hosts, refused_by: refusedBy }) {
  const part = (style, count) => count > 0 && h(`i.${style}`, { "--part": count / hosts });
  const stage = (label, left, lost) =>
    h(
      lost && !left ? "li.last" : "li",
      h("span.cause", label),
      h("span.bar", part("kept", left), part("lost", lost)),
      h("span.lost-count", lost > 0 && `−${number(lost)}`),
      h("span.left-count", `${number(left)} left`),
    );
  let left = hosts;
  const stages = Object.entries(refusedBy).map(([cause, lost]) =>
    stage([causeName(cause), causeName(cause).toLowerCase() !== cause && h("code", cause)], (left -= lost), lost),
  );
  return card(
    ["How the hosts fell away", h("small", "each under its first cause")],
    h("ol.funnel", stage(`All ${counted(hosts, "host")}`, hosts, 0), stages),
  );
}

function fixes({ fixes: found, kind, project, alternates: isFromNova }) {
  const fix = ({ summary, messages, start_hosts: down, request_spec: spec }) => {
    if (!spec) return h("li", h("div.fix", h("strong", summary)));
    const tryIt = address("fit", { kind, project, spec: JSON.stringify(spec) });
    const steps = [
      ...messages.map(({ method, args }) => [h("p", "Send ", h("code", method), " with"), json(args)]),
      ...down.map((name) => h("p", "Start the host ", h("code", name), " or its agent.")),
    ];
    return h(
      "li",
      h("div.fix", h("strong", summary), !steps.length && h("a.button", { href: tryIt }, "Try it")),
      h("details", h("summary", "Steps"), steps, h("p", "Ask again with"), json(spec)),
    );
  };
  return card(
    ["Fixes", h("small", `any one is enough, on ${isFromNova ? "the fleet as it was" : "today's fleet"}`)],
    found.length ? h("ol.fixes", found.map(fix)) : empty("No small change to the request would let it in."),
  );
}

function nearestMiss({ nearest_miss: miss, kind }) {
  if (!miss) return null;
  const reasons = h("ul", miss.reasons.map((reason) => h("li", reason)));
  return card("Nearest miss", h("p", hostLink(miss.host, TOPIC_OF[kind])), reasons);
}

function ranking({ kind, host, runners_up: rivals = [], moving_to: move, tried = [], alternates = [] }) {
  const row = (name, note) => h("li", hostLink(name, TOPIC_OF[kind]), h("span.muted", note));
  const rows = [
    host && row(host, "chosen"),
    move && row(move.host, "it is moving here"),
    ...rivals.map((rival) => row(rival.host, rival.parted_by ? `lost on ${rival.parted_by}` : "tied")),
    ...alternates.map((name) => row(name, "an alternate")),
    ...tried.map((name) => row(name, "failed to build it")),
  ].filter(Boolean);
  return rows.length > 0 && card("Hosts", h("ul.ranking", rows));
}
