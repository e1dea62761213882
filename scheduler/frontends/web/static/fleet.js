// The front page: totals, and every host of one topic.

import { everyHost, get, mirror } from "./api.js";
import { address, banner, card, empty, field, form, go, h, heading, input, link } from "./dom.js";
import { select, tile, usageTile, valuesOf } from "./dom.js";
import { counted, inOrder, naturally, number, resourceName } from "./format.js";
import { heatMap, legend } from "./heat-map.js";
import { unknowns } from "./mirror.js";

const LATE_CAST_SECONDS = 60;
const STATES = new Map([
  ["usable", (host) => host.up && host.enabled],
  ["down", (host) => !host.up],
  ["disabled", (host) => !host.enabled],
]);

export async function fleetPage(query) {
  const status = await get("status");
  const topics = Object.keys(status.topics).filter((name) => status.topics[name].hosts);
  const title = heading("Fleet", !mirror && `Driver ${status.driver}, policy ${status.policy}`);
  if (mirror && !topics.length) return [title, await unknowns()];
  if (!topics.length) {
    const ways = [h("code", "scheduler host import FILE"), ", or start ", h("code", "scheduler agent"), " on each."];
    return [title, card(null, empty("No host is registered yet. Run ", ways))];
  }
  const topic = topics.includes(query.topic) ? query.topic : topics[0];
  const hosts = await everyHost(topic);
  const map = h("div");
  const controls = filters({ ...query, topic }, topics, hosts, status.topics[topic]);
  const draw = () => {
    const chosen = valuesOf(controls);
    const shown = hosts.filter(matching(chosen));
    const count = shown.length < hosts.length ? `${number(shown.length)} of ` : "";
    map.replaceChildren(
      h("div.map-key", h("span", { role: "status" }, count, counted(hosts.length, "host")), legend()),
      shown.length ? heatMap(shown, chosen.resource) : empty("No host matches."),
    );
  };
  let typing;
  controls.addEventListener("input", ({ target }) => {
    if (target.name === "topic") return go("fleet", { topic: target.value });
    history.replaceState(null, "", address("fleet", valuesOf(controls)));
    clearTimeout(typing);
    typing = setTimeout(draw, target.name === "find" ? 150 : 0);
  });
  draw();
  return [title, warnings(status), totals(status, topic), card(null, controls, map), await unknowns()];
}

function warnings({ serving, outbox, set_aside: setAside }) {
  const late = `${counted(outbox.casts, "cast")} waiting, for up to ${number(outbox.lag_seconds / 60)} min.`;
  return [
    !serving && banner("bad", "No scheduler is reading the bus", "Check the broker, and the service's log."),
    outbox.lag_seconds > LATE_CAST_SECONDS &&
      banner("warning", "Some hosts have not taken their placements", late, " Are their agents running?"),
    setAside > 0 &&
      banner("warning", `${counted(setAside, "message")} set aside`, h("code", "GET /v1/set_aside"), " says why."),
  ];
}

function totals(status, topic) {
  const { hosts, up, down, disabled, resources } = status.topics[topic];
  const decided = (outcome) =>
    status.decisions.filter((row) => row.outcome === outcome).reduce((sum, row) => sum + row.count, 0);
  const inState = (count, state) => (count ? link : String)(`${number(count)} ${state}`, "fleet", { topic, state });
  const refused = link(`${number(decided("refused"))} refused`, "decisions", { outcome: "refused" });
  return h(
    "div.tiles",
    tile(
      "Hosts up",
      [number(up), h("small", ` of ${number(hosts)}`)],
      h("small", inState(down, "down"), " · ", inState(disabled, "disabled")),
    ),
    inOrder(resources).slice(0, 3).map(usageTile),
    !mirror && tile("Requests placed", number(decided("placed")), h("small", refused)),
  );
}

function filters(query, topics, hosts, { resources }) {
  const zones = [...new Set(hosts.map((host) => host.zone))].sort(naturally);
  const colours = inOrder(resources).map(([name]) => [name, resourceName(name)]);
  return form(
    () => {},
    field("Find", input("find", query.find, { type: "search", placeholder: "Host, rack or label=value" })),
    field("Topic", select("topic", topics, query.topic)),
    field("Zone", select("zone", [["", "All"], ...zones], query.zone)),
    field("State", select("state", [["", "All"], ...STATES.keys()], query.state)),
    field("Colour by", select("resource", [["", "Fullest resource"], ...colours], query.resource)),
  );
}

function matching({ find, zone, state }) {
  const wanted = find.trim().toLowerCase();
  const words = (host) => [host.host, host.rack, host.cell, ...Object.entries(host.labels).map((l) => l.join("="))];
  return (host) =>
    (!zone || host.zone === zone) &&
    (!state || STATES.get(state)(host)) &&
    (!wanted || words(host).some((word) => word?.toLowerCase().includes(wanted)));
}
