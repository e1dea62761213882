// The front page: totals, and every host in a table and on a map.

import { call, get, listing, mirror } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, naturally, number, resourceName } from "../core/format.js";
import { STATES, filtered } from "../core/host-filter.js";
import { measured, rackPath, resourcesOf } from "../core/hosts.js";
import { address } from "../core/route.js";
import { card, empty, heading } from "../parts/basics.js";
import { totals, warnings } from "../parts/fleet-summary.js";
import { field, filterForm, input, select } from "../parts/forms.js";
import { heatMap } from "../parts/heat-map.js";
import { hostTable } from "../parts/host-table.js";
import { link } from "../parts/links.js";
import { ordersBanner, unknownsCard } from "../parts/mirror.js";

const ALL = ["", "All"];

export const fleetPage = { tab: "fleet", refreshSeconds: 5, load, view };

async function load() {
  const status = await get("status");
  const hasHosts = Object.values(status.topics).some((topic) => topic.hosts > 0);
  const [hosts, active, cloud] = await Promise.all([
    hasHosts ? listing("hosts") : [],
    status.runs.length > 0 && call("list_runs", { active: true }),
    mirror && get("mirror"),
  ]);
  hosts.sort((a, b) => naturally(a.host, b.host));
  return { status, hosts: hosts.map(measured), runs: active.runs ?? [], cloud };
}

function view({ status, hosts, runs, cloud }, query) {
  const title = heading("Fleet", !mirror && `Driver ${status.driver}, policy ${status.policy}`);
  if (!hosts.length) return [title, !mirror && firstSteps(), unknownsCard(cloud?.unknown)];
  const shown = filtered(hosts, query);
  const count = `${shown.length < hosts.length ? `${number(shown.length)} of ` : ""}${counted(hosts.length, "host")}`;
  return [
    title,
    warnings(status, runs),
    ordersBanner(cloud?.ordered),
    totals(status, query.topic),
    card(null, filters(hosts, query)),
    shown.length
      ? h("div.beside", card(h("span", { role: "status" }, count), hostTable(shown, query.resource)), map(shown, query))
      : card(null, empty(whyNone(hosts, query), " ", link("Show every host", "fleet"))),
    unknownsCard(cloud?.unknown),
  ];
}

function firstSteps() {
  const ways = [h("code", "scheduler host import FILE"), ", or start ", h("code", "scheduler agent"), " on each."];
  return card(null, empty("No host is registered yet. Run ", ways));
}

function filters(hosts, { find, topic, zone, rack, state, resource }) {
  const choices = (some, valueOf) => [ALL, ...[...new Set(some.map(valueOf))].filter(Boolean).sort(naturally)];
  const resources = resourcesOf(hosts).map((name) => [name, resourceName(name)]);
  return filterForm(
    { "hosts-page": null },
    field("Find", input("find", find, { type: "search", placeholder: "Host, rack or label=value" }), "grow"),
    field("Topic", select("topic", choices(hosts, (host) => host.topic), topic)),
    field("Zone", select("zone", choices(hosts, (host) => host.zone), zone)),
    field("Rack", select("rack", choices(filtered(hosts, { zone }), rackPath), rack)),
    field("State", select("state", [ALL, ...STATES.keys()], state)),
    field("Colour by", select("resource", [["", "Fullest resource"], ...resources], resource)),
  );
}

function map(hosts, query) {
  const rackAddress = (rack) => address("fleet", { ...query, rack, "hosts-page": null });
  return card("Heat map", heatMap(hosts, query.resource, rackAddress));
}

/** A bookmark may name a place that is gone. */
function whyNone(hosts, query) {
  const gone = ["zone", "rack", "topic"].find((name) => !filtered(hosts, { [name]: query[name] }).length);
  return gone ? `No host has the ${gone} “${query[gone]}”.` : "No host matches.";
}
