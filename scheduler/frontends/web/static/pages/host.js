// One host: what it has, what is on it, and what can be done with it.

import { call, listing } from "../core/api.js";
import { h } from "../core/dom.js";
import { TOPIC_OF, number } from "../core/format.js";
import { rackPath, usesOf } from "../core/hosts.js";
import { banner, card, columns, empty, facts, heading, separated } from "../parts/basics.js";
import { usageGauge, usageTile, when } from "../parts/basics.js";
import { readEvents, recentEvents } from "../parts/events.js";
import { hostActions } from "../parts/host-actions.js";
import { stateBadges } from "../parts/host-table.js";
import { link, runLink } from "../parts/links.js";
import { PROJECT, placementTable } from "../parts/placements.js";
import { planLink } from "../parts/run-actions.js";
import { table } from "../parts/table.js";

export const hostPage = { tab: "fleet", subject: ({ host, topic }) => [host, topic], refreshSeconds: 5, load, view };

async function load(query) {
  const host = await call("show_host_resources", { host: query.host, topic: query.topic });
  const kind = Object.keys(TOPIC_OF).find((name) => TOPIC_OF[name] === host.topic);
  const [placements, services, history] = await Promise.all([
    listing("placements", { host: host.host, kind }),
    listing("hosts", { names: [host.host] }),
    readEvents({ kind: "host", id: host.host }),
  ]);
  return { host, placements: [...host.arriving, ...placements], services, history };
}

function view({ host, placements, services, history }) {
  const plans = (host.fenced ? ["recover"] : ["drain", "maintenance"]).map((goal) => planLink(goal, [host.host]));
  const placed = card(
    ["Placements", h("small", number(placements.length))],
    placements.length ? placementTable(placements, PROJECT) : empty("Nothing is placed here."),
  );
  return [
    heading(host.host, stateBadges(host), plans, hostActions(services)),
    host.run && banner("active", "Held by a run", "It stays disabled until ", runLink(host.run), " lets go of it."),
    h("div.tiles", [...usesOf(host)].map(usageTile)),
    columns(
      [placed, numaNodes(host), devices(host)],
      [about(host, services), labels(host), recentEvents("Changes to it", history, { host: host.host })],
    ),
  ];
}

function about(host, services) {
  const topicLink = ({ topic }) => (topic === host.topic ? topic : link(topic, "host", { host: host.host, topic }));
  const heartbeat = host.seen_at ? when(host.seen_at) : "never";
  const rows = [
    [services.length > 1 ? "Topics" : "Topic", separated(services.map(topicLink))],
    ["Zone", link(host.zone, "fleet", { zone: host.zone })],
    ["Cell", host.cell],
    ["Rack", host.rack && link(host.rack, "fleet", { rack: rackPath(host) })],
    ["Pool", host.pool],
    ["CPU level", host.cpu_level?.toString()],
    ["Last heard", host.monitored ? heartbeat : "not monitored"],
    ["Recent failures", String(host.recent_failures)],
  ];
  return card("About", facts(rows));
}

function labels(host) {
  const entries = Object.entries(host.labels);
  return entries.length > 0 && card("Labels", facts(entries.map(([name, value]) => [name, [value]])));
}

function numaNodes({ numa }) {
  const nodeColumns = [
    { title: "Node", cell: (node) => numa.indexOf(node) },
    { title: "Socket", cell: (node) => node.socket },
    { title: "vCPUs", cell: (node) => usageGauge("vcpus", node.vcpus), style: "load" },
    { title: "Memory", cell: (node) => usageGauge("memory_mb", node.memory_mb), style: "load" },
  ];
  const title = ["NUMA nodes", h("small", "used only by requests that ask for them")];
  return numa.length > 0 && card(title, table("nodes", nodeColumns, numa));
}

function devices({ pci }) {
  const shares = ({ shared = [] }) => shared.map(({ device, used }) => h("div", `No. ${device}: ${used / 10}% used`));
  const poolColumns = [
    { title: "Kind", cell: (pool) => pool.kind },
    { title: "NUMA node", cell: (pool) => pool.numa_node ?? "none" },
    { title: "In use", cell: (pool) => usageGauge("devices", pool), style: "load" },
    pci.some((pool) => pool.shared) && { title: "Shared", cell: shares },
  ];
  return pci.length > 0 && card("PCI devices", table("devices", poolColumns, pci));
}
