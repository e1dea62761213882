// What pages show on the mirror of an OpenStack cloud.

import { get, mirror } from "./api.js";
import { banner, card, h, when } from "./dom.js";

export function mirrorNotice({ cloud, synced_at: syncedAt, execute, error }) {
  const age = syncedAt ? [", read ", when(syncedAt), ". "] : ", which has not been read yet. ";
  const rights = execute ? "Runs may change it." : "Nothing in it is changed, as execute is off.";
  return [
    h("p.muted", { role: "note" }, "A mirror of the cloud ", h("strong", cloud), age, rights),
    error && banner("warning", "The last sync met an error", error),
  ];
}

/** Those of the mirrored cloud. Any other fleet has none. */
export const flavors = async () => (await get("flavors")).flavors;

export async function unknowns() {
  if (!mirror) return null;
  const { unknown } = await get("mirror");
  return unknown.length > 0 && card("Unknown to the mirror", h("ul", unknown.map((words) => h("li", words))));
}
