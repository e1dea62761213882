// Calls to the HTTP API. The token lasts as long as the tab, and is never a cookie, so no other site can use it.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** On the mirror of an OpenStack cloud, its age as of the latest answer. */
export let mirror = null;

export class ApiError extends Error {
  constructor(type, message) {
    super(message);
    this.type = type;
  }
}

async function send(path, options = {}) {
  const headers = { Authorization: `Bearer ${token.get()}`, ...options.headers };
  let response, answer;
  try {
    response = await fetch(path, { ...options, headers });
    answer = await response.json();
  } catch {
    throw new ApiError("Unavailable", "The scheduler does not answer. Is it running?");
  }
  if (!response.ok) throw new ApiError(answer.error.type, answer.error.message);
  mirror = answer?.mirror ?? mirror;
  return answer;
}

/** A query string without the values that are empty. */
export function queryOf(values) {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
}

export const get = (name, query = {}) => send(`v1/${name}?${queryOf(query)}`);

/** Group names belong to a project, so a question about groups must be asked as that project. */
export function call(method, args, project) {
  const headers = project ? { "X-Project-Id": encodeURIComponent(project), "X-Roles": "admin" } : {};
  return send(`v1/${method}`, { method: "POST", body: JSON.stringify(args), headers });
}

export async function everyHost(topic) {
  let hosts = [];
  for (let marker = 0; marker !== null; ) {
    const page = await get("hosts", { topic, marker, limit: 10000 });
    hosts = hosts.concat(page.hosts);
    marker = page.next;
  }
  return hosts;
}
