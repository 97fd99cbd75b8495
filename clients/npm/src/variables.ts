/**
 * A run's `DE_MONITOR_*` variables, read as `hook` reads them.
 *
 * The server refuses a whole batch over one bad setting, so a mistake is left out here, and costs only its own part.
 */

import { warnOnce } from "./log.js";

const RESOURCES = ["steps", "tool_calls", "seconds", "tokens", "files", "dollars"] as const;
const LABELS = 16;
const LABEL_BYTES = 256;
const UNIT_SECONDS: Record<string, number> = { w: 604800, d: 86400, h: 3600, m: 60, s: 1 };
const SPAN_PART =
  /(\d+(?:\.\d+)?) *(w(?:eeks?|ks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) */g;

/** `DE_MONITOR_BUDGET`, `DE_MONITOR_LABELS` and `DE_MONITOR_MODE` are set for one run, and so beat these. */
export interface Terms {
  /** `seconds` may be a span such as `"1h30m"`. */
  budget?: { [resource in (typeof RESOURCES)[number]]?: number | string };
  labels?: Record<string, string>;
  mode?: "inject" | "observe";
}

export function variable(name: string): string | undefined {
  return process.env[`DE_MONITOR_${name}`] || undefined;
}

export function termsOf(own: Terms) {
  // Only a built-in one, which every server knows. A file is for a server to load.
  const profile = ["calibrated", "classic"].find((name) => name === variable("PROFILE"));
  return { budget: budget(own.budget ?? {}), labels: labels(own.labels ?? {}), mode: mode(own.mode), profile };
}

function leaveOut(mistake: string): undefined {
  warnOnce(`de-monitor left out a setting. ${mistake}.`);
}

function* pairs(name: string): Generator<[string, string]> {
  for (const pair of variable(name)?.split(",") ?? []) {
    const equals = pair.indexOf("=");
    if (equals >= 0) yield [pair.slice(0, equals).trim(), pair.slice(equals + 1).trim()];
    else if (pair.trim()) leaveOut(`DE_MONITOR_${name} must be pairs such as a=1,b=2, and has "${pair}"`);
  }
}

function amount(resource: string, text: string): number {
  if (resource === "seconds" && text && !text.replace(SPAN_PART, "")) {
    const parts = [...text.matchAll(SPAN_PART)];
    return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * Number(UNIT_SECONDS[unit.charAt(0)]), 0);
  }
  const digits = resource === "dollars" ? text.replace(/^\$/, "") : text;
  return digits.trim() ? Number(digits) : Number.NaN;
}

function budget(own: NonNullable<Terms["budget"]>): Record<string, number> | undefined {
  const limits: Record<string, number> = {};
  for (const [resource, text] of [...Object.entries(own), ...pairs("BUDGET")]) {
    if (text === undefined) continue;
    const limit = amount(resource, String(text));
    if (!RESOURCES.some((known) => known === resource)) {
      leaveOut(`A budget has no "${resource}"; the keys are ${RESOURCES.join(", ")}`);
    } else if (limit >= 0 && limit <= 1e15) {
      limits[resource] = limit;
    } else {
      leaveOut(`The budget's ${resource} must be a number from 0 to 10^15, and is "${text}"`);
    }
  }
  return Object.keys(limits).length ? limits : undefined;
}

function mode(own: string | undefined): string | undefined {
  const chosen = variable("MODE") ?? own;
  const isKnown = [undefined, "inject", "observe"].includes(chosen);
  return isKnown ? chosen : leaveOut("DE_MONITOR_MODE must be inject or observe");
}

function labels(own: Record<string, string>): Record<string, string> {
  // A run's budget depends on its label, so that one comes first and gives way to no other.
  const name = variable("RUN");
  const run: [string, string][] = name ? [["run", name]] : [];
  const kept = new Map<string, string>();
  for (const [key, value] of new Map([...run, ...Object.entries(own), ...pairs("LABELS"), ...run])) {
    if ([key, String(value)].some((text) => Buffer.byteLength(text) > LABEL_BYTES)) {
      leaveOut(`A label's key or value is longer than ${LABEL_BYTES} bytes`);
    } else if (kept.size === LABELS) {
      leaveOut(`A session may have ${LABELS} labels`);
    } else {
      kept.set(key, String(value));
    }
  }
  return Object.fromEntries(kept);
}
