// A report's figures, for the page of trends and for `report --html`.

import { aside, card, html } from "./dom.js";
import { counted, legend, marked, money, percent, span, trouble, whole } from "./format.js";
import { weekly } from "./weekly.js";

/** @typedef {Record<string, any>} Fields */
/** @typedef {import("./dom.js").Child} Child */

/**
 * How a page leads from a figure to the sessions behind it, and to one session.
 * @typedef {{sessions: (filters: Record<string, string>, figure: string) => Child, session: (worst: Fields) => Child}} Links
 */

const ROWS_AT_FIRST = 12;
const STOPPED = { stopped: "true" };

/**
 * @param {string[]} heads
 * @param {Child[][]} rows
 */
function table(heads, rows) {
  const head = html("tr", {}, ...heads.map((text) => html("th", { scope: "col" }, text)));
  const body = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("div", { class: "table", tabindex: 0 }, html("table", {}, head, ...body));
}

/**
 * @param {number} value
 * @param {number} most
 * @param {Child} figure
 */
const bar = (value, most, figure) =>
  html("span", { class: "bar" }, figure, html("progress", { value, max: most || 1, "aria-hidden": "true" }));

/**
 * @param {Fields} totals
 * @param {string} field
 */
const costIn = (totals, field = "dollars") =>
  marked(totals[field], totals.estimated_sessions > 0, totals.unpriced_sessions > 0);

/**
 * @param {Fields} report
 * @param {Links} link
 */
function totals(report, link) {
  const { total } = report;
  const inTrouble = total.stops > 0 ? `and ${costIn(total, "trouble_dollars")} in trouble` : "in trouble";
  const figure = (/** @type {Child} */ value, /** @type {string} */ label) =>
    html("div", {}, html("dd", {}, value), html("dt", {}, label));
  return html(
    "section",
    { class: "card panel" },
    html(
      "dl",
      { class: "totals" },
      figure(link.sessions({}, counted(total.sessions, "session")), `with ${counted(total.calls, "call")}`),
      figure(link.sessions({}, costIn(total)), "at list prices"),
      figure(link.sessions(STOPPED, counted(total.stops, "STOP")), `in ${counted(total.stopped_sessions, "session")}`),
      figure(link.sessions(STOPPED, span(total.trouble_seconds)), inTrouble),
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
  if (weeks.length === 0) return null;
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
      html("h3", {}, session.project ?? session.session),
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
 * @param {string} by
 * @param {Fields[]} rows
 * @param {number} leftOut
 * @param {Links} link
 */
function groups(by, rows, leftOut, link) {
  const most = Math.max(...rows.map((group) => group.dollars));
  const cells = rows.map((group) => {
    const own = { [by === "project" ? "cwd" : by]: group.key };
    const ofStopped = (/** @type {string} */ figure) =>
      group.stops ? link.sessions({ ...own, ...STOPPED }, figure) : "–";
    return [
      link.sessions(own, group.key),
      link.sessions(own, whole(group.sessions)),
      ofStopped(whole(group.stops)),
      ofStopped(span(group.trouble_seconds)),
      ofStopped(costIn(group, "trouble_dollars")),
      bar(group.dollars, most, link.sessions(own, costIn(group))),
    ];
  });
  const heads = [by, "sessions", "STOPs", "time in trouble", "dollars in trouble", "all dollars"];
  const [first, rest] = [cells.slice(0, ROWS_AT_FIRST), cells.slice(ROWS_AT_FIRST)];
  if (rows.length === 0) return null;
  return card(
    `By ${by}`,
    table(heads, first),
    rest.length > 0 && more(rest.length, table(heads, rest)),
    leftOut > 0 && aside(`${counted(leftOut, by)} with less trouble: in the totals only.`),
  );
}

/**
 * @param {Fields[]} rows
 * @param {Links} link
 */
function recurring(rows, link) {
  const cells = rows.map((row) => {
    const own = { failure: row.program ? `${row.kind}:${row.program}` : row.kind };
    return [
      html("div", {}, row.what, aside(`Advice for the agent: ${row.advice}`)),
      bar(row.sessions, rows[0].sessions, link.sessions(own, whole(row.sessions))),
      link.sessions(own, whole(row.count)),
    ];
  });
  return rows.length > 0 && card("Failures that keep coming back", table(["failure", "sessions", "times"], cells));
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
    const figure = (/** @type {string} */ outcome, text = whole(counts[outcome])) =>
      counts[outcome] ? link.sessions({ signal, outcome }, text) : text;
    const rate = (/** @type {string} */ outcome, /** @type {number} */ of) =>
      of ? figure(outcome, `${percent(counts[outcome] / of)} (${whole(counts[outcome])} of ${whole(of)})`) : "–";
    return [
      signal,
      link.sessions({ signal }, whole(given(counts))),
      rate("heeded", counts.heeded + counts.ignored),
      rate("wrong", given(counts)),
      ...["ignored", "unjudged", "withheld", "undelivered"].map((outcome) => figure(outcome)),
    ];
  });
  if (rows.length === 0) return null;
  return card(
    "STOPs by signal",
    table(["signal", "STOPs", "heeded", "marked wrong", "ignored", "not judged", "withheld", "not delivered"], rows),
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
    return [name, ...arms, measure.difference ? text(measure.difference) : "–"];
  });
  const heads = ["with 95% intervals", "delivered", "withheld", "difference"];
  return card(title, table(heads, rows), html("p", {}, comparison.conclusion));
}

/**
 * Each page puts them in its own order.
 * @param {Fields} report
 * @param {Links} link
 */
export const figures = (report, link) => ({
  totals: totals(report, link),
  charts: charts(report.weeks),
  worst: worst(report.worst, link),
  groups: report.by !== "week" && groups(report.by, report.groups, report.groups_left_out, link),
  weeks: groups("week", report.weeks.toReversed(), 0, link),
  recurring: recurring(report.recurring, link),
  signals: signals(report.outcomes.by_signal, link),
  holdout: report.total.stops > 0 && holdout(report.outcomes.holdout, link),
});
