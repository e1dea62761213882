// The columns that tables of placements share, and the table of standing ones.

import { h } from "../core/dom.js";
import { TOPIC_OF, inOrder, size } from "../core/format.js";
import { badge } from "./basics.js";
import { hostLink, hostLinkAt, placementLink, projectLink, projectName } from "./links.js";
import { table } from "./table.js";

export const placementKey = ({ kind, id }) => `${kind} ${id}`;

export const ID = { title: "Id", cell: placementLink, order: (row) => row.name ?? row.id, style: "name" };
export const KIND = { title: "Kind", cell: (row) => row.kind, order: (row) => row.kind };
export const ON_HOST = { title: "Host", cell: hostLinkAt("host"), order: (row) => row.host, style: "name" };
export const OUTCOME = {
  title: "Outcome",
  cell: (row) => badge(row.outcome),
  order: (row) => row.outcome,
  style: "tight",
};
export const PROJECT = { title: "Project", cell: projectLink, order: projectName };

const SIZE = { title: "Size", cell: (row) => size(row.resources), order: (row) => inOrder(row.resources)[0]?.[1] };

export function placementTable(rows, ...columns) {
  const notes = rows.some((row) => notesOn(row).length) && { title: "Notes", cell: notesOn };
  return table("placements", [ID, ...columns, SIZE, notes], rows, { keyOf: placementKey });
}

function notesOn({ kind, moving_to: dest, source, cluster, numa_nodes: nodes = [], pci = [] }) {
  const notes = [
    dest && ["moving to ", hostLink(dest, TOPIC_OF[kind])],
    source && ["arriving from ", hostLink(source, TOPIC_OF[kind])],
    cluster && `cluster ${cluster}`,
    nodes.length > 0 && `NUMA ${nodes.join(", ")}`,
    ...pci.map(heldDevices),
  ];
  return notes.filter(Boolean).map((note) => h("div", note));
}

function heldDevices({ kind, count, share, devices = [] }) {
  const amount = share ? `${share / 10}% of` : `${count} ×`;
  return `${amount} ${kind}${devices.length ? ` (no. ${devices.join(", ")})` : ""}`;
}
