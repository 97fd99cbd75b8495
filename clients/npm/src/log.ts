/** What the operator is told. The model never hears of a failure. */

import { debuglog, inspect } from "node:util";

const debug = debuglog("de-monitor");
const WARNINGS = 64;
const warned = new Set<string>();

/** For a mistake that lasts until someone mends it, and so would come with every event. */
export function warnOnce(text: string): void {
  if (warned.has(text) || warned.size === WARNINGS) return;
  warned.add(text);
  process.emitWarning(text, "DeMonitorWarning");
}

export function gaveUp(what: string, error: unknown): undefined {
  debug("could not %s: %s", what, error);
}

/** A monitor must never be what breaks the agent. */
export function failingOpen<T>(what: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return gaveUp(what, error);
  }
}

/** Anything can be thrown, even a value that has no text. */
export function described(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : inspect(error);
}
