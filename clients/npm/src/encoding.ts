/**
 * Turns events that may hold any object into a body that the server takes.
 *
 * One bad value would make it refuse the whole batch. Values that differ must stay different, or they pass for a loop.
 */

import { createHash, randomUUID } from "node:crypto";
import type { Event } from "./events.js";

// The server's limit for these fields.
const NAMES = ["session", "agent", "call_id", "tool"];
const NAME_BYTES = 256;
// Well under the server's limits: 128 levels, and 32 MiB for a batch.
const DEPTH = 64;
const TEXT_CHARACTERS = 1 << 20;

/** Throws at `deadline`, on the clock of `performance`. */
export function encode(body: unknown, deadline: number): string {
  function plain(value: unknown, parents: unknown[]): unknown {
    if (performance.now() > deadline) throw new Error("the deadline has passed");
    if (typeof value === "string") return shortened(value);
    if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (parents.includes(value)) return "(circular)";
    try {
      return parents.length < DEPTH ? container(value, [...parents, value]) : randomUUID();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      // Its own code has failed. What cannot be read is like nothing else.
      return randomUUID();
    }
  }

  function container(value: object, parents: unknown[]): unknown {
    if (value instanceof ArrayBuffer) return digest(new Uint8Array(value));
    if (ArrayBuffer.isView(value)) return digest(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    if (value instanceof Error || value instanceof RegExp) return shortened(String(value));
    if ("toJSON" in value && typeof value.toJSON === "function") return plain(value.toJSON(), parents);
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      return [...value].map((item) => plain(item, parents));
    }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, parents)]));
  }

  return JSON.stringify(plain(body, []));
}

export function withShortNames(event: Event): Event {
  const long = NAMES.filter((key) => Buffer.byteLength(String(event[key])) > NAME_BYTES);
  const short = (name: string) => `${name.slice(0, 40)}-${digest(name)}`;
  return { ...event, ...Object.fromEntries(long.map((key) => [key, short(String(event[key]))])) };
}

function digest(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

function shortened(text: string): string {
  const half = TEXT_CHARACTERS / 2;
  return text.length <= TEXT_CHARACTERS ? text : `${text.slice(0, half)}\n${digest(text)}\n${text.slice(-half)}`;
}
