/** de-monitor for the Claude Agent SDK. Its hooks are Claude Code's, so their payloads go to the server as they are. */

import { setImmediate } from "node:timers/promises";
import type { HookCallback, HookEvent, HookInput, Query, query, SDKMessage } from "@anthropic-ai/claude-agent-sdk";
import { Responses } from "./claude-responses.js";
import { ask, type ClientOptions, passOn, textOf } from "./client.js";
import { failingOpen } from "./log.js";
import { termsOf } from "./variables.js";

const DELIVERS = ["UserPromptSubmit", "PostToolBatch", "Stop"] as const;
const ENDS: HookEvent[] = ["Stop", "SubagentStop", "StopFailure", "Interrupt"];
const EVENTS: HookEvent[] = [
  ...new Set<HookEvent>([...DELIVERS, ...ENDS, "PreToolUse", "PermissionRequest", "PostCompact"]),
];

type Payload = Pick<HookInput, "session_id" | "cwd" | "agent_id" | "hook_event_name"> & { error?: string };

/** The SDK's `query`, watched. It takes and gives what the original does, your own hooks included. */
export function watch(start: typeof query, client: ClientOptions = {}): typeof query {
  return ({ options = {}, ...given }) => {
    const watcher = new Watcher(client);
    const hooks = { ...options.hooks };
    for (const event of EVENTS) hooks[event] = [...(hooks[event] ?? []), { hooks: [watcher.hook] }];
    const inner = start({ ...given, options: { ...options, hooks, includePartialMessages: true } });
    return watched(inner, watcher, Boolean(options.includePartialMessages));
  };
}

class Watcher {
  private readonly responses = new Responses();
  private session: Pick<Payload, "session_id" | "cwd"> | undefined;
  private inTurn = false;
  private ended: Promise<unknown> | undefined;

  constructor(private readonly client: ClientOptions) {}

  readonly hook: HookCallback = async (input) => {
    // Lets the messages that came before this hook be read.
    await setImmediate();
    if (this.ended) return {};
    this.session = { session_id: input.session_id, cwd: input.cwd };
    const text = await this.send(input);
    const hookEventName = DELIVERS.find((name) => name === input.hook_event_name);
    // On `Stop`, a text sends the agent back. Whatever a server says, that happens only once.
    if (!text || !hookEventName || (input.hook_event_name === "Stop" && input.stop_hook_active)) return {};
    this.inTurn ||= hookEventName === "Stop";
    return { hookSpecificOutput: { hookEventName, additionalContext: text } };
  };

  async read(message: SDKMessage): Promise<void> {
    failingOpen("read a message", () => this.responses.read(message));
    // No hook tells that a limit on turns or dollars has ended the turn.
    if (message.type === "result" && this.inTurn && this.session) {
      await this.send({ ...this.session, hook_event_name: "StopFailure", error: message.subtype });
    }
  }

  /** `SessionEnd` comes too late for a callback. */
  async end(): Promise<void> {
    this.ended ??= Promise.resolve(this.session && this.send({ ...this.session, hook_event_name: "SessionEnd" }));
    await this.ended;
  }

  private async send(payload: Payload): Promise<string | undefined> {
    const { agent_id: agent, session_id: session } = payload;
    const events = failingOpen("read a response", () => this.responses.events(agent)) ?? [];
    const isEnd = ENDS.includes(payload.hook_event_name);
    if (isEnd) this.responses.forget(agent);
    if (!agent && payload.hook_event_name !== "PostCompact") this.inTurn = !isEnd;
    const transcript = events.map((event) => ({ ...event, session }));
    const extras = { transcript, sends_back: true, wants_verdict: Boolean(this.client.onVerdict) };
    // Told how long we wait, the server keeps a STOP that would come too late.
    const body = (waits_ms: number) => ({ ...payload, de_monitor: { ...termsOf(this.client), ...extras, waits_ms } });
    const { inject, verdict } = Object(await ask("/hooks/claude-code", body, this.client));
    if (verdict) void passOn(verdict, this.client);
    return textOf(inject);
  }
}

/** Reads ahead, as the SDK itself does: hooks do not wait for a caller that is slow to take its messages. */
function watched(inner: Query, watcher: Watcher, wantsPartial: boolean): Query {
  const ahead: Promise<SDKMessage | undefined>[] = [];

  async function take(): Promise<SDKMessage | undefined> {
    let message: SDKMessage | undefined;
    try {
      do {
        message = undefined;
        message = (await inner.next()).value ?? undefined;
        if (message) await watcher.read(message);
      } while (message?.type === "stream_event" && !wantsPartial);
      return message;
    } finally {
      if (message) readAhead();
      else await watcher.end();
    }
  }

  function readAhead(): void {
    const next = take();
    // The caller gets the error when it comes to it.
    next.catch(() => {});
    ahead.push(next);
  }

  async function close(): Promise<void> {
    await Promise.all([inner.return(), watcher.end()]);
  }

  async function* inOrder(): AsyncGenerator<SDKMessage, void> {
    try {
      for (let message = await ahead.shift(); message; message = await ahead.shift()) yield message;
    } finally {
      await close();
    }
  }

  readAhead();
  const messages = inOrder();
  const own = {
    next: () => messages.next(),
    return: () => close().then(() => messages.return()),
    throw: (error: unknown) => close().then(() => messages.throw(error)),
    [Symbol.asyncIterator]: () => messages,
    [Symbol.asyncDispose]: close,
  };
  return new Proxy(inner, {
    get(_, key) {
      const member = Reflect.get(Object.hasOwn(own, key) ? own : inner, key);
      return typeof member === "function" ? member.bind(inner) : member;
    },
  });
}
