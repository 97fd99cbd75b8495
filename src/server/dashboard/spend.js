// Where a report's money went.

import { aside, card, html } from "./dom.js";
import { counted, marked, money, percent, whole } from "./format.js";
import { bar } from "./links.js";
import { table } from "./table.js";

/** @typedef {import("./links.js").Fields} Fields */
/** @typedef {import("./links.js").Links} Links */
/** @typedef {import("./table.js").Cell} Cell */

/**
 * @param {Fields} report
 * @param {Links} link
 */
export function waste({ waste: kinds, total }, link) {
  const articles = kinds.map((/** @type {Fields} */ kind) => {
    const before = kind.previous_dollars === null ? "" : ` Before: ${money(kind.previous_dollars)}.`;
    const sessions = kind.sessions.map((/** @type {Fields} */ one) =>
      html("li", {}, `${money(one.dollars)} `, link.session(one)),
    );
    return html(
      "article",
      {},
      html("h3", {}, `${money(kind.dollars)} (${percent(kind.dollars / total.dollars)}): ${kind.what}`),
      html("progress", { class: "tone-warn", value: kind.dollars, max: total.dollars, "aria-hidden": "true" }),
      html("p", {}, kind.advice),
      aside(`${kind.method} In ${counted(kind.session_count, "session")}.${before}`),
      html("details", {}, html("summary", {}, "Sessions that spent most on this"), html("ul", {}, ...sessions)),
    );
  });
  const caveat = aside("This is what was spent, not what could be saved. The kinds overlap, so do not add them up.");
  return kinds.length > 0 && card("Where the money went", caveat, ...articles);
}

/**
 * @param {Fields[]} sessions
 * @param {Links} link
 */
export function costliest(sessions, link) {
  /** @type {Cell[][]} */
  const rows = sessions.map((one) => [
    [one.session, link.session(one)],
    [one.dollars, bar(one.dollars, sessions[0].dollars, marked(one.dollars, one.estimated, false))],
    [one.calls, whole(one.calls)],
    [one.date ?? "", one.date?.slice(0, 10)],
    [one.model ?? "", one.model],
    [one.repo, one.repo],
  ]);
  const heads = ["session", "dollars", "calls", "date", "model", "repo"];
  return rows.length > 0 && card("Costliest sessions", table("costliest", heads, rows));
}

/**
 * @param {Fields[]} failures
 * @param {Links} link
 */
export function recurring(failures, link) {
  /** @type {Cell[][]} */
  const rows = failures.map((row) => {
    const own = { failure: row.program ? `${row.kind}:${row.program}` : row.kind };
    return [
      [row.what, html("div", {}, row.what, aside(`For AGENTS.md: ${row.advice}`))],
      [row.sessions, bar(row.sessions, failures[0].sessions, link.sessions(own, whole(row.sessions)))],
      [row.count, link.sessions(own, whole(row.count))],
      [row.dollars, row.dollars > 0 ? money(row.dollars) : "–"],
    ];
  });
  const heads = ["failure", "sessions", "times", "dollars"];
  const method = aside("The dollars are those of the responses whose calls failed so.");
  return rows.length > 0 && card("Failures that keep coming back", table("recurring", heads, rows), method);
}
