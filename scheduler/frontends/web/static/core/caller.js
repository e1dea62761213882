// Who is signed in, and what they may do. This only chooses the controls to show: the server checks each call.

import { get } from "./api.js";
import { hasPage } from "./route.js";

const NOBODY = { actor: "", methods: [] };

export let caller = NOBODY;

export const may = (method) => caller.methods.includes(method);
export const forgetCaller = () => (caller = NOBODY);

/** If it fails, so does the page's own request, which says why. */
export async function readCaller() {
  if (hasPage("fleet")) caller = await get("caller").catch(() => caller);
}
