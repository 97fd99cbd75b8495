// A report's figures, for the page of trends and for `report --html`.

import { aside, card, html } from "./dom.js";
import { counted, legend, money, percent, trouble, whole } from "./format.js";
import { changes, groups } from "./groups.js";
import { costIn } from "./links.js";
import { costliest, recurring, waste } from "./spend.js";
import { table } from "./table.js";
import { weekly } from "./weekly.js";

/** @typedef {import("./links.js").Fields} Fields */
/** @typedef {import("./links.js").Links} Links */
/** @typedef {import("./table.js").Cell} Cell */
/** @typedef {import("./dom.js").Child} Child */

const STOPPED = { stopped: "true" };

/**
 * The period and the filters that a report covers.
 * @param {Fields} report
 */
export function scope({ since, until, first, last, filters }) {
  const [from, to] = [since ?? first, until ?? (since ? null : last)].map((time) => time?.slice(0, 10));
  const period = [from && `${to ? "From" : "Since"} ${from}`, to && `${until ? "until" : "to"} ${to}`].filter(Boolean);
  return `${period.join(" ") || "At any time"}, in UTC.${filters.length > 0 ? ` Only ${filters.join(" and ")}.` : ""}`;
}

/**
 * @param {Fields} report
 * @param {Links} link
 */
function totals(report, link) {
  const { total, previous } = report;
  /** @type {(value: Child, label: string, before: (totals: Fields) => string) => Child} */
  const figure = (value, label, before) =>
    html(
      "div",
      {},
      html("dd", {}, value),
      html("dt", {}, label),
      previous && html("dt", {}, `before: ${before(previous)}`),
    );
  return html(
    "section",
    { class: "card panel" },
    html(
      "dl",
      { class: "totals" },
      figure(link.sessions({}, costIn(total)), "at list prices", costIn),
      figure(link.sessions({}, counted(total.sessions, "session")), `with ${counted(total.calls, "call")}`, (own) =>
        whole(own.sessions),
      ),
      figure(
        link.sessions(STOPPED, counted(total.stops, "STOP")),
        `in ${counted(total.stopped_sessions, "session")}`,
        (own) => whole(own.stops),
      ),
      figure(link.sessions({ died: "true" }, counted(total.dead_turns, "dead turn")), "ended by an error", (own) =>
        whole(own.dead_turns),
      ),
    ),
    total.stopped_sessions * 20 <= total.sessions && aside("Few STOPs or none is usual: most sessions never have one."),
    legend(report) !== "" && aside(legend(report)),
  );
}

/** @param {Fields[]} all */
function charts(all) {
  const weeks = all.filter((week) => Date.parse(week.key));
  const every = (/** @type {string} */ field) => ({ label: "all", field, tone: "calm" });
  const part = (/** @type {string} */ label, /** @type {string} */ field) => ({ label, field, tone: "bad" });
  if (weeks.length < 2) return null;
  const isEstimate = weeks.some((week) => week.estimated_sessions > 0);
  return html(
    "div",
    { class: "columns" },
    weeks.some((week) => week.dollars > 0) &&
      weekly(
        `Dollars by week${isEstimate ? ", partly estimated" : ""}`,
        weeks,
        "money",
        every("dollars"),
        part("in trouble", "trouble_dollars"),
      ),
    weekly("Sessions by week", weeks, "whole", every("sessions"), part("with a STOP", "stopped_sessions")),
    weekly("STOPs by week", weeks, "whole", part("STOPs", "stops")),
    weekly("Time in trouble by week", weeks, "span", part("in trouble", "trouble_seconds")),
  );
}

/**
 * @param {Fields[]} sessions
 * @param {Links} link
 */
function worst(sessions, link) {
  const articles = sessions.map((session) => {
    const cost = trouble(session);
    const facts = [session.date?.slice(0, 10), session.host, session.model, cost && `${cost} in trouble`];
    return html(
      "article",
      {},
      html("h3", {}, session.repo === "unknown" ? session.session : session.repo),
      aside([...facts, counted(session.stops, "STOP")].filter(Boolean).join(" · ")),
      session.text && html("blockquote", {}, html("b", {}, `For the agent, at call ${session.call}: `), session.text),
      link.session(session),
    );
  });
  const [first, rest] = [articles.slice(0, 5), articles.slice(5)];
  return sessions.length > 0 && card("Worst sessions", ...first, rest.length > 0 && more(rest.length, ...rest));
}

/**
 * @param {number} count
 * @param {Child[]} children
 */
const more = (count, ...children) => html("details", {}, html("summary", {}, `${whole(count)} more`), ...children);

/**
 * @param {string} title
 * @param {string} head
 * @param {Fields[]} all
 * @param {Links} link
 */
function incidents(title, head, all, link) {
  /** @type {Cell[][]} */
  const rows = all.map((row) => [
    [row.name, row.name],
    [row.count, whole(row.count)],
    [row.sessions, head === "rule" ? link.sessions({ broke: row.name }, whole(row.sessions)) : whole(row.sessions)],
    [row.session, link.session(row)],
  ]);
  return rows.length > 0 && card(title, table(title, [head, "times", "sessions", "most in"], rows));
}

/**
 * @param {Record<string, Record<string, number>>} bySignal
 * @param {Links} link
 */
function signals(bySignal, link) {
  const given = (/** @type {Fields} */ { heeded, ignored, unjudged, withheld, undelivered }) =>
    heeded + ignored + unjudged + withheld + undelivered;
  const mostFirst = Object.entries(bySignal).sort(([, a], [, b]) => given(b) - given(a));
  const rows = mostFirst.map(([signal, counts]) => {
    /** @type {(outcome: string, text?: string) => Cell} */
    const figure = (outcome, text = whole(counts[outcome])) => [
      counts[outcome],
      counts[outcome] ? link.sessions({ signal, outcome }, text) : text,
    ];
    /** @type {(outcome: string, of: number) => Cell} */
    const rate = (outcome, of) =>
      figure(outcome, of ? `${percent(counts[outcome] / of)} (${whole(counts[outcome])} of ${whole(of)})` : "–");
    return /** @type {Cell[]} */ ([
      [signal, signal],
      [given(counts), link.sessions({ signal }, whole(given(counts)))],
      rate("heeded", counts.heeded + counts.ignored),
      rate("wrong", given(counts)),
      ...["ignored", "unjudged", "withheld", "undelivered"].map((outcome) => figure(outcome)),
    ]);
  });
  if (rows.length === 0) return null;
  return card(
    "STOPs by signal",
    table(
      "signals",
      ["signal", "STOPs", "heeded", "marked wrong", "ignored", "not judged", "withheld", "not delivered"],
      rows,
    ),
    aside("The share heeded is of those heeded or ignored. A STOP from a log or a trace is withheld: no agent saw it."),
  );
}

/**
 * @param {Fields | null} comparison
 * @param {Links} link
 */
function holdout(comparison, link) {
  const title = "Do STOPs help?";
  if (!comparison)
    return card(
      title,
      aside("Nothing to compare. Set ", html("code", {}, "holdout"), " to withhold a share of STOPs by chance."),
    );
  /** @type {[string, Fields, (value: number) => string][]} */
  const measures = [
    ["cause went away", comparison.cleared, percent],
    ["steps to the turn's end", comparison.steps, (value) => value.toFixed(1)],
    ["dollars to the turn's end", comparison.dollars, money],
  ];
  const rows = measures.map(([name, measure, show]) => {
    const text = (/** @type {Fields} */ { value, low, high, count }) =>
      `${show(value)} (${show(low)} to ${show(high)}) of ${whole(count)}`;
    const arms = ["delivered", "withheld"].map((arm) =>
      measure[arm] ? link.sessions({ holdout: arm }, text(measure[arm])) : "–",
    );
    const cells = [name, ...arms, measure.difference ? text(measure.difference) : "–"];
    return cells.map((cell) => /** @type {Cell} */ ([name, cell]));
  });
  const heads = ["with 95% intervals", "delivered", "withheld", "difference"];
  return card(title, table("holdout", heads, rows), html("p", {}, comparison.conclusion));
}

/**
 * @param {Fields} report
 * @param {Links} link
 * @param {Child} [groupings] The page's control for choosing the groups.
 * @returns {Child[]}
 */
export function figures(report, link, groupings) {
  if (report.total.sessions === 0)
    return [html("p", { class: "card panel faint" }, "No session has run in this period.")];
  return [
    totals(report, link),
    changes(report, link),
    groupings,
    groups(report.by, report.groups, report.groups_left_out, link),
    waste(report, link),
    costliest(report.costliest, link),
    recurring(report.recurring, link),
    worst(report.worst, link),
    incidents("Turns that died", "ended by", report.dead_turns, link),
    incidents("Rules that were broken", "rule", report.broken_rules, link),
    signals(report.outcomes.by_signal, link),
    report.total.stops > 0 && holdout(report.outcomes.holdout, link),
    charts(report.weeks),
    report.by !== "week" && report.weeks.length > 1 && groups("week", report.weeks, 0, link),
  ];
}
