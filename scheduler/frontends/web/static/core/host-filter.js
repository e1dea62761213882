// Which hosts the Fleet page's filters let through.

import { splitNames } from "./format.js";
import { rackNames, rackPath } from "./hosts.js";

export const STATES = new Map([
  ["usable", (host) => host.up && host.enabled],
  ["down", (host) => !host.up],
  ["disabled", (host) => !host.enabled],
  ["fenced", (host) => host.fenced],
]);

const FIELDS = ["host", "zone", "cell", "rack", "pool"];

export function filtered(hosts, { find = "", topic, zone, rack, state }) {
  const tests = [
    topic && ((host) => host.topic === topic),
    zone && ((host) => host.zone === zone),
    rack && ((host) => rackPath(host) === rack),
    state && (STATES.get(state) ?? (() => false)),
    ...splitNames(find.toLowerCase()).map((term) => testFor(term, hosts)),
  ].filter(Boolean);
  return hosts.filter((host) => tests.every((test) => test(host)));
}

/** A label, and the name of a place or a device, must match whole. Any other term is a part of a host's name. */
function testFor(term, hosts) {
  const is = (text) => text?.toLowerCase() === term;
  const pairsOf = (host) => [...Object.entries(host.labels), ...FIELDS.map((name) => [name, host[name] ?? ""])];
  const placesOf = (host) => [host.zone, host.cell, ...rackNames(host), host.pool];
  const matchesWhole = term.includes("=")
    ? (host) => pairsOf(host).some((pair) => is(pair.join("=")))
    : (host) => placesOf(host).some(is) || host.pci.some(({ kind }) => is(kind));
  if (hosts.some(matchesWhole)) return (host) => matchesWhole(host) || is(host.host);
  return (host) => host.host.toLowerCase().includes(term);
}
