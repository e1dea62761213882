// Loads the page that the address names, and keeps it fresh. A page is an object:
//
//   load(query)          reads its data
//   view(data, query)    describes it, and is called again whenever anything changes
//   tab                  the header's tab that it belongs to
//   refreshSeconds       left out by pages that ask for a search, which only the reader repeats
//   subject(query)       for a page about one thing, which one; it tells the pages of a tab apart

import { abandonReads } from "./api.js";
import { forgetCaller, readCaller } from "./caller.js";
import { changePlace, returnTo } from "./place.js";
import { amend, hasPage, route } from "./route.js";
import { token } from "./token.js";

const RETRY_SECONDS = 3;
const REST_PER_SECOND_OF_WORK = 10; // So that a large fleet is read less often.
const MAX_REST_SECONDS = 30;

export const screen = {
  page: null, // Null while nobody is signed in.
  identity: null,
  data: undefined,
  error: null,
  loadedAt: null,
  isLoading: false,
  isAsking: false, // The data answers an earlier address.
  isLive: true,
  wasTokenRefused: false,
  notes: {}, // What a page remembers until the reader leaves it, such as the selected rows.
};

const main = document.querySelector("main");
let pages, painter, latest, dueAt;
let kept = null; // The place to return to, once the page has loaded.

export function start(allPages, pagePainter) {
  [pages, painter] = [allPages, pagePainter];
  token.onChange(() => {
    forgetCaller();
    screen.identity = null;
    visit();
  });
  addEventListener("hashchange", visit);
  setInterval(tick, 500);
  visit();
}

export function redraw() {
  const focused = document.activeElement;
  painter.drawHeader(screen);
  painter.drawPage(screen);
  main.ariaBusy = String(screen.isAsking);
  document.title = [main.querySelector("h1")?.textContent, "Scheduler"].filter(Boolean).join(" · ");
  if (document.activeElement !== focused) (focused.isConnected ? focused : main).focus({ preventScroll: true });
}

/** Change a filter or an order, which needs no new data. */
export function adjust(changes) {
  amend(changes);
  redraw();
}

export function note(changes) {
  Object.assign(screen.notes, changes);
  redraw();
}

export async function refresh() {
  if (!screen.page) return;
  abandonReads();
  const turn = (latest = {});
  const began = Date.now();
  screen.isLoading = true;
  painter.drawHeader(screen);
  const [loaded] = await Promise.allSettled([screen.page.load(route().query), readCaller()]);
  if (turn !== latest) return; // The reader has moved on.
  if (loaded.reason?.type === "Unauthorized") {
    screen.wasTokenRefused = true;
    return token.set(null);
  }
  take(loaded);
  const rest = Math.min(((Date.now() - began) / 1000) * REST_PER_SECOND_OF_WORK, MAX_REST_SECONDS);
  const interval = Math.max(screen.page.refreshSeconds ?? Infinity, rest);
  dueAt = Date.now() + 1000 * (screen.error?.type === "Unavailable" ? RETRY_SECONDS : interval);
  redraw();
  if (kept && !screen.error) returnTo(kept);
  kept = null;
}

function take({ value, reason: error }) {
  if (error && !error.type) console.error(error);
  if (!error) Object.assign(screen, { data: value, loadedAt: Date.now() / 1000 });
  else if (screen.isAsking || error.type !== "Unavailable") Object.assign(screen, { data: undefined, loadedAt: null });
  Object.assign(screen, { error, isLoading: false, isAsking: false, wasTokenRefused: false });
}

function visit() {
  kept = changePlace();
  document.querySelector("dialog")?.close();
  if (!token.get()) return askForToken();
  const { name, query } = route();
  const known = pages.has(name) && hasPage(name) ? name : [...pages.keys()].find(hasPage);
  const page = pages.get(known);
  const identity = JSON.stringify([page.tab, page.subject?.(query)]);
  const isAnother = identity !== screen.identity;
  if (isAnother) Object.assign(screen, { page, identity, data: undefined, loadedAt: null });
  Object.assign(screen, { error: null, isAsking: true, notes: {} });
  redraw();
  for (const form of document.forms) form.reset(); // To the values that the address gives.
  if (isAnother) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh();
}

function askForToken() {
  abandonReads();
  latest = null;
  Object.assign(screen, { page: null, identity: null, data: undefined, isLoading: false, isAsking: false });
  redraw();
  main.querySelector("input").focus();
}

function tick() {
  if (!screen.page || document.hidden) return;
  painter.drawHeader(screen);
  if (screen.isLive && !screen.isLoading && Date.now() >= dueAt) refresh();
}
