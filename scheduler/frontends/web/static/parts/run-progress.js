// How far a run is: a bar, and for a maintenance, its hosts by stage.

import { h } from "../core/dom.js";
import { counted, number, percent } from "../core/format.js";
import { badge, card, gauge, muted } from "./basics.js";
import { hostLink } from "./links.js";
import { finishButton, isActive } from "./run-actions.js";

export const HOSTS_IN_STAGE = 200;

export function progress(run) {
  const { confirmed, under_way: underWay, waiting } = run.moves;
  const hosts = stagesOf(run);
  const isByHost = run.goal === "maintenance";
  const parts = isByHost
    ? [hosts.finished, hosts.ready, hosts.emptying, hosts.waiting].map((names) => names.length)
    : [confirmed, 0, underWay, waiting];
  const total = parts.reduce((sum, count) => sum + count);
  const [noun, verb] = isByHost ? ["host", "finished"] : ["move", "done"];
  const words = total ? `${number(parts[0])} of ${counted(total, noun)} ${verb}` : "No moves";
  const range = { "aria-valuenow": parts[0], "aria-valuemax": total, "aria-valuetext": words };
  const segment = (style, index) => h("i", { class: style, "--part": total ? parts[index] / total : 0 });
  const segments = ["finished", "ready", "emptying"].map(segment);
  const bar = h("div.progress", { role: "progressbar", "aria-label": "Progress", ...range }, segments);
  return card(words, bar, moveCounts(run.moves, isByHost && isActive(run) && hosts.waiting.length > 0));
}

function moveCounts(moves, hasLaterWaves) {
  const titles = { confirmed: "done", under_way: "under way", waiting: "waiting", failed: "failed" };
  const count = ([name, title]) =>
    h("span", { class: name === "failed" && moves.failed > 0 && "bad" }, h("b", number(moves[name])), ` ${title}`);
  const scope = hasLaterWaves && muted("Later waves are not planned yet.");
  return h("p.counts", muted("Moves"), Object.entries(titles).map(count), scope);
}

function stagesOf({ hosts, emptying, ready, finished }) {
  const begun = new Set([...emptying, ...ready, ...finished]);
  return { waiting: hosts.filter((name) => !begun.has(name)), emptying, ready, finished };
}

/** `services` holds the measured state of the hosts that it holds or awaits, by name. */
export function board(run, services) {
  const { waiting, emptying, ready, finished } = stagesOf(run);
  const isDown = (name) => services.get(name)?.some((host) => !host.up);
  const load = (name) => {
    const part = Math.max(0, ...(services.get(name) ?? []).map((host) => host.load));
    return services.has(name) && gauge(part, percent(part));
  };
  const stage = (style, title, names, extra, action) => {
    const item = (name) => h("li", { key: name }, hostLink(name), isDown(name) && badge("down"), extra?.(name));
    return h(
      "section.stage",
      { class: style, "aria-label": title },
      h("div.heading", h("h3", title, h("small", number(names.length))), action),
      h("ul", names.slice(0, HOSTS_IN_STAGE).map(item)),
      names.length > HOSTS_IN_STAGE && muted(`and ${number(names.length - HOSTS_IN_STAGE)} more`),
    );
  };
  const finishAll = ready.length > 1 && finishButton(run, ready);
  return h(
    "div.board",
    stage("waiting", isActive(run) ? "Waiting" : "Not maintained", waiting),
    stage("emptying", "Being emptied", emptying, load),
    stage("ready", "Ready for you", ready, (name) => finishButton(run, [name]), finishAll),
    stage("finished", "Finished", finished),
  );
}
