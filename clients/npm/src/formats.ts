/** Reads the messages of three APIs: Chat Completions, OpenAI's Responses and Anthropic's Messages. */

import { call, type Event, response, result, type Usage, userMessage } from "./events.js";

// biome-ignore lint/suspicious/noExplicitAny: the vendors' types are not ours to need, and a misreading fails open.
type Item = Record<string, any>;

// Where a call has its input. The last five are of calls that the provider ran itself.
const INPUTS = ["arguments", "input", "operation", "action", "actions", "queries", "code", "revised_prompt"];

function is(item: Item, ending: string): boolean {
  return String(item.type).endsWith(ending);
}

export function textOf(content: string | readonly Item[] | null | undefined): string {
  if (typeof content === "string") return content;
  return (content ?? []).map((part) => part.text ?? part.refusal ?? "").join("");
}

/** The results and the user's words that follow the model's last response. */
export function* news(messages: readonly Item[]): Generator<Event> {
  const last = messages.findLastIndex((item) => item.role === "assistant" || is(item, "_call"));
  for (const item of messages.slice(last + 1)) {
    if (item.role === "tool") {
      yield result(item.tool_call_id, item.content);
    } else if (is(item, "_call_output")) {
      yield outputItem(item);
    } else if (item.role === "user") {
      const results = typeof item.content === "string" ? [] : resultBlocks(item.content);
      const text = textOf(item.content);
      yield* results;
      if (text || !results.length) yield userMessage(text);
    }
  }
}

/** A response, and the calls in it. */
export function* said(reply: Item): Generator<Event> {
  if (reply.choices) yield* chatCompletion(reply);
  else if (reply.output) yield* responseItems(reply);
  else yield* anthropicMessage(reply);
}

function* chatCompletion({ choices: [{ message }], usage, model }: Item): Generator<Event> {
  const counts = openAiUsage(usage?.prompt_tokens, usage?.completion_tokens, usage?.prompt_tokens_details);
  yield response(textOf(message.content ?? message.refusal), counts, model);
  for (const made of message.tool_calls ?? []) {
    const tool = made.function ?? made.custom;
    yield call(made.id, tool.name, tool.arguments ?? tool.input);
  }
}

function openAiUsage(input_tokens?: number, output_tokens?: number, cache?: Item): Usage {
  const { cached_tokens, cache_write_tokens } = cache ?? {};
  return { input_tokens, output_tokens, cached_tokens, cache_write_tokens };
}

export function* anthropicMessage({ content, usage, model }: Item): Generator<Event> {
  const cached_tokens = usage?.cache_read_input_tokens ?? 0;
  const cache_write_tokens = usage?.cache_creation_input_tokens ?? 0;
  const input_tokens = (usage?.input_tokens ?? 0) + cached_tokens + cache_write_tokens;
  const counts = { input_tokens, output_tokens: usage?.output_tokens, cached_tokens, cache_write_tokens };
  const rates = {
    cache_write_1h_tokens: usage?.cache_creation?.ephemeral_1h_input_tokens || undefined,
    tier: usage?.speed === "fast" ? ("fast" as const) : undefined,
    regional: usage?.inference_geo === "us" || undefined,
  };
  yield response(textOf(content), { ...counts, ...rates }, model);
  for (const block of content) {
    if (is(block, "tool_use")) yield call(block.id, block.name, block.input);
  }
  yield* resultBlocks(content);
}

function resultBlocks(content: Item[]): Event[] {
  const blocks = content.filter((block) => is(block, "tool_result"));
  return blocks.map((block) => result(block.tool_use_id, block.content, block.is_error));
}

function* responseItems({ output, usage, model }: Item): Generator<Event> {
  const items: Item[] = output;
  const text = textOf(items.flatMap((item) => (item.type === "message" ? item.content : [])));
  yield response(text, openAiUsage(usage?.input_tokens, usage?.output_tokens, usage?.input_tokens_details), model);
  yield* items.filter((item) => is(item, "_call")).map(callItem);
  for (const item of items) {
    if (is(item, "_call_output")) {
      yield outputItem(item);
    } else if (is(item, "_call") && !item.call_id) {
      // The provider ran it, and may not say what came of it.
      const outcome = item.error ?? item.output ?? item.outputs ?? item.results;
      yield result(item.id, outcome, Boolean(item.error) || item.status === "failed");
    } else if (item.type === "compaction") {
      yield { type: "compaction" };
    }
  }
}

function callItem(item: Item): Event {
  const id = item.call_id ?? item.id;
  const tool = item.name ?? item.type.replace(/_call$/, "");
  const { commands, timeout_ms } = item.action ?? {};
  if (commands) return call(id, tool, { command: commands.join("\n"), timeout_ms });
  // Calls whose input is not told must not pass for the same call.
  return call(id, tool, INPUTS.map((key) => item[key]).find(Boolean) ?? id);
}

function outputItem({ type, call_id, output, status }: Item): Event {
  if (type !== "shell_call_output" || !Array.isArray(output)) return result(call_id, output, status === "failed");
  const streams = output.flatMap((command) => [command.stdout, command.stderr]).filter(Boolean);
  // As of a script, the last command's code is the whole call's.
  const outcome = output.at(-1)?.outcome;
  const failed = status === "failed" || outcome?.type === "timeout";
  return { ...result(call_id, streams.join("\n"), failed), exit_code: outcome?.exit_code };
}
