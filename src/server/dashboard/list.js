// The list of sessions, trouble first. The server sorts and filters, so the page holds only what is on show.

import { keepParameters, rememberList, sessionAddress } from "./address.js";
import { request } from "./api.js";
import { aside, fill, html, onPress } from "./dom.js";
import { choices, chosenFilters, ORDERS, onRemove, STATUSES, shownByControls, unknownParameters } from "./filters.js";
import { counted } from "./format.js";
import { showRows } from "./rows.js";
import { welcome } from "./welcome.js";

const PAGE_SIZE = 50;
const USUAL_ORDER = "trouble";

/**
 * `/` goes to the search, the arrows go through the rows, and Enter in the search opens the first.
 * @param {HTMLInputElement} search
 * @param {HTMLElement} list
 * @param {() => Promise<void>} caughtUp Settles once the rows are those for what has been typed.
 * @returns {(event: KeyboardEvent) => Promise<void>}
 */
const keys = (search, list, caughtUp) => async (event) => {
  const { key, target } = event;
  const isTyping = target === search;
  const isOurs = key === "ArrowDown" || key === "ArrowUp" || key === (isTyping ? "Enter" : "/");
  if (!isOurs || event.isComposing || target instanceof HTMLSelectElement) return;
  event.preventDefault();
  if (key === "/") return search.select();
  if (isTyping) await caughtUp();
  const rows = [...list.querySelectorAll("a")];
  const place = rows.findIndex((row) => row.matches(":focus"));
  if (key === "Enter") rows[Math.max(place, 0)]?.click();
  else if (key === "ArrowDown") rows[place + 1]?.focus();
  else (rows[place - 1] ?? search).focus();
};

/**
 * @param {URLSearchParams} parameters Those of `GET /sessions`, with the `cursor` of each page up to this one.
 * @param {import("./app.js").Refresh} refresh
 * @returns {import("./app.js").Page}
 */
export function listPage(parameters, refresh) {
  const search = html("input", {
    type: "search",
    placeholder: "Folder, id, user or label",
    title: "Press / to search",
    "aria-label": "Filter sessions",
    value: parameters.get("q") ?? "",
  });
  const orders = Object.entries(ORDERS).map(([value, name]) => html("option", { value }, name));
  const sort = html("select", { "aria-label": "Order" }, ...orders);
  const [chips, linked] = [
    html("div", { class: "chips", role: "group", "aria-label": "Show" }),
    html("div", { class: "chips linked" }),
  ];
  const tools = html("div", { class: "tools", hidden: "" }, chips, search, sort, linked);
  const list = html("nav", { class: "card rows", "aria-label": "Sessions", hidden: "" });
  const [remarks, below] = [html("div", { class: "remarks" }), html("div")];
  const root = html(
    "div",
    { class: "column" },
    html("h1", { class: "unseen" }, "Sessions"),
    tools,
    remarks,
    list,
    below,
  );
  let caughtUp = Promise.resolve();

  /** @param {string[]} cursors */
  function turnTo(cursors) {
    parameters.delete("cursor");
    for (const cursor of cursors) parameters.append("cursor", cursor);
    keepParameters(parameters);
    rememberList();
    caughtUp = refresh();
    return caughtUp;
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  function choose(name, value) {
    parameters.set(name, value);
    turnTo([]);
  }

  sort.value = parameters.get("sort") ?? USUAL_ORDER;
  sort.onchange = () => choose("sort", sort.value === USUAL_ORDER ? "" : sort.value);
  search.oninput = () => choose("q", search.value.trim());
  onPress(root, "status", (status) => choose("status", status));
  onPress(root, "switch", (name) => choose(name, parameters.get(name) === "true" ? "" : "true"));
  // A row is one link, and a link may not hold another.
  list.addEventListener("click", (event) => {
    const tag = event.target instanceof HTMLElement ? event.target : null;
    const [name, value] = [tag?.dataset.filter, tag?.textContent ?? ""];
    if (!name) return;
    event.preventDefault();
    if (name !== "label") parameters.delete(name);
    if (!parameters.has(name, value)) parameters.append(name, value);
    turnTo([]);
  });
  onRemove(root, parameters, () => turnTo([]));
  onPress(root, "page", (cursors) => turnTo(JSON.parse(cursors)).then(() => scrollTo(0, 0)));
  rememberList();

  async function load() {
    const [query, cursors] = [new URLSearchParams(parameters), parameters.getAll("cursor")];
    const order = parameters.get("sort") || USUAL_ORDER;
    const isFiltered = [...query].some(([name, value]) => value && name !== "sort");
    for (const [name, value] of Object.entries({ sort: order, cursor: cursors.at(-1) ?? "", limit: `${PAGE_SIZE}` }))
      query.set(name, value);
    /** @type {import("./api.js").SessionList} */
    const { sessions, next, counts, unknown_parameters: unknown = [] } = await request(`sessions?${query}`);
    const count = (/** @type {string | null} */ statuses) =>
      (statuses ? statuses.split(",") : STATUSES).reduce((sum, status) => sum + (counts[status] ?? 0), 0);
    return () => {
      const isEmpty = count("") === 0 && !isFiltered && search !== document.activeElement;
      tools.hidden = isEmpty;
      fill(chips, ...choices(parameters, count));
      fill(linked, ...chosenFilters(parameters, [...shownByControls(parameters), ...unknown]));
      fill(remarks, unknownParameters(unknown), scopeOfCounts(parameters, count(query.get("status"))));
      showRows(list, sessions, order);
      fill(
        below,
        isEmpty ? welcome() : sessions.length === 0 && html("p", { class: "card none faint" }, "No session matches."),
        pager(cursors, next, count(query.get("status"))),
      );
      const troubled = count("degraded,stalled");
      return troubled ? `(${troubled}) de-monitor` : "de-monitor";
    };
  }

  /** @param {string} id */
  const returnTo = (id) => [...list.querySelectorAll("a")].find((row) => row.hash === sessionAddress(id))?.focus();

  return { root, load, returnTo, onKey: keys(search, list, () => caughtUp) };
}

/**
 * A figure of a report counts what happened in its period, and a row counts all of its session.
 * @param {URLSearchParams} parameters
 * @param {number} total
 */
function scopeOfCounts(parameters, total) {
  const names = ["ran_since", "ran_until", "week", "day", "signal", "outcome", "failure", "broke"];
  const text = "A row counts all of its session's STOPs and dollars, whatever their day, signal or outcome.";
  return total > 0 && names.some((name) => parameters.get(name)) && aside(`${counted(total, "session")}. ${text}`);
}

/**
 * @param {string[]} cursors
 * @param {string | null} next
 * @param {number} total
 */
function pager(cursors, next, total) {
  /**
   * @param {string} text
   * @param {string[] | false} to
   */
  const button = (text, to) =>
    html("button", to ? { name: "page", value: JSON.stringify(to) } : { disabled: "" }, text);
  const page = cursors.length + 1;
  if (!next && page === 1) return null;
  return html(
    "div",
    { class: "pager" },
    button("Previous", page > 1 && cursors.slice(0, -1)),
    html("span", { class: "faint" }, `Page ${page} of ${Math.max(page, Math.ceil(total / PAGE_SIZE))}`),
    button("Next", next !== null && [...cursors, next]),
  );
}
