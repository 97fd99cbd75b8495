// Numbers and states in plain words.

import { html } from "./dom.js";

export const THRESHOLD = 0.65;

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

/** @type {Record<string, string>} */
export const OUTCOMES = {
  pending: "not yet delivered",
  dropped: "never delivered",
  withheld: "withheld",
  delivered: "delivered",
  heeded: "heeded",
  ignored: "ignored",
  unjudged: "not judged",
};

/**
 * A degraded session never shows the threshold, as plain rounding would have it.
 * @param {number} health
 */
export const score = (health) => (health < THRESHOLD ? Math.min(health, 0.64) : health).toFixed(2);

/** @param {number} amount */
export const compact = (amount) => new Intl.NumberFormat("en", { notation: "compact" }).format(amount);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${compact(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (seconds < 10) return "just now";
  if (seconds < 60) return `${Math.floor(seconds / 10) * 10} s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : `${counted(Math.floor(seconds / 86400), "day")} ago`;
}

/**
 * Why a session is where it is. A faint finding in a healthy one is not worth the reader's eye.
 * @param {import("./api.js").Session} session
 * @returns {{text: string, pressing: boolean}}
 */
export function cause({ status, stall, findings, health, last_stop: stop, budget }) {
  const [finding] = findings;
  if (stall && status === "stalled") return { text: stall, pressing: true };
  if (finding && health < THRESHOLD) return { text: finding.detail, pressing: status === "degraded" };
  if (budget && !budget.fits)
    return { text: "The next step does not fit in the budget.", pressing: status === "healthy" };
  if (stop) return { text: `Last STOP (${OUTCOMES[stop.outcome]}): ${stop.detail}`, pressing: false };
  if (finding && health < 0.85) return { text: finding.detail, pressing: false };
  return { text: "No trouble seen.", pressing: false };
}

/** @param {import("./api.js").Session} session */
export const badges = (session) => [
  html("span", { class: `badge ${session.status}` }, session.status),
  session.muted && html("span", { class: "badge" }, "muted"),
  session.mode === "observe" && html("span", { class: "badge" }, "observed only"),
];

/** @param {import("./api.js").Session} session */
export const tags = (session) =>
  [session.host, ...Object.entries(session.labels).map(([key, value]) => `${key}=${value}`)].map(
    (tag) => tag && html("span", { class: "tag", title: tag }, tag),
  );
