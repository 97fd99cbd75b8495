/** The server's events, as the adapters build them. */

import { described } from "./log.js";

// The server reads no more of an error.
const ERROR_CHARACTERS = 1000;

/** The fields of each type are in the server's `/openapi.json`. */
export interface Event {
  type:
    | "session_start"
    | "user_message"
    | "assistant_message"
    | "tool_call"
    | "tool_result"
    | "approval"
    | "compaction"
    | "turn_end"
    | "session_end";
  [field: string]: unknown;
}

/** The server's verdict on an event. Its other fields are in `/openapi.json`. */
export interface Verdict {
  session: string;
  agent: string | null;
  health: number;
  status: string;
  findings: { axis: string; signal: string; tripped: boolean; detail: string }[];
  inject: string | null;
  [field: string]: unknown;
}

export interface Usage {
  /** Includes those read from the cache and written to it. */
  input_tokens?: number | undefined;
  output_tokens?: number | undefined;
  cached_tokens?: number | undefined;
  cache_write_tokens?: number | undefined;
  /** Those of `cache_write_tokens` that are kept for an hour. */
  cache_write_1h_tokens?: number | undefined;
  tier?: "standard" | "flex" | "priority" | "fast" | "ultrafast" | undefined;
  /** It had to be served in one region. */
  regional?: boolean | undefined;
  /** What it cost, if you know. */
  dollars?: number | undefined;
}

/**
 * The event for a model response. Send one even if the model said nothing: silence is a signal.
 * Without `model`, the usage has no price.
 */
export function response(text: string, usage?: Usage, model?: string): Event {
  return { type: "assistant_message", text, model, usage: usage?.input_tokens ? usage : undefined };
}

export function userMessage(text: string): Event {
  return { type: "user_message", text };
}

/** Arguments in JSON text are parsed, so that their order and spacing do not tell two calls apart. */
export function call(id: string, tool: string | undefined, input: unknown): Event {
  const event: Event = { type: "tool_call", call_id: id, tool: tool || "unnamed", input };
  try {
    return typeof input === "string" ? { ...event, input: JSON.parse(input) } : event;
  } catch {
    return event;
  }
}

/** A tool may return its error as text, so a framework's "success" proves nothing and is not passed on. */
export function result(id: string, output: unknown, failed = false): Event {
  return { type: "tool_result", call_id: id, output, error: failed || undefined };
}

export function approval(id: unknown, decision: "requested" | "granted" | "denied", feedback?: string): Event {
  return { type: "approval", call_id: id, decision, feedback };
}

/** The server tells an abort from a failure by the error's words. A status says more than most messages do. */
export function turnEnd(error?: unknown): Event {
  if (error === undefined) return { type: "turn_end" };
  const { status, statusCode } = Object(error);
  return { type: "turn_end", error: `${status ?? statusCode ?? ""} ${described(error)}`.slice(0, ERROR_CHARACTERS) };
}
