// The small parts that every page is built from.

import { h } from "../core/dom.js";
import { ago, moment, percent, resourceName, share, usedOf } from "../core/format.js";

export const heading = (title, subtitle, ...actions) =>
  h("div.heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), h("div.actions", actions));
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const columns = (wide, narrow) => h("div.columns", h("div.stack", wide), h("div.stack", narrow));
export const empty = (...text) => h("p.empty", text);
export const muted = (...text) => h("span.muted", text);
export const badge = (word) => h("span.badge", { class: word }, word);
export const banner = (tone, title, ...text) => h(`div.banner.${tone}`, h("strong", title), h("p", text));
export const json = (value) => h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));
export const tile = (label, value, ...more) => h("div.tile", muted(label), h("strong", value), more);
export const bullets = (items) => h("ul", items.map((item) => h("li", item)));
export const separated = (items, mark = ", ") => items.map((item, index) => [index > 0 && mark, item]);
export const button = (text, onclick, more = {}) => h("button", { type: "button", key: text, onclick, ...more }, text);

/** `meanings` holds the words for each style of the `mark`, which is a swatch or a line. */
export const legend = (mark, meanings) =>
  h("div.legend", Object.entries(meanings).map(([style, text]) => h("span", h(`i.${mark}.${style}`), text)));

/** Links of which one is chosen. Each is `{text, href, isChosen}`. */
export function segments(label, choices) {
  const segment = ({ text, href, isChosen }) => h("a", { href, "aria-current": isChosen && "true" }, text);
  return h("nav.segments", { "aria-label": label }, choices.map(segment));
}

export const problem = ({ message }, title) =>
  h("div.banner.bad", { role: "alert" }, title && h("strong", title), h("p", message));

export const when = (seconds, words = ago) =>
  h("time", { datetime: new Date(seconds * 1000).toISOString(), title: moment(seconds) }, words(seconds));

export function meter(part) {
  const style = part > 1 ? "over" : part >= 0.9 && "full";
  return h("div.meter", { class: style, "aria-hidden": "true" }, h("span", { "--part": Math.min(part, 1) }));
}

export const gauge = (part, ...words) => h("div.gauge", meter(part), h("span", words));
export const usageGauge = (resource, use) => gauge(share(use), usedOf(resource, use));

export const usageTile = ([name, use]) =>
  tile(`${resourceName(name)} used`, percent(share(use)), meter(share(use)), h("small", usedOf(name, use)));

/** Rows whose value is missing are left out. */
export const facts = (rows) =>
  h("dl", rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));
