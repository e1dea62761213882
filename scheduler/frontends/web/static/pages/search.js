// Hosts, placements and projects, by a part of their name or id.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { hostKey, measured } from "../core/hosts.js";
import { card, empty, heading } from "../parts/basics.js";
import { FULLEST, HOST, PLACE, STATE } from "../parts/host-table.js";
import { projectLink } from "../parts/links.js";
import { ID, KIND, ON_HOST, OUTCOME, PROJECT, placementKey } from "../parts/placements.js";
import { table } from "../parts/table.js";

export const searchPage = { tab: "search", subject: ({ text }) => text, load, view };

function load({ text }) {
  return text ? get("search", { text }) : null;
}

function view(found, { text }) {
  if (!found) return heading("Search", "Type a part of a name or an id into the box above.");
  const { hosts, placements, projects, complete } = found;
  const section = (title, rows, content) => rows.length > 0 && card([title, h("small", number(rows.length))], content);
  const placementColumns = [ID, KIND, OUTCOME, ON_HOST, PROJECT];
  return [
    heading(`Search for “${text}”`, !complete && "More match than are shown. Give more of the name."),
    section("Projects", projects, h("ul.chips", projects.map((row) => h("li.chip", projectLink(row))))),
    section("Hosts", hosts, table("hosts", [HOST, PLACE, STATE, FULLEST], hosts.map(measured), { keyOf: hostKey })),
    section("Placements", placements, table("placements", placementColumns, placements, { keyOf: placementKey })),
    hosts.length + placements.length + projects.length === 0 &&
      card(null, empty("No instance, volume, network, host or project has that in its name or id.")),
  ];
}
