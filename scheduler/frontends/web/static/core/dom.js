// Pages describe what they show with `h`, and `render` changes only what differs from the last time. So a refresh
// keeps the focus, the selection and whatever the reader has typed. Strings become text or attributes, never markup.

const SVG = "http://www.w3.org/2000/svg";
const drawn = new WeakMap(); // For each element: the attributes that it was given, and its child nodes by key.

class Description {
  constructor(tag, attributes, children) {
    Object.assign(this, { tag, attributes, children });
  }
}

/**
 * `h("a.big", {href}, "text", child)`. Children that are null, undefined, false or "" are left out.
 * `key` tells a list's items apart, `onclick` and the like are handlers, `.name` is a property and `--name` a style.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const style = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return new Description(tag, { ...attributes, class: style }, children);
}

export function render(element, children) {
  const state = stateOf(element);
  const nodes = new Map();
  for (const [key, child] of keyed([children], "", [])) nodes.set(key, updated(state.nodes.get(key), child, element));
  for (const [key, node] of state.nodes) if (nodes.get(key) !== node) node.remove();
  let next = element.firstChild;
  for (const node of nodes.values()) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  state.nodes = nodes;
}

function stateOf(element) {
  if (!drawn.has(element)) drawn.set(element, { attributes: {}, nodes: new Map() });
  return drawn.get(element);
}

/** A child without a key is known by its position, which one that comes or goes beside it does not change. */
function keyed(children, path, found) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) keyed(child, `${path}${index}.`, found);
    else if (child?.attributes?.key !== undefined) found.push([`${path}:${child.attributes.key}`, child]);
    else if (child || child === 0) found.push([path + index, child]);
  });
  return found;
}

function updated(node, child, parent) {
  if (!(child instanceof Description)) {
    if (!(node instanceof Text)) return new Text(child);
    if (node.data !== String(child)) node.data = child;
    return node;
  }
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  const create = () => (isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag));
  const element = node?.localName === child.tag ? node : create();
  const state = stateOf(element);
  for (const name in { ...state.attributes, ...child.attributes }) {
    set(element, name, child.attributes[name] ?? null, state.attributes[name]);
  }
  state.attributes = child.attributes;
  if (child.children.length || state.nodes.size) render(element, child.children);
  return element;
}

function set(element, name, value, earlier) {
  if (name === "key") return;
  if (name.startsWith("on")) {
    element.removeEventListener(name.slice(2), earlier);
    element.addEventListener(name.slice(2), value);
  } else if (name.startsWith(".")) element[name.slice(1)] = value;
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (value === false || value === null) element.removeAttribute(name);
  else if (element.getAttribute(name) !== textOf(value)) element.setAttribute(name, textOf(value));
}

const textOf = (value) => (value === true ? "" : String(value));
