// The reader's place on each page of the browser's history. The browser cannot keep it, as a page is still empty when
// it would scroll.

const places = new Map();
let entry = null;

history.scrollRestoration = "manual";

const linksTo = (href) => [...document.querySelectorAll(`main a[href="${CSS.escape(href)}"]`)];

/** Call it when the address has changed, and the old page still shows. Returns the place kept for the new address. */
export function changePlace() {
  const focused = document.activeElement;
  const href = focused?.getAttribute("href");
  places.set(entry, { top: scrollY, href, position: href ? linksTo(href).indexOf(focused) : -1 });
  if (!history.state?.entry) history.replaceState({ entry: `${Date.now()} ${places.size}` }, "");
  const isAnother = entry !== history.state.entry;
  entry = history.state.entry;
  return isAnother ? places.get(entry) : undefined;
}

export function returnTo({ top, href, position }) {
  if (href) linksTo(href)[position]?.focus({ preventScroll: true });
  scrollTo(0, top);
}
