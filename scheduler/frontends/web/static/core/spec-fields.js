// Turns a request spec into the fields of a form, and back. What no field can hold goes into `more`, as JSON.

import { invalid } from "./api.js";

export const AMOUNTS = {
  instance: { vcpus: "vCPUs", memory_mb: "Memory (MiB)", disk_gb: "Disk (GiB)" },
  volume: { gigabytes: "Size (GiB)" },
  network: {},
};
export const MATCHES = { require: "Required labels", forbid: "Forbidden labels", prefer: "Preferred labels" };

export function fieldsOf(kind, spec) {
  const { resources = {}, availability_zone: zone, pool, numa_nodes: numa, ...more } = spec;
  const fields = { zone, pool, numa };
  for (const [name, amount] of Object.entries(resources)) {
    if (Object.hasOwn(AMOUNTS[kind], name)) fields[name] = amount;
    else more.resources = { ...more.resources, [name]: amount };
  }
  for (const name of Object.keys(MATCHES)) {
    const pairs = Object.entries(more[name] ?? {}).flatMap(([label, any]) => [any].flat().map((one) => [label, one]));
    if (pairs.length && pairs.flat().every((word) => /^[^,=\s]+$/.test(word))) {
      fields[name] = pairs.map((pair) => pair.join("=")).join(", ");
      delete more[name];
    }
  }
  const group = takeSole(more, "groups", ["name", "policy", "scope"]);
  const devices = takeSole(more, "pci", ["kind", "count", "share"]);
  return {
    ...fields,
    ...(group && { group: group.name, policy: group.policy, scope: group.scope }),
    ...(devices && { device: devices.kind, count: devices.share ? devices.share / 1000 : devices.count }),
    more: Object.keys(more).length ? JSON.stringify(more) : "",
  };
}

/** Remove and return a list's only item, if the form has a field for each of its keys. */
function takeSole(spec, list, keys) {
  const [item, ...others] = Array.isArray(spec[list]) ? spec[list] : [];
  if (!item || others.length || Object.keys(item).some((key) => !keys.includes(key))) return null;
  delete spec[list];
  return item;
}

export function specOf(kind, fields) {
  const spec = parseObject(fields.more?.trim() || "{}");
  const amounts = Object.keys(AMOUNTS[kind]).filter((name) => fields[name]).map((name) => [name, Number(fields[name])]);
  spec.resources = { ...Object.fromEntries(amounts), ...spec.resources };
  if (fields.zone) spec.availability_zone = fields.zone;
  if (fields.pool) spec.pool = fields.pool;
  if (fields.numa) spec.numa_nodes = Number(fields.numa);
  for (const [name, title] of Object.entries(MATCHES)) {
    if (fields[name]) spec[name] = { ...matches(fields[name], title), ...spec[name] };
  }
  if (fields.group) {
    const group = { name: fields.group, policy: fields.policy ?? "anti-affinity", scope: fields.scope };
    spec.groups = [group].concat(spec.groups ?? []);
  }
  if (fields.count && !fields.device) throw invalid("Name the kind of GPU or device, such as a100.");
  if (fields.device) {
    const count = Number(fields.count || 1);
    const amount = count > 0 && count < 1 ? { share: Math.round(count * 1000) } : { count };
    spec.pci = [{ kind: fields.device, ...amount }].concat(spec.pci ?? []);
  }
  return spec;
}

/** A label that is given twice matches either value. */
function matches(text, title) {
  const values = new Map();
  for (const item of text.split(",").map((part) => part.trim()).filter(Boolean)) {
    const [, label, value] = item.match(/^([^=]+?)\s*=\s*(.*)$/) ?? [];
    if (!label) throw invalid(`${title}: “${item}” is no label. Write name=value, such as ssd=true.`);
    values.set(label, [...(values.get(label) ?? []), value]);
  }
  return Object.fromEntries(values);
}

export function parseObject(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid(`The other rules are not valid JSON: ${error.message}`);
  }
  if (!value || typeof value !== "object" || Array.isArray(value)) throw invalid("The other rules must be one object.");
  return value;
}
