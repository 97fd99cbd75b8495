// The list's filters, as controls. They are the parameters of `GET /sessions`.

import { chip, html, onPress } from "./dom.js";
import { compact } from "./format.js";

export const STATUSES = ["degraded", "stalled", "healthy", "idle", "ended"];
export const ORDERS = { trouble: "Trouble first", health: "Worst now", min_health: "Worst ever", last_seen: "Latest" };
const SWITCHES = { stopped: "Stopped", muted: "Muted" };
/** @type {Record<string, string>} */
const NAMES = {
  cwd: "folder",
  ran_since: "worked since",
  ran_until: "worked before",
  broke: "broke the rule",
  since: "last seen since",
};
/** @type {Record<string, string>} */
const PHRASES = { "ran_since=ever": "took a step", "bad=true": "went badly", "died=true": "had a dead turn" };

/**
 * @param {URLSearchParams} parameters
 * @param {(status: string) => number} count
 */
export function choices(parameters, count) {
  const statuses = ["", ...STATUSES].map((value) => {
    const colour = count(value) && { degraded: "bad", stalled: "warn", healthy: "good" }[value];
    const number = html("b", colour ? { class: `tone-${colour} some` } : {}, compact(count(value)));
    const isChosen = value === (parameters.get("status") ?? "");
    return chip({ name: "status", value, class: "status" }, isChosen, value || "all", number);
  });
  const switches = Object.entries(SWITCHES).map(([value, text]) =>
    chip({ name: "switch", value, class: "switch" }, parameters.get(value) === "true", text),
  );
  return [...statuses, ...switches];
}

/**
 * The parameters that the list's own controls show.
 * @param {URLSearchParams} parameters
 */
export const shownByControls = (parameters) => [
  ...["q", "sort", "cursor", "limit"],
  ...(STATUSES.includes(parameters.get("status") ?? "") ? ["status"] : []),
  ...Object.keys(SWITCHES).filter((name) => parameters.get(name) === "true"),
];

/**
 * Each filter as a button that takes it away.
 * @param {URLSearchParams} parameters
 * @param {string[]} leftOut
 */
export const chosenFilters = (parameters, leftOut) =>
  [...parameters]
    .filter(([name, value]) => value && !leftOut.includes(name))
    .map(([name, value]) => {
      const text = PHRASES[`${name}=${value}`] ?? `${NAMES[name] ?? name}: ${value}`;
      const attributes = { name: "remove", value: JSON.stringify([name, value]), "aria-label": `Remove ${text}` };
      return html("button", { ...attributes, class: "chosen" }, `${text} ✕`);
    });

/**
 * @param {HTMLElement} root
 * @param {URLSearchParams} parameters
 * @param {() => void} changed
 */
export const onRemove = (root, parameters, changed) =>
  onPress(root, "remove", (pair) => {
    parameters.delete(.../** @type {[string, string]} */ (JSON.parse(pair)));
    changed();
  });

/** @param {string[]} names */
export const unknownParameters = (names) =>
  names.length > 0 && html("p", { class: "notice" }, `Not applied, as there is no such filter: ${names.join(", ")}.`);
