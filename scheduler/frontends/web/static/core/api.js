// Calls to the HTTP API. Every path is relative, so that a proxy may serve the console under any path.

import { token } from "./token.js";

const PROBE_AFTER_MS = 1500;
const PROBE_TIMEOUT_MS = 5000;
const PAGE = 10000;
const SILENCE = "The scheduler does not answer. Check that it and its database are running.";

/** On the mirror of an OpenStack cloud, its age as of the latest answer. */
export let mirror = null;

let reads = new AbortController();
let probe = null;

class ApiError extends Error {
  constructor(type, message) {
    super(message);
    this.type = type;
  }
}

export const invalid = (message) => new ApiError("InvalidRequest", message);

/** A query string without the values that are empty. */
export function queryOf(values) {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
}

export const get = (name, query = {}) => send(`v1/${name}?${queryOf(query)}`, { signal: reads.signal });

/** A method that changes nothing. Group names belong to a project, so a question about them is asked as that. */
export function call(method, args, project) {
  const headers = project ? { "X-Project-Id": encodeURIComponent(project), "X-Roles": "admin" } : {};
  return send(`v1/${method}`, { method: "POST", body: JSON.stringify(args), headers, signal: reads.signal });
}

/** A method that changes something. Sent again under the same `requestId`, it starts no second run. */
export function change(method, args, requestId) {
  return send(`v1/${method}`, { method: "POST", body: JSON.stringify(args), headers: { "X-Request-Id": requestId } });
}

/** Every page of `list_SUBJECT`. */
export async function listing(subject, filters = {}) {
  let rows = [];
  for (let marker = 0; marker !== null; ) {
    const page = await call(`list_${subject}`, { ...filters, marker, limit: PAGE });
    rows = rows.concat(page[subject]);
    marker = page.next;
  }
  return rows;
}

/** Give up the reads of a page that the reader has left, as a browser has only a few connections. */
export function abandonReads() {
  reads.abort();
  reads = new AbortController();
}

/** A question's answer, or what is wrong with the question, so that its form stays on the page. */
export async function answerOrError(ask) {
  try {
    return { answer: await ask() };
  } catch (error) {
    if (!(error instanceof ApiError) || ["Unauthorized", "Unavailable"].includes(error.type)) throw error;
    return { error };
  }
}

async function send(path, options) {
  const silence = new AbortController();
  const stopWatching = watch(silence);
  try {
    const answer = await exchange(path, options, [silence.signal, options.signal].filter(Boolean));
    mirror = answer?.mirror ?? mirror;
    return answer;
  } catch (error) {
    throw silence.signal.reason ?? error;
  } finally {
    stopWatching();
  }
}

async function exchange(path, options, signals) {
  const headers = { Authorization: `Bearer ${token.get()}`, ...options.headers };
  let response, answer;
  try {
    response = await fetch(path, { ...options, headers, cache: "no-store", signal: AbortSignal.any(signals) });
    answer = await response.json();
  } catch {
    throw new ApiError("Unavailable", SILENCE);
  }
  if (!response.ok) throw new ApiError(answer?.error?.type ?? "Unavailable", answer?.error?.message ?? SILENCE);
  return answer;
}

/** A plan may rightly take minutes. So a slow call has no time limit, but ends when a quick one fails meanwhile. */
function watch(silence) {
  let timer = setTimeout(async function check() {
    probe ??= findOutage().finally(() => (probe = null));
    const outage = await probe;
    if (outage) silence.abort(outage);
    else if (timer) timer = setTimeout(check, PROBE_AFTER_MS);
  }, PROBE_AFTER_MS);
  return () => {
    clearTimeout(timer);
    timer = null;
  };
}

async function findOutage() {
  try {
    await exchange("v1/status", {}, [AbortSignal.timeout(PROBE_TIMEOUT_MS)]);
  } catch (error) {
    if (error.type === "Unavailable") return error;
  }
  return null;
}
