// Every project against its quota.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { amount, inOrder, percent, resourceName } from "../core/format.js";
import { quotaUses, tightest } from "../core/quotas.js";
import { card, empty, gauge, heading, muted } from "../parts/basics.js";
import { field, filterForm, input } from "../parts/forms.js";
import { projectLink, projectName } from "../parts/links.js";
import { table } from "../parts/table.js";

const RESOURCE_COLUMNS = 4;
const NEAREST = "Nearest limit";
const TABLE_SETTINGS = { sort: `-${NEAREST}`, keyOf: (row) => row.project };

export const projectsPage = { tab: "projects", refreshSeconds: 10, load, view };

async function load() {
  const { projects } = await get("usage");
  return projects.map((row) => ({ ...row, uses: quotaUses(row), limit: tightest(quotaUses(row)) }));
}

function view(projects, { find = "" }) {
  const wanted = find.toLowerCase();
  const shown = projects.filter((row) => `${projectName(row)} ${row.project}`.toLowerCase().includes(wanted));
  const resources = inOrder(Object.fromEntries(projects.flatMap((row) => [...row.uses]))).slice(0, RESOURCE_COLUMNS);
  const columns = [
    { title: "Project", cell: (row) => projectLink(row) || muted("no project"), order: projectName, style: "name" },
    projects.some((row) => row.pool) && { title: "Pool", cell: (row) => row.pool, order: (row) => row.pool },
    { title: NEAREST, cell: nearestLimit, order: (row) => row.limit?.part, style: "load" },
    ...resources.map(([name]) => resourceColumn(name)),
  ];
  const none = projects.length ? "No project matches." : "Nothing is placed, and there is no quota.";
  return [
    heading("Projects", "What each uses, against its quota."),
    card(
      null,
      filterForm({ "projects-page": null }, field("Find", input("find", find, { type: "search" }), "grow")),
      shown.length ? table("projects", columns, shown, TABLE_SETTINGS) : empty(none),
    ),
  ];
}

function nearestLimit({ limit }) {
  if (!limit) return muted("no quota");
  return gauge(limit.part, h("b", percent(limit.part)), h("small.aside", resourceName(limit.name)));
}

function resourceColumn(name) {
  const cell = ({ uses }) => {
    const { used = 0, capacity } = uses.get(name) ?? {};
    return [amount(name, used), capacity !== undefined && muted(` of ${amount(name, capacity)}`)];
  };
  return { title: resourceName(name), cell, order: ({ uses }) => uses.get(name)?.used ?? 0, style: "figure" };
}
