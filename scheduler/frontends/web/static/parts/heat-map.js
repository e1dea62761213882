// A square for each host, by zone and rack. One hue carries the load, and a shape marks down and disabled hosts,
// so that nothing hangs on telling colours apart.

import { h, render } from "../core/dom.js";
import { counted, naturally, number, percent, resourceName, usedOf } from "../core/format.js";
import { hostKey, loadOf, rackPath, troublesOf } from "../core/hosts.js";
import { address } from "../core/route.js";
import { legend } from "./basics.js";

const STEPS = [0, 0.25, 0.5, 0.75, 0.9];
const MAX_NAMED = 100;
const MAX_MEDIUM = 1200;
const MAX_DRAWN = 30000;
const LARGEST_NARROW_RACK = 100;
const RESOURCES_IN_TIP = 6;

const tip = document.querySelector("#tip");
let currentKey = null; // The whole map is one stop for the Tab key: this host's square.

export const hideTip = () => (tip.hidden = true);

/** With no `resource`, each host is shaded by its fullest. `rackAddress` gives the address that shows one rack. */
export function heatMap(hosts, resource, rackAddress) {
  const drawn = hosts.slice(0, MAX_DRAWN);
  const scale = drawn.length <= MAX_NAMED ? "named" : drawn.length <= MAX_MEDIUM ? "medium" : "small";
  const byKey = new Map(drawn.map((host) => [hostKey(host), host]));
  const zones = sortedGroups(drawn, (host) => host.zone).map((members) => sortedGroups(members, rackKey));
  const tabStop = byKey.get(currentKey) ?? zones[0][0][0];
  const square = (host) => hostSquare(host, loadOf(host, resource), scale === "named", host === tabStop);
  const describe = ({ target }) => showTip(target.closest(".square"), byKey);
  const onfocusin = (event) => {
    if (event.target.matches(".square")) makeTabStop(event.target);
    describe(event);
  };
  const longest = drawn.reduce((most, { host }) => Math.max(most, host.length), 0);
  const events = { onmouseover: describe, onmouseleave: hideTip, onfocusin, onfocusout: hideTip, onkeydown: steer };
  const sections = zones.map((racks) => zone(racks, square, rackAddress));
  return [
    shadeLegend(),
    h("p.muted.keys", "Arrow keys go by host, and Page keys by rack."),
    hosts.length > MAX_DRAWN && h("p.muted", `Only the first ${number(MAX_DRAWN)} are drawn. Choose a zone.`),
    h(`div.heat-map.${scale}`, { ...events, "--name": `${longest}ch` }, sections),
  ];
}

function shadeLegend() {
  const steps = STEPS.map((from, index) => [`load${index + 1}`, from ? `${percent(from)}+` : `<${percent(STEPS[1])}`]);
  return legend("swatch", { load0: "empty", ...Object.fromEntries(steps), disabled: "disabled", down: "down" });
}

const rackKey = ({ cell, rack }) => JSON.stringify([cell, rack]);

function sortedGroups(hosts, keyOf) {
  return [...Map.groupBy(hosts, keyOf)].sort(([a], [b]) => naturally(a, b)).map(([, members]) => members);
}

function zone(racks, square, rackAddress) {
  const hosts = racks.flat();
  const down = hosts.filter((host) => !host.up).length;
  const rack = (members) => {
    const [first] = members;
    const name = [first.cell, first.rack ?? "no rack"].filter(Boolean).join(" / ");
    const href = first.rack && rackAddress(rackPath(first));
    return h(
      members.length > LARGEST_NARROW_RACK ? "div.rack.wide" : "div.rack",
      { key: rackKey(first), role: "group", "aria-label": name },
      href ? h("a.rack-name", { href, tabindex: -1 }, name) : h("span.rack-name", name),
      h("div.squares", members.map(square)),
    );
  };
  return h(
    "section.zone",
    { key: hosts[0].zone },
    h("h3", hosts[0].zone, h("small", counted(hosts.length, "host"), down > 0 && `, ${number(down)} down`)),
    h("div.racks", racks.map(rack)),
  );
}

function hostSquare(host, load, isNamed, isTabStop) {
  const [trouble] = troublesOf(host);
  const shade = `load${load ? STEPS.findLastIndex((from) => load >= from) + 1 : 0}`;
  const reading = trouble ?? (load === null ? "none" : percent(load));
  const topic = host.topic !== "compute" && host.topic;
  const attributes = {
    key: hostKey(host),
    "data-key": hostKey(host),
    class: host.up ? (trouble ?? shade) : "down",
    href: address("host", { host: host.host, topic: host.topic }),
    tabindex: isTabStop ? 0 : -1,
    "aria-label": [host.host, topic, reading].filter(Boolean).join(", "),
  };
  return h("a.square", attributes, isNamed && [h("span", host.host), h("b", reading, topic && h("small", topic))]);
}

function steer(event) {
  if (event.key === "Escape") hideTip();
  const current = event.target.closest(".square");
  if (!current || event.altKey || event.metaKey || event.ctrlKey) return;
  const squares = [...event.currentTarget.querySelectorAll(".square")];
  const at = squares.indexOf(current);
  const rack = [...current.parentElement.children];
  const first = at - rack.indexOf(current);
  const columns = rack.filter((square) => square.offsetTop === rack[0].offsetTop).length;
  const target = {
    ArrowLeft: squares[at - 1],
    ArrowRight: squares[at + 1],
    ArrowUp: squares[Math.max(at - columns, first - 1)],
    ArrowDown: squares[Math.min(at + columns, first + rack.length)],
    PageUp: squares[first - 1]?.parentElement.firstChild,
    PageDown: squares[first + rack.length],
    Home: squares[0],
    End: squares.at(-1),
  }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

function makeTabStop(square) {
  for (const other of document.querySelectorAll(".square[tabindex='0']")) other.tabIndex = -1;
  square.tabIndex = 0;
  currentKey = square.dataset.key;
}

/** The tip takes no clicks, and stands beside its square. */
function showTip(square, byKey) {
  tip.hidden = !square;
  if (!square) return;
  const host = byKey.get(square.dataset.key);
  const line = ([name, use]) => h("div", h("span", resourceName(name)), usedOf(name, use));
  const title = h("strong", [host.host, ...troublesOf(host)].join(" · "));
  render(tip, [title, [...host.uses].slice(0, RESOURCES_IN_TIP).map(line)]);
  const { left, top, bottom } = square.getBoundingClientRect();
  const y = bottom + tip.offsetHeight + 8 > innerHeight ? top - tip.offsetHeight - 8 : bottom + 8;
  tip.style.left = `${Math.max(0, Math.min(left, document.body.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${y + scrollY}px`;
}
