// How many more instances of each shape the fleet would take.

import { ApiError, call, get } from "./api.js";
import { answering, banner, card, field, form, go, h, heading, input, link, meter, table } from "./dom.js";
import { counted, naturally, number, size, splitList } from "./format.js";
import { flavors } from "./mirror.js";

const USUAL_SHAPES = "1x2, 2x4, 4x16, 8x32, 16x64, 32x128";
const MAX_SHAPES = 20;
const MAX_ZONE_COLUMNS = 8;

export async function capacityPage({ shapes, without = "" }) {
  const { resources } = (await get("status")).topics.compute;
  const known = (await flavors()).map((flavor) => flavor.name);
  shapes ||= known.slice(0, MAX_SHAPES).join(", ");
  shapes ||= resources.memory_mb ? USUAL_SHAPES : USUAL_SHAPES.replace(/x\d+/g, "");
  const controls = form(
    (values) => go("capacity", values),
    field(`${known.length ? "Flavors, or shapes" : "Shapes,"} as vCPUs x GiB`, input("shapes", shapes, { class: "long" })),
    field("Without these hosts", input("without", without, { class: "long", placeholder: "Names, with commas" })),
    h("button.primary", { name: "count" }, "Count"),
  );
  return [
    heading("Capacity", "How many more instances would place, if all were of one shape"),
    card(null, controls),
    await answering(() => answer(shapesIn(shapes, known), splitList(without), known)),
  ];
}

/** A flavor's name may have spaces. */
const shapesIn = (text, known) =>
  text.split(",").flatMap((part) => (known.includes(part.trim()) ? [part.trim()] : splitList(part)));

function specOf(shape) {
  const [, vcpus, gigabytes] = shape.match(/^(\d+)(?:\s*[x×]\s*(\d*\.?\d+))?$/i) ?? [];
  if (!vcpus) throw new ApiError("InvalidRequest", `“${shape}” is no shape; write 4x16 for 4 vCPUs and 16 GiB.`);
  return { resources: { vcpus: Number(vcpus), ...(gigabytes && { memory_mb: Math.round(gigabytes * 1024) }) } };
}

async function answer(shapes, without, known) {
  if (shapes.length > MAX_SHAPES) throw new ApiError("InvalidRequest", `Give ${MAX_SHAPES} shapes at most.`);
  const isFlavor = (shape) => known.includes(shape) || (known.length > 0 && !/^\d/.test(shape));
  const questions = shapes.map((shape) => (isFlavor(shape) ? { flavor: shape } : { request_spec: specOf(shape) }));
  const ask = async (question) => ({ ...question, ...(await call("capacity", { ...question, without })) });
  const rows = await Promise.all(questions.map(ask));
  const most = Math.max(1, ...rows.map((row) => row.count));
  const zones = [...new Set(rows.flatMap((row) => Object.keys(row.by_zone)))].sort(naturally);
  const inZone = (zone) => [zone, (row) => number(new Map(Object.entries(row.by_zone)).get(zone) ?? 0), "number"];
  const columns = [
    ["Shape", fitLink, "tight"],
    ["Room for", (row) => h("strong", row.exact ? "" : "about ", number(row.count)), "number"],
    ["", (row) => meter(row.count / most), "broad"],
    ...(zones.length <= MAX_ZONE_COLUMNS ? zones.map(inZone) : [["Zones with room", zonesWithRoom, "number"]]),
  ];
  return [displacement(rows[0] ?? {}), card(null, table(columns, rows))];
}

const fitLink = ({ flavor, request_spec: spec }) =>
  flavor ? link(flavor, "fit", { flavor }) : link(size(spec.resources), "fit", { spec: JSON.stringify(spec) });

const zonesWithRoom = (row) => number(Object.values(row.by_zone).filter(Boolean).length);

function displacement({ displaced, homeless }) {
  if (!displaced) return null;
  const title = `${counted(displaced, "placement")} would have to restart elsewhere`;
  const outcome = homeless ? `${number(homeless)} would find no host.` : "Each would find a host.";
  return banner(homeless ? "bad" : "plain", title, outcome, " The counts are of the room left after that.");
}
