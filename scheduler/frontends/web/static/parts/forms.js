// Forms. A control is given its value from the address, and keeps what the reader types through any refresh.

import { h } from "../core/dom.js";
import { go } from "../core/route.js";
import { adjust, note, screen } from "../core/screen.js";
import { problem } from "./basics.js";

const TYPING_MS = 150;
let typing;

export const field = (label, control, style) => h("label.field", { class: style }, h("span", label), control);
export const input = (name, value, more = {}) => h("input", { name, value, autocomplete: "off", ...more });
export const numberInput = (name, value, more = {}) => input(name, value, { type: "number", min: 1, ...more });
export const submit = (text) => h("button.primary", text);

export const checkbox = (label, name, isOn, more = {}) =>
  h("label.check", input(name, "yes", { type: "checkbox", checked: Boolean(isOn), ...more }), label);

/** An option is a value, or `[value, text]`. A chosen value that is no option, as in an old bookmark, is added. */
export function select(name, options, chosen, more = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (chosen && !pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  const option = ([value, text]) => h("option", { key: value, value, selected: value === chosen }, text);
  return h("select", { name, ...more }, pairs.map(option));
}

const valuesOf = (element) =>
  Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, value.trim()]));

export function form(onValues, attributes, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onValues(valuesOf(event.target));
  };
  return h("form", { ...attributes, onsubmit }, children);
}

/** Its values go to the address as they change, and the page is drawn again from the data that it has. */
export function filterForm(alsoChanged, ...children) {
  const oninput = ({ target }) => {
    const apply = () => target.isConnected && adjust({ ...valuesOf(target.form), ...alsoChanged });
    clearTimeout(typing);
    if (target.type === "search") typing = setTimeout(apply, TYPING_MS);
    else apply();
  };
  return form((values) => adjust({ ...values, ...alsoChanged }), { oninput }, children);
}

/** Submitting it opens the page with its values. */
export function questionForm(page, ...children) {
  return form((values) => go(page, values), { oninput: () => note({ isEdited: true }) }, children);
}

/** What `answerOrError` gave. It shows only while it belongs to the question that the form holds. */
export function answerTo({ answer, error }, view) {
  if (screen.isAsking) return h("p.empty.working", "Working…");
  if (screen.notes.isEdited) return null;
  return error ? problem(error) : answer && view(answer);
}
