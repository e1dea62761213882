// Copying commands and tables.

import { h } from "../core/dom.js";
import { button } from "./basics.js";
import { toast } from "./toast.js";

export async function copy(text, what) {
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  toast(isCopied || copyByEvent(text) ? `Copied ${what}.` : "The browser does not allow copying.");
}

/** A page that comes over plain HTTP from another machine has no `navigator.clipboard`. */
function copyByEvent(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}

export const commandBox = (text) =>
  h("div.command", h("pre", { tabindex: 0 }, text), button("Copy", () => copy(text, "the command")));

/** Rows of cells, as a spreadsheet pastes them. Text that it would run as a formula gets a leading apostrophe. */
export function tabSeparated(rows) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = value.replace(/[\t\r\n]/g, " ").replace(/^\s*[=+\-@]/, "'$&");
    return text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return rows.map((cells) => cells.map(cell).join("\t")).join("\n");
}
