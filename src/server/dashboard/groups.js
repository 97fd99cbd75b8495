// A report's groups, each against its own previous period.

import { aside, card, html } from "./dom.js";
import { counted, money, span, whole } from "./format.js";
import { bar, costIn, filtersOf } from "./links.js";
import { table } from "./table.js";

/** @typedef {import("./links.js").Fields} Fields */
/** @typedef {import("./links.js").Links} Links */
/** @typedef {import("./table.js").Cell} Cell */

const CHANGES_SHOWN = 6;
/** A change in dollars is news if it is half of what the group spent before, and this share of all that is spent. */
const TELLING_SHARE = 0.1;

/**
 * How many more of its sessions went badly than would have at its previous rate.
 * @param {Fields} group
 */
const excess = ({ sessions, bad_sessions: bad, previous }) =>
  previous?.sessions ? bad - (sessions * previous.bad_sessions) / previous.sessions : 0;

/** @param {Fields} totals */
const badShare = ({ bad_sessions: bad, sessions }) => `${whole(bad)} of ${whole(sessions)}`;

/**
 * @param {Fields} report
 * @param {Links} link
 */
export function changes({ by, groups: rows, previous, total }, link) {
  if (!previous?.sessions || !rows[0]?.previous) return null;
  const found = rows.flatMap((/** @type {Fields} */ group) => {
    const before = group.previous;
    const [bad, dead, dollars] = [excess(group), group.dead_turns - before.dead_turns, group.dollars - before.dollars];
    const isCostly = Math.abs(dollars) >= Math.max(before.dollars / 2, TELLING_SHARE * total.dollars, 0.01);
    const all = [
      Math.abs(bad) >= 1 && [2, bad, `${badShare(group)} sessions went badly, against ${badShare(before)} before`],
      Math.abs(dead) >= 3 && [
        1,
        dead,
        `${counted(group.dead_turns, "turn")} died, against ${before.dead_turns} before`,
      ],
      isCostly && [0, dollars, `${costIn(group)} spent, against ${money(before.dollars)} before`],
    ];
    return all.filter((one) => one !== false).map(([rank, size, text]) => ({ key: group.key, rank, size, text }));
  });
  /** @type {(a: Fields, b: Fields) => number} */
  const worseFirst = (a, b) =>
    Math.sign(b.size) - Math.sign(a.size) || b.rank - a.rank || Math.abs(b.size) - Math.abs(a.size);
  const lines = found.sort(worseFirst).map((/** @type {Fields} */ { key, size, text }) => {
    const arrow = html("b", { class: size > 0 ? "bad" : "good" }, size > 0 ? "Up: " : "Down: ");
    return html("li", {}, arrow, link.group(filtersOf(by, key), key), `: ${text}.`);
  });
  const list = html("ul", { class: "changes" }, ...lines.slice(0, CHANGES_SHOWN));
  return card("What changed", lines.length > 0 ? list : aside(`No ${by} has changed much since the period before.`));
}

/**
 * Those that got worse come first, then the costliest. Days and weeks go from the latest.
 * @param {string} by
 * @param {Fields[]} rows
 * @param {number} leftOut
 * @param {Links} link
 */
export function groups(by, rows, leftOut, link) {
  if (rows.length === 0) return null;
  const [most, hasPrevious] = [Math.max(...rows.map((group) => group.dollars)), Boolean(rows[0].previous)];
  const worsening = (/** @type {Fields} */ group) => Math.max(Math.trunc(excess(group)), 0);
  const isOfTime = by === "day" || by === "week";
  const ordered = isOfTime
    ? rows.toReversed()
    : rows.toSorted((a, b) => worsening(b) - worsening(a) || b.dollars - a.dollars);
  const cells = ordered.map((group) => {
    const [own, before] = [filtersOf(by, group.key), group.previous];
    /** @type {(count: number, filter: string, figure: string) => Cell} */
    const some = (count, filter, figure) => [count, count ? link.sessions({ ...own, [filter]: "true" }, figure) : "–"];
    const trouble = `${span(group.trouble_seconds)}, ${costIn(group, "trouble_dollars")}`;
    return /** @type {Cell[]} */ (
      [
        [group.key, link.group(own, group.key)],
        [group.sessions, link.sessions(own, whole(group.sessions))],
        some(group.bad_sessions, "bad", badShare(group)),
        hasPrevious && [before.bad_sessions, before.sessions ? badShare(before) : "new"],
        some(group.stops, "stopped", whole(group.stops)),
        some(group.stops && group.trouble_seconds, "stopped", trouble),
        some(group.dead_turns, "died", whole(group.dead_turns)),
        [group.dollars, bar(group.dollars, most, link.sessions(own, costIn(group)))],
        hasPrevious && [before.dollars, before.sessions ? costIn(before) : "–"],
      ].filter(Boolean)
    );
  });
  const before = hasPrevious ? ["before"] : [];
  const heads = [by, "sessions", "went badly", ...before, "STOPs", "in trouble", "dead turns", "dollars", ...before];
  return card(
    `By ${by}`,
    table(by, heads, cells),
    !isOfTime && aside("A session went badly if it had a STOP that nobody has marked as wrong."),
    leftOut > 0 && aside(`${whole(leftOut)} more are in the totals only.`),
  );
}
