// What the pages work out from a listed host.

import { invalid } from "./api.js";
import { byResource, inOrder, naturally, share, splitNames } from "./format.js";

export const hostKey = ({ host, topic }) => `${topic} ${host}`;
export const namesOf = (hosts) => [...new Set(hosts.map(({ host }) => host))];
export const rackPath = ({ zone, cell, rack }) => rack && [zone, cell, rack].filter(Boolean).join("/");

/** The ways in which its rack may be written. */
export const rackNames = (host) => (host.rack ? [host.rack, `${host.zone}/${host.rack}`, rackPath(host)] : []);

/** Each resource and kind of device, with its `used` and `capacity`. A shared device counts by its shares. */
export function usesOf({ resources, pci }) {
  const uses = new Map(inOrder(resources));
  for (const [kind, pools] of Map.groupBy(pci, (pool) => pool.kind)) {
    const sum = (amountOf) => pools.reduce((total, pool) => total + amountOf(pool), 0);
    const freeOfShared = (pool) => (pool.shared ?? []).reduce((total, { used }) => total + 1 - used / 1000, 0);
    const use = { used: sum((pool) => pool.used - freeOfShared(pool)), capacity: sum((pool) => pool.capacity) };
    uses.set(uses.has(kind) ? `${kind} (PCI)` : kind, use);
  }
  return uses;
}

/** A listed host with its `uses`, and its `fullest` resource and that one's `load`. */
export function measured(host) {
  const uses = usesOf(host);
  let [fullest, load] = [null, 0];
  for (const [name, use] of uses) if (share(use) > load) [fullest, load] = [name, share(use)];
  return { ...host, uses, fullest, load };
}

/** The share used of one resource, which is null if it has none, or else of its fullest. */
export function loadOf({ load, uses }, resource) {
  if (!resource) return load;
  return uses.has(resource) ? share(uses.get(resource)) : null;
}

/** What keeps it from taking placements, the gravest first. */
export const troublesOf = (host) =>
  [host.fenced ? "fenced" : !host.up && "down", !host.enabled && "disabled"].filter(Boolean);

/** The resources that these hosts have, the well-known ones first. */
export function resourcesOf(hosts) {
  const names = new Set();
  for (const { uses } of hosts) for (const name of uses.keys()) names.add(name);
  return [...names].sort(byResource);
}

/**
 * The hosts that some text names: host names, racks and zones, with commas between. A host's name wins over a rack's,
 * and a rack's over a zone's. Also returns the options by which a command would choose the same hosts.
 */
export function chooseHosts(text, hosts) {
  const known = new Set(namesOf(hosts));
  const words = known.has(text) ? [text] : splitNames(text);
  const choices = words.map((word) => (known.has(word) ? { names: [word] } : rackOrZone(word, hosts)));
  const names = [...new Set(choices.flatMap((choice) => choice.names))];
  return { names, options: choices.length === 1 ? choices[0].options : undefined };
}

function rackOrZone(word, hosts) {
  const racks = Map.groupBy(hosts.filter((host) => rackNames(host).includes(word)), rackPath);
  if (racks.size > 1 && !racks.has(word)) {
    throw invalid(`There are several racks “${word}”. Give one of ${[...racks.keys()].sort(naturally).join(", ")}.`);
  }
  if (racks.size) return { names: namesOf(racks.get(word) ?? [...racks.values()][0]), options: [["rack", word]] };
  const inZone = hosts.filter((host) => host.zone === word);
  if (!inZone.length) throw invalid(`No host, rack or zone is called “${word}”.`);
  return { names: namesOf(inZone), options: [["zone", word]] };
}
