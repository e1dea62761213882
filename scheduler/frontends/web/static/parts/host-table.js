// The table of hosts: sorting, copying, and choosing some to act on.

import { may } from "../core/caller.js";
import { h } from "../core/dom.js";
import { counted, number, percent, resourceName, share, usedOf } from "../core/format.js";
import { hostKey, loadOf, namesOf, rackPath, resourcesOf, troublesOf } from "../core/hosts.js";
import { note, screen } from "../core/screen.js";
import { badge, button, gauge, muted } from "./basics.js";
import { copy, tabSeparated } from "./copy.js";
import { hostActions } from "./host-actions.js";
import { hostLink } from "./links.js";
import { planLink } from "./run-actions.js";
import { table } from "./table.js";

const RESOURCE_COLUMNS = 2;
const PAGE_ROWS = 25;
const GRAVITY = { fenced: 3, down: 2, disabled: 1 };

const statesOf = (host) => (troublesOf(host).length ? troublesOf(host) : ["up"]);
export const stateBadges = (host) => h("span.badges", statesOf(host).map(badge));

export const HOST = {
  title: "Host",
  cell: (host) => [hostLink(host.host, host.topic), host.topic !== "compute" && h("small.aside", host.topic)],
  order: (host) => host.host,
  style: "name",
};
export const PLACE = { title: "Place", cell: (host) => rackPath(host) || host.zone, order: (host) => PLACE.cell(host) };
export const STATE = {
  title: "State",
  cell: stateBadges,
  order: (host) => GRAVITY[troublesOf(host)[0]] ?? 0,
  style: "tight",
};
export const FULLEST = {
  title: "Fullest resource",
  cell: ({ load, fullest }) => gauge(load, h("b", percent(load)), fullest && h("small.aside", resourceName(fullest))),
  order: (host) => host.load,
  style: "load",
};

/** `resource` is the one that the reader has chosen to look at, if any. */
export function hostTable(hosts, resource) {
  const resources = resourcesOf(hosts);
  const selected = screen.notes.selected ?? new Set();
  const chosen = hosts.filter((host) => selected.has(hostKey(host)));
  const box = (label, isOn, some) => {
    const onchange = () => {
      for (const host of some) selected[isOn ? "delete" : "add"](hostKey(host));
      note({ selected });
    };
    return h("input", { type: "checkbox", "aria-label": label, ".checked": isOn, onchange });
  };
  const choice = {
    title: "",
    head: h("label", box("Select every host that matches", chosen.length === hosts.length, hosts), h("span", "All")),
    cell: (host) => box(`Select ${host.host}`, selected.has(hostKey(host)), [host]),
    style: "choice",
  };
  const shown = resource ? [resource] : resources.slice(0, RESOURCE_COLUMNS);
  const hint = `Select hosts to ${may("set_host_enabled") ? "act on" : "plan for"} them.`;
  const tools = (ordered) => [
    chosen.length ? selection(chosen) : muted(hint),
    button("Copy table", () => copy(spreadsheet(ordered, resources), counted(ordered.length, "host"))),
  ];
  const columns = [choice, HOST, PLACE, STATE, FULLEST, ...shown.map(resourceColumn)];
  return table("hosts", columns, hosts, { sort: "Host", keyOf: hostKey, tools, pageRows: PAGE_ROWS });
}

function resourceColumn(name) {
  const reading = (use) => use && h("span", { title: usedOf(name, use) }, percent(share(use)));
  const order = (host) => loadOf(host, name);
  return { title: resourceName(name), cell: ({ uses }) => reading(uses.get(name)), order, style: "number" };
}

function selection(chosen) {
  return h(
    "div.actions",
    { role: "group", "aria-label": "Selected hosts" },
    h("strong", `${number(chosen.length)} selected`),
    ["drain", "maintenance"].map((goal) => planLink(goal, namesOf(chosen))),
    hostActions(chosen),
  );
}

function spreadsheet(hosts, resources) {
  const fields = ["host", "topic", "zone", "cell", "rack", "pool"];
  const head = [...fields, "state", "fullest %", ...resources.flatMap((name) => [`${name} used`, `${name} capacity`])];
  const row = (host) => [
    ...fields.map((name) => host[name]),
    statesOf(host).join(", "),
    Math.round(host.load * 1000) / 10,
    ...resources.flatMap((name) => [host.uses.get(name)?.used, host.uses.get(name)?.capacity]),
  ];
  return tabSeparated([head, ...hosts.map(row)]);
}
