// Each pool: its settings, how fast it fills, and when it runs out.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { amount, byResource, counted, day, percent, resourceName, share, someOf, usedOf } from "../core/format.js";
import { card, empty, heading, legend, meter, muted, separated } from "../parts/basics.js";
import { link } from "../parts/links.js";
import { trendChart } from "../parts/trend-chart.js";

const DAY_SECONDS = 86400;
const SOON_DAYS = 30;

export const poolsPage = { tab: "pools", refreshSeconds: 30, load, view };

async function load() {
  const [{ pools }, trends] = await Promise.all([get("pools"), get("trends")]);
  const trendOf = new Map(trends.pools.map((trend) => [trend.pool, trend]));
  return pools.map((pool) => ({ ...pool, trend: trendOf.get(pool.pool), minDays: trends.min_days }));
}

function view(pools) {
  const lines = legend("line", { past: "used", ahead: "at this rate", limit: "capacity" });
  return [
    heading("Pools", "When the enabled hosts will be used up. A large request is refused earlier.", lines),
    pools.length ? pools.map(poolCard) : card(null, empty("There are no hosts, and so no pools.")),
  ];
}

function poolCard({ pool, hosts, projects, policy, spare_hosts: spares, trend, minDays }) {
  const settings = [
    link(counted(hosts, "host"), "fleet", { find: `pool=${pool}` }),
    projects === null ? "open to every project" : `open to ${someOf(projects) || "no project"}`,
    policy && `policy ${policy}`,
    spares > 0 && `room kept for ${counted(spares, "failed host")}`,
  ];
  const resources = (trend?.resources ?? []).toSorted((a, b) => byResource(a.resource, b.resource));
  return card(
    pool,
    h("p.muted", separated(settings.filter(Boolean), " · ")),
    h("div.trends", resources.map(resourceTrend)),
    trend?.enough_history === false &&
      h("p.muted", `A trend needs ${minDays} days of history, and this pool has ${trend.days}.`),
  );
}

function resourceTrend(trend) {
  const { resource, growth_per_day: growth } = trend;
  const daily = amount(resource, Number(Math.abs(growth).toPrecision(3)));
  const rate = growth !== null && ` · ${growth < 0 ? "−" : "+"}${daily} a day`;
  return h(
    "section",
    { key: resource },
    h("div.heading", h("h3", resourceName(resource), h("small", percent(share(trend)))), outlook(trend)),
    growth === null ? meter(share(trend)) : trendChart(trend),
    h("small", usedOf(resource, trend), rate),
  );
}

function outlook({ used, capacity, growth_per_day: growth, runs_out_at: at }) {
  if (at === null) return growth !== null && muted("Not running out");
  if (used >= capacity) return h("b.bad", "Full now");
  const isSoon = at - Date.now() / 1000 < SOON_DAYS * DAY_SECONDS;
  return h("b", { class: isSoon && "bad" }, `Runs out ${day(at)}`);
}
