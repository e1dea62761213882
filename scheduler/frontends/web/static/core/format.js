// Numbers, times and the scheduler's words, as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const fine = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const number = whole.format;
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const optionalNumber = (text) => (text ? Number(text) : null);
export const share = ({ used, capacity }) => (capacity ? used / capacity : Math.min(used, 1));

/** Only what is really empty reads 0%, and only what is really full, 100%. */
export function percent(part) {
  const rounded = Math.round(part * 100);
  return `${part > 0 && part < 1 ? Math.min(Math.max(rounded, 1), 99) : rounded}%`;
}

export const TOPIC_OF = { instance: "compute", volume: "volume", network: "network" };

const RESOURCES = new Map([
  ["instances", { name: "Instances" }],
  ["vcpus", { name: "vCPUs" }],
  ["memory_mb", { name: "Memory", units: ["MiB", "GiB", "TiB", "PiB"] }],
  ["disk_gb", { name: "Disk", units: ["GiB", "TiB", "PiB"] }],
  ["gigabytes", { name: "Storage", units: ["GiB", "TiB", "PiB"] }],
  ["networks", { name: "Networks" }],
]);

export const resourceName = (resource) => RESOURCES.get(resource)?.name ?? resource;

/** Compares the names of resources, so that the well-known ones come first. */
export function byResource(a, b) {
  const known = [...RESOURCES.keys()].reverse();
  return known.indexOf(b) - known.indexOf(a) || naturally(a, b);
}

export const inOrder = (resources) => Object.entries(resources).sort(([a], [b]) => byResource(a, b));

export function amount(resource, value) {
  const units = RESOURCES.get(resource)?.units;
  if (!units) return fine.format(value);
  let step = 0;
  while (value >= 1024 ** (step + 1) && step + 1 < units.length) step++;
  return `${short.format(value / 1024 ** step)} ${units[step]}`;
}

export const usedOf = (resource, { used, capacity }) => `${amount(resource, used)} of ${amount(resource, capacity)}`;

export function size(resources = {}) {
  const part = ([resource, value]) => {
    if (resource === "vcpus") return counted(value, "vCPU");
    if (resource === "networks") return counted(value, "network");
    if (!RESOURCES.has(resource)) return `${number(value)} ${resource}`;
    return amount(resource, value) + (resource === "disk_gb" ? " disk" : "");
  };
  const unbroken = (text) => text.replaceAll(" ", "\u00a0");
  return inOrder(resources).map(part).map(unbroken).join(" · ");
}

export function duration(seconds) {
  const [length, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([least]) => seconds >= least) ?? [1, "s"];
  return `${Math.floor(Math.max(0, seconds) / length)} ${unit}`;
}

export const ago = (seconds) => `${duration(Date.now() / 1000 - seconds)} ago`;
export const day = (seconds) => new Date(seconds * 1000).toLocaleDateString("en-GB", { dateStyle: "medium" });
export const moment = (seconds) => `${day(seconds)}, ${new Date(seconds * 1000).toLocaleTimeString("en-GB")}`;

/** "a, b, c and 12 more" */
export function someOf(names, most = 8) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
}

const CAUSES = new Map([
  ["pool", "In another pool"],
  ["zone", "In another zone"],
  ["forced_host", "Not the forced host"],
  ["disabled", "Disabled"],
  ["down", "Down"],
  ["tried", "Already tried"],
  ["cell", "In another cell"],
  ["headroom", "Room kept for spare hosts"],
  ["immovable", "It is not movable"],
  ["cpu_level", "CPU level too low"],
  ["require", "Lack a required label"],
  ["forbid", "Have a forbidden label"],
  ["near", "Not near enough"],
  ["group", "Would break a group rule"],
  ["numa", "No room on NUMA nodes"],
  ["pci", "No free PCI device"],
  ["vcpus", "Too few vCPUs free"],
  ["memory_mb", "Too little memory free"],
  ["disk_gb", "Too little disk free"],
  ["gigabytes", "Too little storage free"],
  ["networks", "No room for a network"],
]);

export const causeName = (cause) => CAUSES.get(cause) ?? `Refused by ${cause}`;

/** A name that holds a comma, or begins or ends with a space, stands in double quotes. */
export const joinNames = (names) =>
  names.map((name) => (/[,"]|^\s|\s$/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(", ");

export function splitNames(text) {
  const words = [...text.matchAll(/\s*(?:"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+))/g)];
  return words.map(([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain.trim()).filter(Boolean);
}
