// Says what an action will do, and asks first. Nothing in the console changes anything by another way.

import { change } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { number } from "../core/format.js";
import { refresh } from "../core/screen.js";
import { button, problem } from "./basics.js";
import { checkbox, field, form, input } from "./forms.js";
import { toast } from "./toast.js";

/**
 * `calls(values)` gives the `[method, args]` to send, in order. Each also gets the reason that was typed.
 * `vouch` is a statement that must be ticked. `done` is the message afterwards, and `then` gets the last answer.
 */
export function confirmAction({ title, effects, fields, vouch, verb, isGrave, calls, done, then = refresh }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const requestId = `req-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  let [sent, isSending] = [0, false];

  async function carryOut({ reason, ...values }) {
    if (isSending) return;
    const all = calls(values);
    let answer;
    isSending = true;
    try {
      for (const [method, args] of all.slice(sent)) {
        draw(h("p.muted", { role: "status" }, all.length > 1 ? `Done: ${progress(sent, all)}…` : "Sending…"));
        answer = await change(method, { ...args, reason: reason || null }, requestId);
        sent += 1;
      }
    } catch (error) {
      isSending = false;
      if (dialog.open) draw(problem(error, failure(error, sent, all)));
      else toast(`${failure(error, sent, all)}: ${error.message}`);
      return;
    }
    dialog.close();
    toast(done);
    then(answer);
  }

  function draw(status) {
    const body = [
      h("h2", { id: "question" }, title),
      h("div.effects", { id: "effects" }, effects.filter(Boolean).map((effect) => h("p", effect))),
      fields,
      field("Reason, for the history", input("reason", "", { placeholder: "Optional" })),
      vouch && checkbox(vouch, "vouch", false, { required: true }),
      status,
      h(
        "div.actions",
        button("Go back", () => dialog.close(), { disabled: isSending }),
        h("button", { class: isGrave ? "grave" : "primary", "aria-disabled": String(isSending) }, verb),
      ),
    ];
    render(dialog, form(carryOut, {}, body));
  }

  dialog.setAttribute("aria-labelledby", "question");
  dialog.setAttribute("aria-describedby", "effects");
  dialog.addEventListener("cancel", (event) => isSending && event.preventDefault());
  // An Enter that is still held down from the button that opened it must not agree.
  dialog.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  dialog.addEventListener("close", () => dialog.remove());
  draw(null);
  dialog.showModal();
}

const progress = (sent, all) => `${number(sent)} of ${number(all.length)}`;

function failure(error, sent, all) {
  if (sent > 0) return `It stopped after ${progress(sent, all)} changes`;
  return error.type === "Unavailable" ? "It is not known whether this was done" : "Nothing was changed";
}
