// The bar on top: search, the data's age, who is signed in, and the tabs.

import { caller } from "../core/caller.js";
import { h } from "../core/dom.js";
import { ago, moment } from "../core/format.js";
import { address, go, hasPage, route } from "../core/route.js";
import { redraw, refresh } from "../core/screen.js";
import { token } from "../core/token.js";
import { button } from "./basics.js";
import { form, input } from "./forms.js";

const TABS = Object.entries({
  fleet: "Fleet",
  plan: "Plan",
  runs: "Runs",
  capacity: "Capacity",
  fit: "Would it fit?",
  decisions: "Decisions",
  projects: "Projects",
  pools: "Pools",
  history: "History",
  audit: "Audit",
});

export function header(screen) {
  const brand = h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), "constraint-scheduler");
  if (!screen.page) return h("div.bar", brand);
  const tab = ([name, title]) =>
    h("a", { href: address(name), "aria-current": name === screen.page.tab && "page" }, title);
  return [
    h(
      "div.bar",
      button("Skip to the page", () => document.querySelector("main").focus(), { class: "skip" }),
      brand,
      hasPage("search") && search(),
      freshness(screen),
      h("div.session", h("span", caller.actor), button("Sign out", () => token.set(null))),
    ),
    h("nav", { "aria-label": "Pages" }, TABS.filter(([name]) => hasPage(name)).map(tab)),
  ];
}

function search() {
  const { name, query } = route();
  const more = { type: "search", "aria-label": "Search", placeholder: "Search instances, hosts and projects" };
  const box = input("text", name === "search" && query.text, more);
  return form((values) => go("search", values), { role: "search" }, box);
}

function freshness(screen) {
  const { loadedAt, error, page, isLive, isLoading } = screen;
  const age = isLoading && !page.refreshSeconds ? "Working…" : `Updated ${ago(loadedAt)}`;
  const onchange = ({ target }) => {
    screen.isLive = target.checked;
    redraw();
  };
  return h(
    "div.freshness",
    loadedAt && h("span.age", { class: error && "stale", title: moment(loadedAt) }, age),
    page.refreshSeconds && h("label", h("input", { type: "checkbox", ".checked": isLive, onchange }), "Live"),
    button("Refresh", refresh),
  );
}

addEventListener("keydown", (event) => {
  const box = document.querySelector("[role=search] input");
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || !box || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  box.focus();
  box.select();
});
