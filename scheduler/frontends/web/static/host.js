// One host: what it has, and what is on it.

import { call, get } from "./api.js";
import { address, badge, card, decisionLink, empty, facts, h, heading, hostLink, link, meter } from "./dom.js";
import { table, usageTile, when } from "./dom.js";
import { TOPIC_OF, inOrder, number, share, size, usedOf } from "./format.js";

const PAGE = 200;

export async function hostPage(query) {
  const host = await call("show_host_resources", { host: query.host, topic: query.topic });
  const { topic } = host;
  const kind = Object.keys(TOPIC_OF).find((name) => TOPIC_OF[name] === topic);
  const page = await get("placements", { host: host.host, kind, marker: query.marker, limit: PAGE });
  const drain = h("a.button", { href: address("drain", { hosts: host.host }) }, "Preview a drain");
  return [
    heading(host.host, null, badge(host.up ? "up" : host.fenced ? "fenced" : "down"), !host.enabled && badge("disabled"), drain),
    h("div.tiles", inOrder(host.resources).map(usageTile)),
    h(
      "div.columns",
      h("div.stack", placements(host, page), numaNodes(host), devices(host)),
      h("div.stack", about(host), labels(host)),
    ),
  ];
}

function about(host) {
  const { topic, zone } = host;
  const heartbeat = host.seen_at ? when(host.seen_at) : "never";
  return card(
    "About",
    facts([
      ["Topic", topic],
      ["Zone", link(zone, "fleet", { topic, zone })],
      ["Cell", host.cell],
      ["Rack", host.rack && link(host.rack, "fleet", { topic, zone, find: host.rack })],
      ["Last heard", host.monitored ? heartbeat : "not monitored"],
      ["Recent failures", String(host.recent_failures)],
    ]),
  );
}

function labels(host) {
  const entries = Object.entries(host.labels);
  return card("Labels", entries.length ? facts(entries.map(([name, value]) => [name, [value]])) : empty("None."));
}

function placements({ host, topic, arriving }, { placements: standing, next }) {
  const rows = [...arriving.map((row) => ({ ...row, numa_nodes: [], pci: [] })), ...standing];
  const notes = (row) => [
    row.moving_to && h("div", "moving to ", hostLink(row.moving_to, topic)),
    row.source && h("div", "arriving from ", hostLink(row.source, topic)),
    row.cluster && h("div", `cluster ${row.cluster}`),
    row.numa_nodes.length > 0 && h("div", `NUMA ${row.numa_nodes.join(", ")}`),
    row.pci.map((pool) => h("div", heldDevices(pool))),
  ];
  const columns = [
    ["Id", decisionLink],
    ["Project", (row) => row.project_name ?? row.project],
    ["Size", (row) => size(row.resources)],
    ...(rows.some((row) => notes(row).flat().some(Boolean)) ? [["Notes", notes]] : []),
  ];
  return card(
    ["Placements", h("small", number(rows.length), next !== null && "+")],
    rows.length ? table(columns, rows) : empty("Nothing is placed here."),
    next !== null && h("p", link("Next page", "host", { host, topic, marker: next })),
  );
}

const gauge = (resource, use) => h("div.gauge", meter(share(use)), h("span", usedOf(resource, use)));

function numaNodes({ numa }) {
  const columns = [
    ["Node", (node) => numa.indexOf(node)],
    ["Socket", (node) => node.socket],
    ["vCPUs", (node) => gauge("vcpus", node.vcpus)],
    ["Memory", (node) => gauge("memory_mb", node.memory_mb)],
  ];
  const title = ["NUMA nodes", h("small", "used only by requests that ask for them")];
  return numa.length > 0 && card(title, table(columns, numa));
}

function heldDevices({ kind, count, share, devices: numbers }) {
  const amount = share ? `${share / 10}% of` : `${count} ×`;
  return `${amount} ${kind}${numbers.length ? ` (no. ${numbers.join(", ")})` : ""}`;
}

function devices({ pci }) {
  const columns = [
    ["Kind", (pool) => pool.kind],
    ["NUMA node", (pool) => pool.numa_node ?? "none"],
    ["Used", (pool) => gauge("devices", pool)],
    ["Shared", ({ shared = [] }) => shared.map(({ device, used }) => h("div", `No. ${device}: ${used / 10}% used`))],
  ];
  return pci.length > 0 && card("PCI devices", table(columns, pci));
}
