// The address after the `#`: a page's name, and a query that holds its filters, order and questions.

import { queryOf } from "./api.js";

export function route() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)(.*)/s);
  return { name, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const address = (page, query = {}) => `#/${page}?${queryOf(query)}`.replace(/\?$/, "");

/** Beside nova-scheduler's stand-in, only some pages are served. */
export const hasPage = (name) => document.body.dataset.pages?.split(" ").includes(name) ?? true;

/** Show a page, afresh even if it is the present one. */
export function go(page, query) {
  const target = new URL(address(page, query), location.href);
  if (target.href === location.href) dispatchEvent(new Event("hashchange"));
  else location.assign(target);
}

/** Change a part of the query, without a step for the Back button. */
export function amend(changes) {
  const { name, query } = route();
  history.replaceState(history.state, "", address(name, { ...query, ...changes }));
}
