// What stands around a page, or in its place: signing in, loading, and errors.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { hasPage, route } from "../core/route.js";
import { token } from "../core/token.js";
import { card, heading, problem } from "./basics.js";
import { field, form, input, submit } from "./forms.js";
import { hideTip } from "./heat-map.js";
import { mirrorNotice } from "./mirror.js";

const NEEDS_THE_FLEET = "The console needs an admin's token, or a reader's that has no project.";

export function frame({ page, identity, data, error, loadedAt, isLive, wasTokenRefused }) {
  if (data === undefined) hideTip();
  if (!page) return signIn(wasTokenRefused);
  const retry = error?.type === "Unavailable" && isLive && h("p.muted", "The console keeps trying.");
  if (data === undefined && error) {
    const advice = error.type === "Forbidden" && h("p.muted", NEEDS_THE_FLEET);
    return h("div.page", { key: "error" }, heading("This page cannot be shown"), problem(error), retry, advice);
  }
  if (data === undefined) return h("p.empty.working", { key: "loading" }, "Loading…");
  const outage = error && h("div.outage", problem(error, `Out of date: this is from ${moment(loadedAt)}`));
  return h("div.page", { key: identity }, outage, mirrorNotice(), page.view(data, route().query));
}

function signIn(wasTokenRefused) {
  const box = input("token", "", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const where = hasPage("fleet")
    ? [
        ["Use a token from ", h("code", "scheduler token create"), ", or the service's own. That one is in "],
        [h("code", "~/.local/state/constraint-scheduler/api-token"), ", unless the service logged another place."],
      ]
    : "The command said where the token is when it started.";
  const content = card(
    null,
    h("h1", "Sign in"),
    wasTokenRefused && problem({ message: "The scheduler refused that token." }),
    form((values) => token.set(values.token), {}, field("API token", box, "grow"), submit("Sign in")),
    h("p.muted", where),
  );
  return h("div.page.sign-in", { key: "sign-in" }, content);
}
