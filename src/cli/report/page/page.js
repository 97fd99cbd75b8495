// The report's page, from the JSON within it.

import { html } from "../../../server/dashboard/dom.js";
import { weekly } from "./charts.js";
import { counted, money, percent, span, trouble, whole } from "./format.js";

/** @typedef {Record<string, any>} Fields */

/**
 * @param {string} title
 * @param {(Node | string | false)[]} children
 */
const section = (title, ...children) => html("section", {}, html("h2", {}, title), ...children);

/**
 * @param {string[]} heads
 * @param {(Node | string)[][]} rows
 */
function table(heads, rows) {
  const head = html("tr", {}, ...heads.map((text) => html("th", { scope: "col" }, text)));
  const body = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("div", { class: "table", tabindex: 0 }, html("table", {}, head, ...body));
}

/** @param {Fields} report */
function totals({ total, unpriced_models: unpriced }) {
  const figure = (/** @type {string} */ value, /** @type {string} */ label) =>
    html("div", {}, html("dd", {}, value), html("dt", {}, label));
  return html(
    "header",
    {},
    html("h1", {}, "Where your agents went wrong, and what it cost"),
    html(
      "dl",
      {},
      figure(whole(total.sessions), `sessions, with ${counted(total.calls, "call")}`),
      figure(money(total.dollars), "at list prices"),
      figure(whole(total.stopped_sessions), `had cause for a STOP (${whole(total.stops)} in all)`),
      figure(span(total.trouble_seconds), `and ${money(total.trouble_dollars)} in trouble`),
    ),
    total.stopped_sessions * 20 <= total.sessions &&
      html("p", {}, "Few STOPs or none is usual: most sessions never have one."),
    unpriced.length > 0 && html("p", {}, `Not counted, for want of a price: ${unpriced.join(", ")}.`),
  );
}

/** @param {Fields} session */
function worst(session) {
  const [command, what] = session.file ? ["replay", session.file] : ["sessions", session.session];
  const quoted = /^[\w./][\w./-]*$/.test(what) ? what : `-- '${what.replaceAll("'", "'\\''")}'`;
  const cost = trouble(session);
  const facts = [session.date?.slice(0, 10), session.host, session.model, cost && `${cost} in trouble`];
  return html(
    "article",
    {},
    html("h3", {}, session.project ?? session.session),
    html("p", { class: "faint" }, [...facts, counted(session.stops, "STOP")].filter(Boolean).join(" · ")),
    session.text && html("blockquote", {}, html("b", {}, `At call ${session.call}: `), session.text),
    html("code", {}, `de-monitor ${command} ${quoted}`),
  );
}

/**
 * @param {string} by
 * @param {Fields[]} rows
 */
function groups(by, rows) {
  const most = Math.max(...rows.map((group) => group.dollars));
  /** @param {Fields} group */
  const cells = (group) => [
    group.key,
    whole(group.sessions),
    whole(group.calls),
    html("span", { class: "bar", style: `--share: ${most ? group.dollars / most : 0}` }, money(group.dollars)),
    whole(group.stops),
    trouble(group),
  ];
  const heads = [by, "sessions", "calls", "dollars", "STOPs", "in trouble"];
  const [first, rest] = [rows.slice(0, 12), rows.slice(12)];
  const more = html("details", {}, html("summary", {}, `${whole(rest.length)} more`), table(heads, rest.map(cells)));
  return section(`By ${by}`, table(heads, first.map(cells)), rest.length > 0 && more);
}

/** @param {Fields[]} rows */
function recurring(rows) {
  /** @param {Fields} row */
  const cells = (row) => [
    html("div", {}, row.what, html("p", { class: "faint" }, row.advice)),
    html("span", { class: "bar", style: `--share: ${row.sessions / rows[0].sessions}` }, whole(row.sessions)),
    whole(row.count),
  ];
  return section("Failures that keep coming back", table(["failure", "sessions", "times"], rows.map(cells)));
}

/** @param {Fields} outcomes */
function signals({ by_signal: signals }) {
  const kinds = ["heeded", "ignored", "unjudged", "withheld", "wrong"];
  const rows = Object.entries(signals).map(([name, counts]) => [name, ...kinds.map((kind) => whole(counts[kind]))]);
  const note = html("p", { class: "faint" }, "A STOP found in a log counts as withheld: the agent never saw it.");
  return section("STOPs by signal", table(["signal", ...kinds], rows), note);
}

/** @param {Fields} comparison */
function holdout({ cleared, steps, dollars, conclusion }) {
  /**
   * @param {string} name
   * @param {Fields} measure
   * @param {(value: number) => string} show
   */
  const row = (name, measure, show) => [
    name,
    ...[measure.delivered, measure.withheld, measure.difference].map((arm) =>
      arm ? `${show(arm.value)} (${show(arm.low)} to ${show(arm.high)}) of ${whole(arm.count)}` : "–",
    ),
  ];
  const rows = [
    row("cause went away", cleared, percent),
    row("steps to the turn's end", steps, (value) => value.toFixed(1)),
    row("dollars to the turn's end", dollars, money),
  ];
  const heads = ["with 95% intervals", "delivered", "withheld", "difference"];
  return section("Do STOPs help?", table(heads, rows), html("p", {}, conclusion));
}

/** @param {Fields} report */
function page(report) {
  const weeks = report.weeks.filter((/** @type {Fields} */ week) => Date.parse(week.key));
  const [all, troubled] = [{ tone: "accent" }, { tone: "bad" }];
  const spend = [
    { ...all, label: "all", field: "dollars" },
    { ...troubled, label: "in trouble", field: "trouble_dollars" },
  ];
  const sessions = [
    { ...all, label: "all", field: "sessions" },
    { ...troubled, label: "with a STOP", field: "stopped_sessions" },
  ];
  const count = (/** @type {number} */ value) => (Number.isInteger(value) ? whole(value) : "");
  return [
    totals(report),
    weeks.length > 0 &&
      html(
        "div",
        { class: "pair" },
        weekly("Dollars by week", weeks, spend, money),
        weekly("Sessions by week", weeks, sessions, count),
      ),
    report.worst.length > 0 && section("Worst sessions", ...report.worst.map(worst)),
    report.groups.length > 0 && report.by !== "week" && groups(report.by, report.groups),
    report.recurring.length > 0 && recurring(report.recurring),
    report.total.stops > 0 && signals(report.outcomes),
    report.outcomes.holdout && holdout(report.outcomes.holdout),
    report.weeks.length > 0 && groups("week", report.weeks.toReversed()),
  ];
}

const data = JSON.parse(document.getElementById("report")?.textContent ?? "");
document.querySelector("main")?.append(...page(data).filter(Boolean));
