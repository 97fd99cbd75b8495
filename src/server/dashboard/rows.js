// The rows of the list.

import { sessionAddress } from "./address.js";
import { fill, html } from "./dom.js";
import { counted } from "./format.js";
import { sparkline } from "./health.js";
import { ago, badges, cause, cost, isFinished, score, THRESHOLD, tags, tone } from "./words.js";

/** @typedef {import("./api.js").Session} Session */

/**
 * The number that a row is placed by.
 * @param {Session} session
 * @param {string} sort
 */
function health(session, sort) {
  const isLowest = sort === "min_health" || (sort === "trouble" && isFinished(session) && tone(session) === "bad");
  if (!isLowest) return html("span", { class: "score" }, score(session.health));
  const colour = session.min_health < THRESHOLD && tone(session) !== "faint" ? " tone-bad" : "";
  return html("span", { class: `score${colour}` }, score(session.min_health), html("small", {}, "lowest"));
}

/**
 * @param {Session} session
 * @param {string} sort
 */
function cells(session, sort) {
  const { text, pressing } = cause(session);
  const folder = session.cwd?.split(/[\\/]/).findLast(Boolean);
  const name = html("strong", { title: session.cwd ?? "" }, folder ?? session.session);
  const marks = tags(session, ["user", "host"]).map(([filter, value]) =>
    html("span", { class: "tag", "data-filter": filter, title: `Show only ${value}` }, value),
  );
  const stops = session.stops > 0 && html("b", {}, `${counted(session.stops, "STOP")} · `);
  return [
    health(session, sort),
    sparkline(session.trend, { threshold: true, tone: tone(session) }),
    html(
      "span",
      { class: "who" },
      html("span", { class: "name" }, name, ...badges(session)),
      html("span", { class: "where" }, folder && html("code", {}, session.session), ...marks),
    ),
    html("span", { class: pressing ? "cause" : "cause faint", title: text }, text),
    html(
      "span",
      { class: "figures" },
      html("span", {}, stops, counted(session.steps, "step")),
      html("span", {}, [session.dollars > 0 && cost(session), ago(session.last_active)].filter(Boolean).join(" · ")),
    ),
  ];
}

/**
 * Each session keeps its element wherever it moves, so that focus stays with it.
 * @param {HTMLElement} list
 * @param {Session[]} sessions
 * @param {string} sort
 */
export function showRows(list, sessions, sort) {
  const focused = document.activeElement;
  const known = new Map([...list.children].map((row) => [row.getAttribute("href"), row]));
  sessions.forEach((session, index) => {
    const href = sessionAddress(session.session);
    const row = known.get(href) ?? html("a", { href });
    row.className = `row ${session.status} tone-${tone(session)}`;
    fill(row, ...cells(session, sort));
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
  while (list.children.length > sessions.length) list.lastChild?.remove();
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  list.hidden = sessions.length === 0;
}
