// How many more instances of each shape the fleet would take.

import { answerOrError, call, get, invalid, listing } from "../core/api.js";
import { h } from "../core/dom.js";
import { joinNames, naturally, number, size, splitNames } from "../core/format.js";
import { chooseHosts } from "../core/hosts.js";
import { card, heading, meter } from "../parts/basics.js";
import { displacement } from "../parts/displacement.js";
import { answerTo, field, input, questionForm, submit } from "../parts/forms.js";
import { link } from "../parts/links.js";
import { flavors } from "../parts/mirror.js";
import { withoutField } from "../parts/request-form.js";
import { table } from "../parts/table.js";

const USUAL_SHAPES = "1x2, 2x4, 4x16, 8x32, 16x64, 32x128";
const MAX_SHAPES = 20;
const SHAPES_PER_TABLE = 7;

export const capacityPage = { tab: "capacity", load, view };

async function load({ shapes, ...query }) {
  const [status, listed] = await Promise.all([get("status"), flavors()]);
  const known = listed.map((flavor) => flavor.name);
  const hasMemory = status.topics.compute.resources.memory_mb;
  const usual = joinNames(known.slice(0, MAX_SHAPES)) || (hasMemory ? USUAL_SHAPES : USUAL_SHAPES.replace(/x\d+/g, ""));
  return { known, usual, ...(await answerOrError(() => count(splitNames(shapes ?? usual), known, query))) };
}

function view(data, { shapes = data.usual, pool, without }) {
  const controls = questionForm(
    "capacity",
    field(`${data.known.length ? "Flavors, or shapes" : "Shapes,"} as vCPUs x GiB`, input("shapes", shapes), "grow"),
    withoutField(without),
    !data.known.length && field("Pool", input("pool", pool, { placeholder: "default" })),
    submit("Count"),
  );
  return [
    heading("Capacity", "How many more instances would fit, if all were of one shape."),
    card(null, controls),
    answerTo(data, (rows) => rows.length > 0 && [displacement(rows[0]), byShape(rows, without), byZone(rows)]),
  ];
}

/** One at a time: the service runs only a few searches at once, and a browser has only a few connections. */
async function count(shapes, known, { pool, without: text }) {
  if (shapes.length > MAX_SHAPES) throw invalid(`Give ${MAX_SHAPES} shapes at most.`);
  const isFlavor = (shape) => known.includes(shape) || (known.length > 0 && !/^\d/.test(shape));
  const questionOf = (shape) => (isFlavor(shape) ? { flavor: shape } : { request_spec: { ...specOf(shape), pool } });
  const questions = shapes.map(questionOf);
  const without = text ? chooseHosts(text, await listing("hosts")).names : [];
  const rows = [];
  for (const [position, question] of questions.entries()) {
    rows.push({ shape: shapes[position], ...question, ...(await call("capacity", { ...question, without })) });
  }
  return rows;
}

function specOf(shape) {
  const [, vcpus, gigabytes] = shape.match(/^(\d+)(?:\s*[x×]\s*(\d*\.?\d+))?$/i) ?? [];
  if (!vcpus) throw invalid(`“${shape}” is no shape; write 4x16 for 4 vCPUs and 16 GiB.`);
  return { resources: { vcpus: Number(vcpus), ...(gigabytes && { memory_mb: Math.round(gigabytes * 1024) }) } };
}

function byShape(rows, without) {
  const most = Math.max(1, ...rows.map((row) => row.count));
  const fitLink = ({ flavor, request_spec: spec }) =>
    link(flavor ?? size(spec.resources), "fit", { flavor, spec: spec && JSON.stringify(spec), without });
  const columns = [
    { title: "Shape", cell: fitLink, style: rows.some((row) => row.flavor) ? "name" : "tight" },
    { title: "Room for", cell: (row) => h("strong", row.exact ? "" : "about ", number(row.count)), style: "number" },
    { title: "", cell: (row) => meter(row.count / most), style: "broad" },
  ];
  return card(null, table("shapes", columns, rows));
}

/** A row for each zone, as there may be many. */
function byZone(rows) {
  const counts = rows.map((row) => ({ shape: row.shape, room: new Map(Object.entries(row.by_zone)) }));
  const zones = [...new Set(counts.flatMap(({ room }) => [...room.keys()]))].sort(naturally);
  const column = ({ shape, room }) => {
    const order = (zone) => room.get(zone) ?? 0;
    return { title: shape, cell: (zone) => number(order(zone)), order, style: "figure" };
  };
  const zone = { title: "Zone", cell: (name) => name, order: (name) => name, style: "name" };
  const tables = [...Map.groupBy(counts, (_, position) => Math.floor(position / SHAPES_PER_TABLE))];
  const draw = ([part, some]) => table(part ? `zones ${part + 1}` : "zones", [zone, ...some.map(column)], zones);
  return zones.length > 1 && card("By zone", tables.map(draw));
}
