// What becomes of the placements on hosts that are supposed gone.

import { counted, number } from "../core/format.js";
import { banner } from "./basics.js";

export function displacement({ displaced, homeless }) {
  if (!displaced) return null;
  const title = `${counted(displaced, "placement")} would have to restart elsewhere`;
  const outcome = homeless ? `${number(homeless)} would find no host.` : "Each would find a host.";
  return banner(homeless ? "bad" : "plain", title, outcome, " The counts are of the room left after that.");
}
