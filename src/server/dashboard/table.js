// Tables that sort. The reader's choices outlast a redraw, so they are kept here, by each table's name.

import { html, onPress } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {[value: number | string, shown: Child]} Cell What a cell is sorted by, and what it shows. */

const ROWS_AT_FIRST = 10;

/** @type {Map<string, {column: number, isReversed: boolean}>} */
const orders = new Map();
/** @type {Set<string>} */
const expanded = new Set();

/**
 * Numbers go from the largest, and text from A.
 * @param {number | string} a
 * @param {number | string} b
 */
const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? b - a : `${a}`.localeCompare(`${b}`));

/**
 * Rows stay in the order given until a heading is pressed.
 * @param {string} name
 * @param {string[]} heads
 * @param {Cell[][]} rows
 */
export function table(name, heads, rows) {
  const order = orders.get(name);
  const sign = order?.isReversed ? -1 : 1;
  const sorted = order ? rows.toSorted((a, b) => sign * compare(a[order.column]?.[0], b[order.column]?.[0])) : rows;
  const headings = heads.map((text, column) => {
    const isDescending = (typeof rows[0]?.[column][0] === "number") !== order?.isReversed;
    const direction = order?.column === column ? (isDescending ? "descending" : "ascending") : "none";
    const button = html("button", { name: "sort", value: JSON.stringify([name, column]) }, text);
    return html("th", { scope: "col", "aria-sort": direction }, button);
  });
  const shown = expanded.has(name) ? sorted : sorted.slice(0, ROWS_AT_FIRST);
  const body = shown.map((cells) => html("tr", {}, ...cells.map(([, cell]) => html("td", {}, cell))));
  return html(
    "div",
    {},
    html("div", { class: "table", tabindex: 0 }, html("table", {}, html("tr", {}, ...headings), ...body)),
    shown.length < rows.length &&
      html("button", { name: "expand", value: name, class: "more" }, `Show all ${rows.length}`),
  );
}

/**
 * @param {HTMLElement} root
 * @param {() => void} redraw
 */
export function listenToTables(root, redraw) {
  onPress(root, "sort", (value) => {
    const [name, column] = JSON.parse(value);
    const order = orders.get(name);
    orders.set(name, { column, isReversed: order !== undefined && order.column === column && !order.isReversed });
    redraw();
  });
  onPress(root, "expand", (name) => {
    expanded.add(name);
    redraw();
  });
}
