// What pages show on the mirror of an OpenStack cloud.

import { get, mirror } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, someOf } from "../core/format.js";
import { banner, bullets, card } from "./basics.js";

export function mirrorNotice() {
  if (!mirror) return null;
  const { cloud, age_seconds: age, execute, error } = mirror;
  const freshness = age === null ? ", which has not been read yet. " : `, read ${duration(age)} ago. `;
  const rights = execute
    ? "Runs and changes to hosts act on it through Nova."
    : ["Nothing in it is changed, as ", h("strong", "execute is off"), "."];
  return [
    h("p.notice", { role: "note" }, "A mirror of the cloud ", h("strong", cloud), freshness, rights),
    error && banner("warning", "The last sync met an error", error),
  ];
}

/** To stand where the controls would be. */
export const executeIsOff = (verb) =>
  mirror?.execute === false &&
  h("p.muted", `It cannot ${verb} while execute is off. Set `, h("code", "[openstack] execute = true"), ".");

/** Those of the mirrored cloud. Any other fleet has none. */
export const flavors = async () => (await get("flavors")).flavors;

export const unknownsCard = (unknown = []) => unknown.length > 0 && card("Unknown to the mirror", bullets(unknown));

export const ordersBanner = (hosts = []) =>
  hosts.length > 0 && banner("plain", "Waiting for Nova", `It does not yet show the change to ${someOf(hosts)}.`);
