// The list's filters, as controls. They are the parameters of `GET /sessions`.

import { chip, html } from "./dom.js";
import { compact } from "./format.js";

export const STATUSES = ["degraded", "stalled", "healthy", "idle", "ended"];
export const ORDERS = { trouble: "Trouble first", health: "Worst now", min_health: "Worst ever", last_seen: "Latest" };
const SWITCHES = { stopped: "Stopped", muted: "Muted" };
const HAVE_CONTROLS = ["status", "q", "sort", "cursor", ...Object.keys(SWITCHES)];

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
 * Those that a link brought, each as a button that takes it away.
 * @param {URLSearchParams} parameters
 */
export const others = (parameters) =>
  [...parameters]
    .filter(([name, value]) => value && !HAVE_CONTROLS.includes(name))
    .map(([name, value]) => {
      const words = { cwd: "project", ran_since: "ran since" }[name] ?? name;
      const text = name === "ran_since" && value === "ever" ? "took a step" : `${words}: ${value}`;
      const attributes = { name: "remove", value: JSON.stringify([name, value]), "aria-label": `Remove ${text}` };
      return html("button", { ...attributes, class: "chosen" }, `${text} ✕`);
    });
