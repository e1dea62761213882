// One project: its use against its quota, and its placements.

import { get, invalid } from "../core/api.js";
import { command } from "../core/commands.js";
import { h } from "../core/dom.js";
import { amount, number, resourceName, share } from "../core/format.js";
import { quotaUses } from "../core/quotas.js";
import { card, empty, heading, meter, tile } from "../parts/basics.js";
import { commandBox } from "../parts/copy.js";
import { buttonLink, projectName } from "../parts/links.js";
import { KIND, ON_HOST, placementTable } from "../parts/placements.js";

const MAX_PLACEMENTS = 5000;

export const projectPage = { tab: "projects", subject: ({ project }) => [project], refreshSeconds: 10, load, view };

async function load({ project }) {
  if (!project) throw invalid("The address names no project.");
  const [usage, page] = await Promise.all([
    get("usage", { project }),
    get("placements", { project, limit: MAX_PLACEMENTS }),
  ]);
  return { usage: usage.projects[0], placements: page.placements, hasMore: page.next !== null };
}

function view({ usage, placements, hasMore }) {
  const { project, pool } = usage;
  const subtitle = ["Project", usage.project_name && ` ${project}`, pool && `, in the pool ${pool}`];
  const listCommand = command("placement list", [], [["project", project]]);
  return [
    heading(projectName(usage), subtitle, buttonLink("Its history", "history", { project })),
    h("div.tiles", [...quotaUses(usage)].map(quotaTile)),
    card(
      ["Placements", h("small", hasMore && "the oldest ", number(placements.length))],
      placements.length ? placementTable(placements, KIND, ON_HOST) : empty("It has none."),
      hasMore && [h("p.muted", "This lists them all:"), commandBox(listCommand)],
    ),
  ];
}

function quotaTile([name, use]) {
  const hasLimit = use.capacity !== undefined;
  const limit = h("small", hasLimit ? `Quota: ${amount(name, use.capacity)}` : "No limit");
  return tile(resourceName(name), amount(name, use.used), hasLimit && meter(share(use)), limit);
}
