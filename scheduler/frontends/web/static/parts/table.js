// Tables that sort and page. The order and the page are kept in the address, under the table's name.

import { h } from "../core/dom.js";
import { naturally, number } from "../core/format.js";
import { route } from "../core/route.js";
import { adjust } from "../core/screen.js";
import { button } from "./basics.js";

const PAGE_ROWS = 50;
// By style, in plain columns. Their sum decides how narrow a table can be before its rows stack.
const WIDTHS = { choice: 0.5, number: 0.8, name: 1.25, broad: 1.25, load: 1.8, prose: 2 };

/**
 * A column has a `title` and a `cell(row)`, and may have a `style`, a `head` to show in place of the title, and an
 * `order(row)` to sort by. Columns that are false are left out.
 * `sort` is the first order: a title, after a minus for largest first. `tools(rows)` gets every row, in order.
 */
export function table(name, allColumns, rows, { sort: firstSort, keyOf, tools, pageRows = PAGE_ROWS } = {}) {
  const columns = allColumns.filter(Boolean);
  const { query } = route();
  const asked = query[`${name}-sort`];
  const sort = columnFor(columns, asked) ? asked : firstSort;
  const ordered = sorted(rows, columnFor(columns, sort), sort?.startsWith("-"));
  const pages = Math.max(1, Math.ceil(rows.length / pageRows));
  const page = Math.min(Math.max(parseInt(query[`${name}-page`]) || 1, 1), pages);
  const shown = ordered.slice((page - 1) * pageRows, page * pageRows);
  const cell = (row, { title, cell: content, style }) => h("td", { class: style, "data-title": title }, [content(row)]);
  const line = (row) => h("tr", { key: keyOf?.(row) }, columns.map((column) => cell(row, column)));
  const head = h("tr", columns.map((column) => headCell(name, column, sort, rows[0])));
  const first = (page - 1) * pageRows + 1;
  const range = `${number(first)}–${number(first + shown.length - 1)} of ${number(rows.length)}`;
  return h(
    "div.table",
    { "--columns": columns.reduce((sum, { style }) => sum + (WIDTHS[style] ?? 1), 0) },
    tools && h("div.tools", tools(ordered)),
    h("div.scroll", h("table", { "aria-label": name }, h("thead", head), h("tbody", shown.map(line)))),
    pages > 1 && pager(name, page, pages, range),
  );
}

const columnFor = (columns, sort) => columns.find(({ title, order }) => order && [title, `-${title}`].includes(sort));

/** Rows that have no value come last, either way. */
function sorted(rows, column, isDescending) {
  if (!column) return rows;
  const compare = ([a], [b]) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "number" ? a - b : naturally(a, b)) * (isDescending ? -1 : 1);
  };
  return rows.map((row) => [column.order(row), row]).sort(compare).map(([, row]) => row);
}

function headCell(name, { title, head, style, order }, sort, example) {
  if (!order) return h("th", { scope: "col", class: style }, head ?? title);
  const direction = sort === title ? "ascending" : sort === `-${title}` && "descending";
  const descends = direction ? direction === "ascending" : typeof (example && order(example)) !== "string";
  const resort = () => adjust({ [`${name}-sort`]: descends ? `-${title}` : title, [`${name}-page`]: null });
  return h("th.sortable", { scope: "col", class: style, "aria-sort": direction }, button(title, resort));
}

/** A button that is of no use stays focusable, so that the keyboard's place is not lost on the last page. */
function pager(name, page, pages, range) {
  const step = (text, to) => {
    const exists = to >= 1 && to <= pages;
    const turn = ({ target }) => {
      if (!exists) return;
      adjust({ [`${name}-page`]: to });
      target.scrollIntoView({ block: "nearest" });
    };
    return button(text, turn, { "aria-disabled": String(!exists) });
  };
  return h("div.pager", h("span.muted", range), step("Previous", page - 1), step("Next", page + 1));
}
