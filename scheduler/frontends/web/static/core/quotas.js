// A project's use against its quota.

import { inOrder, share } from "./format.js";

/** For each resource that it uses or has a limit on: `used`, and as `capacity` the limit, if there is one. */
export function quotaUses({ used, quota }) {
  const [amounts, limits] = [used, quota].map((values) => new Map(Object.entries(values)));
  const use = ([name]) => [name, { used: amounts.get(name) ?? 0, capacity: limits.get(name) }];
  return new Map(inOrder({ ...used, ...quota }).map(use));
}

/** The name of the resource that is nearest its limit, and the share used of it. Undefined without a quota. */
export function tightest(uses) {
  const limited = [...uses].filter(([, use]) => use.capacity !== undefined);
  const shares = limited.map(([name, use]) => ({ name, part: use.capacity ? share(use) : 1 }));
  return shares.sort((a, b) => b.part - a.part)[0];
}
