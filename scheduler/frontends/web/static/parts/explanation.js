// An explanation, drawn as a funnel of causes with the fixes below it.

import { mirror } from "../core/api.js";
import { commandFor, placeCommand } from "../core/commands.js";
import { h } from "../core/dom.js";
import { TOPIC_OF, causeName, counted, number, size } from "../core/format.js";
import { banner, bullets, card, columns, empty, json, muted } from "./basics.js";
import { commandBox } from "./copy.js";
import { buttonLink, hostLink } from "./links.js";

const VERDICTS = { placed: ["good", "Placed"], refused: ["bad", "Refused"], released: ["plain", "Released"] };

/** `titles` replaces the verdict's words, by outcome. `below` and `beside` add cards to the two columns. */
export function explanation(decision, titles = {}, { below, beside } = {}) {
  const { outcome, summary, request_spec: spec } = decision;
  const [tone, title] = VERDICTS[outcome];
  const sentence = outcome === "released" && spec ? "It holds nothing now." : summary;
  const why = [decision.hosts > 0 && funnel(decision), outcome === "refused" && fixes(decision), ranking(decision)];
  const request = spec && card("Request", h("p", size(spec.resources)), json(spec));
  const aside = [nearestMiss(decision), request, beside];
  return [banner(tone, titles[outcome] ?? title, sentence), columns([why, below], aside)];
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
  const label = (cause) => [causeName(cause), causeName(cause).toLowerCase() !== cause && [" ", h("code", cause)]];
  const stages = Object.entries(refusedBy).map(([cause, lost]) => stage(label(cause), (left -= lost), lost));
  return card(
    ["How the hosts fell away", h("small", "each under its first cause")],
    h("ol.funnel", stage(`All ${counted(hosts, "host")}`, hosts, 0), stages),
  );
}

function fixes(decision) {
  const { fixes: found, kind, project, alternates: isFromNova } = decision;
  const fix = ({ summary, messages, start_hosts: down, request_spec: spec }) => {
    if (!spec) return h("li", h("strong", summary));
    const needsChanges = messages.length + down.length > 0;
    const tryIt = !needsChanges && buttonLink("Try it", "fit", { kind, project, spec: JSON.stringify(spec) });
    const commands = [...messages.map(commandFor), placeCommand(mirror ? { kind, project } : decision, spec)];
    return h(
      "li",
      h("div.fix", h("strong", summary), tryIt),
      down.map((name) => h("p", "First start the host ", hostLink(name, TOPIC_OF[kind]), " or its agent.")),
      commandBox(commands.join("\n")),
    );
  };
  return card(
    ["Fixes", h("small", `any one is enough, on ${isFromNova ? "the fleet as it was" : "today's fleet"}`)],
    found.length ? h("ol.fixes", found.map(fix)) : empty("No small change to the request would let it in."),
  );
}

function nearestMiss({ nearest_miss: miss, kind }) {
  return miss && card("Nearest miss", h("p", hostLink(miss.host, TOPIC_OF[kind])), bullets(miss.reasons));
}

function ranking({ kind, host, runners_up: rivals = [], moving_to: move, tried = [], alternates = [] }) {
  const row = (name, words) => h("li", hostLink(name, TOPIC_OF[kind]), muted(words));
  const rows = [
    host && row(host, "chosen"),
    move && row(move.host, "it is moving here"),
    ...rivals.map((one) => row(one.host, one.parted_by ? `lost on ${one.parted_by}` : "tied")),
    ...alternates.map((name) => row(name, "an alternate")),
    ...tried.map((name) => row(name, "failed to build it")),
  ].filter(Boolean);
  return rows.length > 0 && card("Hosts", h("ul.ranking", rows));
}
