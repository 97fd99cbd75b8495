// States in plain words.

import { html } from "./dom.js";
import { counted, marked } from "./format.js";

/** @typedef {import("./api.js").Session} Session */

export const THRESHOLD = 0.65;
/** A finding in a session that is healthier than this is not worth the reader's eye. */
export const NOTEWORTHY = 0.85;

/** @type {Record<string, string>} */
export const AXES = {
  loop_risk: "Looping",
  tool_spam: "Silence",
  token_burn: "Token burn",
  scope_creep: "Scope creep",
  context_switch: "Lost thread",
  rule_violation: "Rule breaking",
  approval_bypass: "Bypassing a no",
};

/** @type {Record<string, {short: string, long: string}>} */
export const OUTCOMES = {
  pending: { short: "not yet sent", long: "It waits for an event that can carry it." },
  dropped: { short: "never sent", long: "The agent recovered before it could be sent." },
  undelivered: { short: "not delivered", long: "The turn ended before the agent could be told." },
  withheld: { short: "withheld", long: "The session was muted, or in observe mode." },
  delivered: { short: "sent", long: "It is too soon to tell whether the agent will heed it." },
  heeded: { short: "heeded", long: "The loop ended, or the agent made amends." },
  ignored: { short: "ignored", long: "The agent went on as before." },
  unjudged: { short: "not judged", long: "Nothing showed whether it was heeded." },
};

/** @type {Record<string, string>} */
export const ALERTS = {
  stop_ignored: "STOP ignored",
  stop_undelivered: "STOP not delivered",
  budget_spent: "budget spent",
  unpriced_model: "model has no price",
  settings_edited: "settings edited",
  spend_wasted: "spend wasted",
  keeps_failing: "keeps failing",
  rule_broken: "rule broken",
};

/**
 * A stall and a dead turn are shown as the session's state.
 * @param {import("./api.js").Alert[]} alerts
 */
export const otherAlerts = (alerts) => alerts.filter(({ kind }) => kind in ALERTS);

/**
 * A degraded session never shows the threshold, as plain rounding would have it.
 * @param {number} health
 */
export const score = (health) => (health < THRESHOLD ? Math.min(health, 0.64) : health).toFixed(2);

/** @param {string | null} agent */
export const agentName = (agent) => agent ?? "main agent";

/**
 * A chat has no calls to count by.
 * @param {{call: number, turn?: number}} entry
 */
export const placeOf = ({ call, turn }) => (call ? `call ${call}` : turn ? `message ${turn}` : "at the start");

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (seconds < 10) return "just now";
  if (seconds < 60) return `${Math.floor(seconds / 10) * 10} s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : `${counted(Math.floor(seconds / 86400), "day")} ago`;
}

/** @param {Session} session */
export const isFinished = ({ status }) => status === "idle" || status === "ended";

/**
 * As the server judges it for the order `trouble`.
 * @param {Session} session
 */
export const wentBadly = ({ min_health: lowest, stops, wrong_stops: wrong }) =>
  lowest < THRESHOLD && (wrong === 0 || wrong < stops);

/**
 * The name of the colour that a session is shown in.
 * @param {Session} session
 */
export function tone(session) {
  if (isFinished(session)) return wentBadly(session) ? "bad" : session.turn_failure ? "warn" : "faint";
  return { degraded: "bad", stalled: "warn" }[session.status] ?? "good";
}

/**
 * Nothing for a session that reports no usage.
 * @param {Session} session
 */
export const cost = ({ dollars, tokens, estimated_models: estimated, unpriced_models: unpriced }) =>
  (dollars > 0 || tokens > 0) && marked(dollars, estimated.length > 0, unpriced.length > 0);

/**
 * Why a session is where it is.
 * @param {Session} session
 * @returns {{text: string, pressing: boolean}}
 */
export function cause(session) {
  const { status, stall, findings, health, last_stop: stop, budget } = session;
  const [finding, pressing] = [findings[0], tone(session) === "bad"];
  if (stall && status === "stalled") return { text: stall, pressing: true };
  if (session.turn_failure) return { text: session.turn_failure, pressing: true };
  if (finding && health < THRESHOLD) return { text: finding.detail, pressing };
  if (budget && !budget.fits && !pressing)
    return { text: "The next step does not fit in the budget.", pressing: status === "healthy" };
  const alert = otherAlerts(session.open_alerts).at(-1);
  if (alert && !stop) return { text: `It ${alert.detail}`, pressing: true };
  if (stop)
    return {
      text: `Last STOP (${stop.wrong ? "marked wrong" : OUTCOMES[stop.outcome].short}): “${stop.detail}”`,
      pressing,
    };
  if (finding && health < NOTEWORTHY) return { text: finding.detail, pressing: false };
  if (session.past_line.length > 0) return { text: `Past its line: ${session.past_line.join(", ")}.`, pressing: true };
  const caveat = session.blind.length > 0 ? `, but it reports no ${session.blind.join(" or ")}` : "";
  return { text: `No trouble seen${caveat}.`, pressing: false };
}

/**
 * @param {string} text
 * @param {string} [colour]
 */
export const badge = (text, colour = "faint") => html("span", { class: `badge tone-${colour}` }, text);

/** @param {Session} session */
export const badges = (session) => [
  badge(session.status, isFinished(session) ? "faint" : tone(session)),
  isFinished(session) && wentBadly(session) && badge("went badly", "bad"),
  session.outcome === "failure" && badge("failed", "bad"),
  session.turn_failure && badge("turn died", "warn"),
  ...[...new Set(otherAlerts(session.open_alerts).map(({ kind }) => ALERTS[kind]))].map((text) => badge(text, "warn")),
  session.blind.length > 0 && badge("blind"),
  session.muted && badge("muted"),
  session.mode === "observe" && badge("observed only"),
  session.replayed && badge("from a log"),
];

/**
 * Those of the named fields that a session has, and its labels, each as a filter's name and value.
 * @param {Session} session
 * @param {("cwd" | "repo" | "user" | "host" | "model")[]} fields
 */
export const tags = (session, fields) => [
  ...fields.flatMap((name) => (session[name] ? [[name, session[name]]] : [])),
  ...Object.entries(session.labels).map(([key, value]) => ["label", `${key}=${value}`]),
];
