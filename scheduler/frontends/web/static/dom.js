// The parts that pages are built from. Strings only ever become text nodes or attribute values, never markup.

import { ApiError, queryOf } from "./api.js";
import { ago, number, percent, resourceName, share, usedOf } from "./format.js";

const MAX_ROWS = 500;

/** `h("a.big", {href}, "text", child)`. Children that are null, undefined, false or "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

export const address = (page, query = {}) => `#/${page}?${queryOf(query)}`;
export const link = (text, page, query) => h("a", { href: address(page, query) }, text);
/** Beside nova-scheduler's stand-in, only some pages are served. */
export const hasPage = (name) => document.body.dataset.pages?.split(" ").includes(name) ?? true;
export const hostLink = (host, topic) => (hasPage("host") ? link(host, "host", { host, topic }) : h("strong", host));
export const decisionLink = ({ kind, id, name }) => link(name ?? id, "decision", { kind, id });

/** Show a page, afresh even if it is the present one. */
export function go(page, query) {
  const target = new URL(address(page, query), location.href);
  if (target.href === location.href) dispatchEvent(new Event("hashchange"));
  else location.assign(target);
}

export const heading = (title, subtitle, ...actions) =>
  h("div.heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), h("div.actions", actions));
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const empty = (...text) => h("p.empty", text);
export const badge = (word) => h(`span.badge.${word}`, word);
export const banner = (tone, title, ...text) => h(`div.banner.${tone}`, h("strong", title), h("p", text));
export const problem = (error) => h("div.banner.bad", { role: "alert" }, h("p", error.message));
export const json = (value) => h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));
export const tile = (label, value, ...more) => h("div.tile", h("span.muted", label), h("strong", value), more);

export function when(seconds) {
  const date = new Date(seconds * 1000);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, ago(seconds));
}

export const meter = (part) =>
  h("div.meter", { role: "img", "aria-label": percent(part) }, h("span", { "--part": Math.min(part, 1) }));

export const usageTile = ([name, use]) =>
  tile(`${resourceName(name)} used`, percent(share(use)), meter(share(use)), h("small", usedOf(name, use)));

/** Rows whose value is missing are left out. */
export const facts = (rows) =>
  h("dl", rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

/** A column is `[title, row => content, class]`. */
export function table(columns, rows, most = MAX_ROWS) {
  const head = h("tr", columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title)));
  const line = (row) => h("tr", columns.map(([, content, style]) => h("td", { class: style }, [content(row)])));
  return [
    h("div.scroll", h("table", h("thead", head), h("tbody", rows.slice(0, most).map(line)))),
    rows.length > most && h("p.muted", `The first ${number(most)} of ${number(rows.length)}.`),
  ];
}

export const field = (label, control) => h("label.field", h("span", label), control);
export const input = (name, value, more = {}) => h("input", { name, value, autocomplete: "off", ...more });

/** An option is a value, or `[value, text]`. */
export function select(name, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { name }, pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

export const valuesOf = (element) => Object.fromEntries(new FormData(element));

export function form(onSubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onSubmit(valuesOf(event.target));
  };
  return h("form", { submit }, children);
}

/** A question's answer, or its error, so that the form above it stays on the page. */
export async function answering(question) {
  try {
    return await question();
  } catch (error) {
    if (!(error instanceof ApiError) || error.type === "Unauthorized") throw error;
    return problem(error);
  }
}
