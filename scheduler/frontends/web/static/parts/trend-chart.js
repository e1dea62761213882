// A resource's daily use up to today, where its growth leads, and the capacity.

import { h } from "../core/dom.js";
import { amount } from "../core/format.js";

const SIDE = 100; // The picture is stretched over its box, and its words stand outside it.
const HEADROOM = 1.08;

/** It looks as far ahead as it looks back. */
export function trendChart({ resource, used, capacity, daily_use: daily, growth_per_day: growth }) {
  const days = daily.length - 1;
  const past = [...daily.slice(0, -1), used];
  const top = Math.max(1, capacity, ...past) * HEADROOM;
  const point = (day, value) => `${(day / (2 * days)) * SIDE},${SIDE - (value / top) * SIDE}`;
  const line = past.map((value, day) => point(day, value)).join(" ");
  const daysToEdge = growth > 0 ? (capacity - used) / growth : growth < 0 ? used / -growth : days;
  const ahead = Math.max(0, Math.min(days, daysToEdge));
  const label = `From ${amount(resource, past[0])} to ${amount(resource, used)} in ${days} days`;
  return h(
    "figure.trend",
    h(
      "svg",
      { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      h("polygon.area", { points: `${point(0, 0)} ${line} ${point(days, 0)}` }),
      h("polyline.limit", { points: `${point(0, capacity)} ${point(2 * days, capacity)}` }),
      h("polyline.past", { points: line }),
      h("polyline.ahead", { points: `${point(days, used)} ${point(days + ahead, used + growth * ahead)}` }),
    ),
    h("figcaption", h("span", `${days} days ago`), h("span", "today"), h("span", `in ${days} days`)),
  );
}
