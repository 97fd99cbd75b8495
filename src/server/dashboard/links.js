// What the parts of a report have in common.

import { html } from "./dom.js";
import { marked } from "./format.js";

/** @typedef {Record<string, any>} Fields */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {Record<string, string>} Filters */

/**
 * How a page leads from a figure to the sessions behind it, to a group's own report, and to one session.
 * @typedef {{
 *   sessions: (filters: Filters, figure: string) => Child, group: (filters: Filters, name: string) => Child,
 *   session: (entry: Fields) => Child,
 * }} Links
 */

/**
 * @param {number} value
 * @param {number} most
 * @param {Child} figure
 */
export const bar = (value, most, figure) =>
  html("span", { class: "bar" }, figure, html("progress", { value, max: most || 1, "aria-hidden": "true" }));

/**
 * @param {Fields} totals
 * @param {string} field
 */
export const costIn = (totals, field = "dollars") =>
  marked(totals[field], totals.estimated_sessions > 0, totals.unpriced_sessions > 0);

/**
 * The filters that choose one group's sessions.
 * @param {string} by
 * @param {string} key
 * @returns {Filters}
 */
export function filtersOf(by, key) {
  if (!by.startsWith("label:")) return { [by === "project" ? "cwd" : by]: key };
  const label = by.slice("label:".length);
  return key === "unknown" ? { unlabelled: label } : { label: `${label}=${key}` };
}
