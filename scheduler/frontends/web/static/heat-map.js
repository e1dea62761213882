// A square for each host, by zone and rack. One hue carries the load, and a shape marks down and disabled hosts,
// so that nothing hangs on telling colours apart.

import { address, h } from "./dom.js";
import { counted, inOrder, naturally, number, percent, resourceName, share, usedOf } from "./format.js";

const STEPS = [0, 0.25, 0.5, 0.75, 0.9];
const MAX_NAMED = 100;
const MAX_MEDIUM = 1200;
const MAX_DRAWN = 30000;
const LARGEST_NARROW_RACK = 100;

export function legend() {
  const key = (style, text) => h("span", h(`i.swatch.${style}`), text);
  const steps = STEPS.map((from, index) => key(`load${index + 1}`, from ? `${percent(from)}+` : "under 25%"));
  return h("div.legend", key("load0", "empty"), steps, key("disabled", "disabled"), key("down", "down"));
}

export function heatMap(hosts, resource) {
  const drawn = hosts.toSorted((a, b) => naturally(a.host, b.host)).slice(0, MAX_DRAWN);
  const scale = drawn.length <= MAX_NAMED ? "named" : drawn.length <= MAX_MEDIUM ? "medium" : "small";
  const hostOf = new Map();
  const square = (host) => {
    const element = hostSquare(host, resource, scale === "named");
    hostOf.set(element, host);
    return element;
  };
  const map = h(
    `div.heat-map.${scale}`,
    hosts.length > MAX_DRAWN && h("p.muted", `Only the first ${number(MAX_DRAWN)} are drawn. Choose a zone.`),
    sortedGroups(drawn, (host) => host.zone).map((members) => zone(members, square)),
    h("p.muted.keys", "Keyboard: arrows move between hosts, Page Up and Page Down between racks, Enter opens one."),
  );
  steerByKeys(map, [...hostOf.keys()]);
  describeOnHover(map, hostOf);
  return map;
}

function sortedGroups(hosts, keyOf) {
  return [...Map.groupBy(hosts, keyOf)].sort(([a], [b]) => naturally(a, b)).map(([, members]) => members);
}

function zone(hosts, square) {
  const down = hosts.filter((host) => !host.up).length;
  const rack = (members) => {
    const name = [members[0].cell, members[0].rack ?? "no rack"].filter(Boolean).join(" / ");
    return h(
      members.length > LARGEST_NARROW_RACK ? "div.rack.wide" : "div.rack",
      { role: "group", "aria-label": name },
      h("span.rack-name", { title: name }, name),
      h("div.squares", members.map(square)),
    );
  };
  return h(
    "section.zone",
    h("h2", hosts[0].zone, h("small", counted(hosts.length, "host"), down > 0 && `, ${number(down)} down`)),
    h("div.racks", sortedGroups(hosts, (host) => JSON.stringify([host.cell, host.rack])).map(rack)),
  );
}

const stateOf = (host) => [!host.up && "down", !host.enabled && "disabled"].filter(Boolean);

function hostSquare(host, resource, named) {
  const uses = Object.entries(host.resources).filter(([name]) => !resource || name === resource);
  const load = Math.max(0, ...uses.map(([, use]) => share(use)));
  const [state] = stateOf(host);
  const style = state ?? `load${load ? STEPS.findLastIndex((from) => load >= from) + 1 : 0}`;
  const reading = state ?? (uses.length ? percent(load) : "none");
  const href = address("host", { host: host.host, topic: host.topic });
  const attributes = { href, tabindex: -1, "aria-label": `${host.host}, ${reading}` };
  return h(`a.square.${style}`, attributes, named && [h("span", host.host), h("b", reading)]);
}

/** The whole map is one stop for the Tab key. */
function steerByKeys(map, squares) {
  let current = squares[0];
  current.tabIndex = 0;
  map.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    (current = target).tabIndex = 0;
  });
  map.addEventListener("keydown", (event) => {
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
    if (!target || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    target.focus();
  });
}

function describeOnHover(map, hostOf) {
  const tip = map.appendChild(h("div.tip", { role: "tooltip", hidden: true }));
  const show = ({ target }) => {
    const square = target.closest(".square");
    tip.hidden = !square;
    if (!square) return;
    const host = hostOf.get(square);
    const line = ([name, use]) => h("div", h("span", resourceName(name)), usedOf(name, use));
    const title = h("strong", [host.host, ...stateOf(host)].join(" · "));
    tip.replaceChildren(title, ...inOrder(host.resources).slice(0, 6).map(line));
    const { left, top, bottom } = square.getBoundingClientRect();
    const frame = map.getBoundingClientRect();
    const y = bottom + tip.offsetHeight + 8 > innerHeight ? top - tip.offsetHeight - 8 : bottom + 8;
    tip.style.left = `${Math.max(0, Math.min(left - frame.left, frame.width - tip.offsetWidth))}px`;
    tip.style.top = `${y - frame.top}px`;
  };
  for (const name of ["mouseover", "focusin"]) map.addEventListener(name, show);
  for (const name of ["mouseleave", "focusout"]) map.addEventListener(name, () => (tip.hidden = true));
  map.addEventListener("keydown", ({ key }) => key === "Escape" && (tip.hidden = true));
}
