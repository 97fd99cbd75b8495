/** Posts to the server, and reads the text for the model from the reply. */

import { encode, withShortNames } from "./encoding.js";
import type { Event, Verdict } from "./events.js";
import { post } from "./exchange.js";
import { described, gaveUp, warnOnce } from "./log.js";
import { type Terms, termsOf, variable } from "./variables.js";

const DEFAULT_URL = "http://127.0.0.1:7065";
const DEFAULT_TIMEOUT_MS = 300;
// Longer than any wording that the server's configuration allows.
const TEXT_BYTES = 4000;

/** Where the server is, and the terms of the sessions that it is told of. */
export interface ClientOptions extends Terms {
  /** By default `DE_MONITOR_URL`, else `http://127.0.0.1:7065`. */
  url?: string;
  /** By default `DE_MONITOR_TOKEN`. */
  token?: string;
  /** Of a whole exchange; by default 300. */
  timeoutMs?: number;
  /** Gets the server's verdict on each event. It is not waited for. */
  onVerdict?: (verdict: Verdict) => unknown;
}

/**
 * Sends events, and gives the text for the model if there is one. It never rejects.
 *
 * Pass `canInject` only just before a model request, and put the text into that request. A STOP that is raised earlier
 * waits until then.
 */
export async function report(
  session: string,
  events: readonly Event[],
  options: ClientOptions & { canInject?: boolean } = {},
): Promise<string | undefined> {
  if (!events?.length) return undefined;
  const batch = () =>
    withTerms(events, options).map((event, index, all) =>
      withShortNames({ ...event, session, can_inject: Boolean(options.canInject) && index === all.length - 1 }),
    );
  const verdicts = await ask("/events", batch, options);
  if (!Array.isArray(verdicts)) return undefined;
  // The first is on the session's start.
  for (const verdict of verdicts.slice(1)) void passOn(verdict, options);
  return textOf(verdicts.at(-1)?.inject);
}

export async function passOn(verdict: Verdict, { onVerdict }: ClientOptions): Promise<void> {
  try {
    await onVerdict?.(verdict);
  } catch (error) {
    // It must cost the agent neither its run nor its STOP.
    warnOnce(`de-monitor's onVerdict threw ${described(error).slice(0, 300)}`);
  }
}

/** The server's answer, or nothing if anything goes wrong. */
export async function ask(route: string, body: (waitsMs: number) => unknown, options: ClientOptions): Promise<unknown> {
  try {
    // A tenth is kept back for waking the caller.
    const waitsMs = Math.floor(0.9 * (options.timeoutMs ?? DEFAULT_TIMEOUT_MS));
    const deadline = performance.now() + waitsMs;
    const base = (options.url || variable("URL") || DEFAULT_URL).replace(/\/+$/, "");
    const url = new URL(`${base.includes("://") ? "" : "http://"}${base}${route}`);
    const reply = await post(url, options.token || variable("TOKEN"), encode(body(waitsMs), deadline), deadline);
    if (reply.status === 401) {
      warnOnce("de-monitor is not watching: the server wants another token in DE_MONITOR_TOKEN.");
    } else if (reply.status === 400 || reply.status === 403 || reply.status === 413) {
      warnOnce(`de-monitor refused events: ${JSON.stringify(JSON.parse(reply.body).error).slice(0, 300)}`);
    }
    return reply.status === 200 ? JSON.parse(reply.body) : undefined;
  } catch (error) {
    return gaveUp("report", error);
  }
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value && Buffer.byteLength(value) <= TEXT_BYTES ? value : undefined;
}

/** The terms go with every batch, so that a server which missed the first has them all the same. */
function withTerms(events: readonly Event[], own: Terms): Event[] {
  const [first, ...rest]: readonly Event[] =
    events[0]?.type === "session_start" ? events : [{ type: "session_start" }, ...events];
  const start = first as Event & Terms;
  const merged = { budget: { ...own.budget, ...start.budget }, labels: { ...own.labels, ...start.labels } };
  const terms = termsOf({ ...own, ...start, ...merged });
  return [{ ...start, ...terms, profile: terms.profile ?? start.profile }, ...rest];
}
