/**
 * What Claude Code's hooks leave out: narration, usage and error flags. `hook` reads them from the transcript, and sends
 * them with each payload. Here they come from the SDK's messages, as there may be no transcript on this machine.
 */

import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk";
import { type Event, result } from "./events.js";
import { anthropicMessage } from "./formats.js";

// The response being run, and two before it in case a hook was missed.
const KEPT = 3;

interface Response {
  id: string;
  model: string;
  content: object[];
  usage: object;
  failedCalls: string[];
}

export class Responses {
  /** By subagent. The main agent has no id. */
  private readonly latest = new Map<string | undefined, Response[]>();
  /** The main agent's response that is still arriving. */
  private streaming: string | undefined;

  read(message: SDKMessage): void {
    if (message.type === "assistant") {
      const { id, model, content, usage } = message.message;
      // An API error comes as a response that no model gave.
      if (model === "<synthetic>") return;
      const kept = this.latest.get(message.agent_id) ?? [];
      const known = kept.find((response) => response.id === id);
      // A response is one message for each block.
      if (known) known.content.push(...content);
      else kept.push({ id, model, content: [...content], usage, failedCalls: [] });
      this.latest.set(message.agent_id, kept.slice(-KEPT));
    } else if (message.type === "stream_event" && !message.parent_tool_use_id) {
      const { event } = message;
      if (event.type === "message_start") this.streaming = event.message.id;
      if (event.type === "message_delta") this.complete(event.usage);
    } else if (message.type === "user" && Array.isArray(message.message.content)) {
      for (const block of message.message.content) {
        if (block.type === "tool_result" && block.is_error) this.fail(block.tool_use_id);
      }
    }
  }

  /** Each event names its step, so the server takes it once however often it is sent. */
  events(agent: string | undefined): Event[] {
    return (this.latest.get(agent) ?? []).flatMap((response) => {
      const usage = response.id === this.streaming ? undefined : response.usage;
      const failures = response.failedCalls.map((id) => result(id, undefined, true));
      return [...anthropicMessage({ ...response, usage }), ...failures].map((event) => ({
        ...event,
        step: response.id,
      }));
    });
  }

  forget(agent: string | undefined): void {
    this.latest.delete(agent);
  }

  /** Only the end of the stream has the output's tokens. */
  private complete(usage: object): void {
    const response = this.latest.get(undefined)?.find(({ id }) => id === this.streaming);
    const told = Object.entries(usage).filter(([, count]) => count !== null);
    if (response) response.usage = { ...response.usage, ...Object.fromEntries(told) };
    this.streaming = undefined;
  }

  private fail(call: string): void {
    const made = (response: Response) => response.content.some((block) => "id" in block && block.id === call);
    [...this.latest.values()].flat().find(made)?.failedCalls.push(call);
  }
}
