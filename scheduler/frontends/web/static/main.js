// Shows the page that the address names. A page is an async function from its query to elements.

import { mirror, token } from "./api.js";
import { capacityPage } from "./capacity.js";
import { decisionPage, decisionsPage } from "./decisions.js";
import { card, field, form, h, hasPage, heading, input, problem } from "./dom.js";
import { drainPage } from "./drain.js";
import { fitPage } from "./fit.js";
import { fleetPage } from "./fleet.js";
import { hostPage } from "./host.js";
import { mirrorNotice } from "./mirror.js";

const PAGES = new Map([
  ["fleet", fleetPage],
  ["host", hostPage],
  ["decisions", decisionsPage],
  ["decision", decisionPage],
  ["fit", fitPage],
  ["capacity", capacityPage],
  ["drain", drainPage],
]);
const PARENTS = { host: "fleet", decision: "decisions" };

const find = (selector) => document.querySelector(selector);
const main = find("main");
let latest = 0;

async function show() {
  const turn = ++latest;
  if (!token.get()) return askForToken();
  const [, asked, query] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const name = PAGES.has(asked) && hasPage(asked) ? asked : [...PAGES.keys()].find(hasPage);
  main.ariaBusy = "true";
  let content, failure;
  try {
    content = await PAGES.get(name)(Object.fromEntries(new URLSearchParams(query)));
  } catch (error) {
    failure = error;
  }
  if (turn !== latest) return; // The reader has moved on.
  if (failure?.type === "Unauthorized") return askForToken("The scheduler refused that token.");
  if (failure && !failure.type) console.error(failure);
  for (const anchor of find("nav").children) {
    anchor.ariaCurrent = anchor.hash === `#/${PARENTS[name] ?? name}` ? "page" : null;
  }
  find("#as-of").textContent = failure ? "" : `As of ${new Date().toLocaleTimeString()}`;
  put(name, failure ? [heading("This page cannot be shown"), problem(failure)] : [mirror && mirrorNotice(mirror), content]);
}

function put(name, content) {
  const samePage = main.dataset.page === name;
  const focused = main.contains(document.activeElement) && document.activeElement;
  main.replaceChildren(h("div.page", content));
  main.dataset.page = name;
  main.ariaBusy = "false";
  find("nav").hidden = find("#session").hidden = name === "sign-in";
  document.title = `${find("h1").textContent} · Scheduler`;
  if (!samePage) scrollTo(0, 0);
  if (focused || !samePage) {
    const successor = samePage && focused.name && main.querySelector(`[name="${focused.name}"]`);
    (successor || main.querySelector("[type=password]") || main).focus({ preventScroll: true });
  }
}

function askForToken(complaint) {
  token.forget();
  const signIn = (values) => {
    token.set(values.token.trim());
    show();
  };
  const box = input("token", "", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const where = !hasPage("fleet") ? h("p.muted", "The command said where the token is when it started.") : h(
    "p.muted",
    ["Unless ", h("code", "[api] token"), " sets it, the token is in "],
    [h("code", "~/.local/state/constraint-scheduler/api-token"), ". The service logs the place when it starts."],
  );
  const entry = form(signIn, field("API token", box), h("button.primary", "Sign in"));
  put("sign-in", card(null, h("h1", "Sign in"), complaint && problem({ message: complaint }), entry, where));
}

for (const anchor of [...find("nav").children]) if (!hasPage(anchor.hash.slice(2))) anchor.remove();
find("#refresh").addEventListener("click", show);
find("#sign-out").addEventListener("click", () => {
  token.forget();
  show();
});
addEventListener("hashchange", show);
show();
