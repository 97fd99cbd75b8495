/**
 * Asks a Vercel AI SDK model again for a last reply that drew a STOP.
 *
 * The SDK's loop ends at a reply without calls, so this happens inside the step, which then has only the second reply.
 * A stream is left alone, as it has reached its reader already.
 */

import type { LanguageModel } from "ai";
import { call, type Event, response } from "./events.js";
import { textOf } from "./formats.js";
import type { Run } from "./run.js";

type Model = Extract<LanguageModel, { specificationVersion: "v4" }>;
type Request = Parameters<Model["doGenerate"]>[0];
type Reply = Awaited<ReturnType<Model["doGenerate"]>>;

export class SecondChance {
  /** The present step's replies have been reported here. */
  hasReported = false;

  constructor(private readonly run: Run) {}

  /** The model for the next step. A name, or a model of an older kind, stays as it is. */
  around(model: LanguageModel): LanguageModel {
    this.hasReported = false;
    if (typeof model === "string" || model.specificationVersion !== "v4") return model;
    const doGenerate = (request: Request) => this.generate(model, request);
    return new Proxy(model, {
      get(_, key) {
        const member = key === "doGenerate" ? doGenerate : Reflect.get(model, key);
        return typeof member === "function" ? member.bind(model) : member;
      },
    });
  }

  private async generate(model: Model, request: Request): Promise<Reply> {
    const first = await model.doGenerate(request);
    const isLast = first.finishReason.unified === "stop" && !first.content.some((part) => part.type === "tool-call");
    if (!isLast) return first;
    this.hasReported = true;
    const stop = await this.run.response(said(first, model), { canContinue: true });
    if (!stop) return first;
    const second = await model.doGenerate({
      ...request,
      prompt: [
        ...request.prompt,
        { role: "assistant", content: [{ type: "text", text: wordsOf(first) }] },
        { role: "user", content: [{ type: "text", text: stop }] },
      ],
    });
    await this.run.response(said(second, model));
    // The caller has paid for both.
    const inputTokens = sum(first.usage.inputTokens, second.usage.inputTokens);
    const outputTokens = sum(first.usage.outputTokens, second.usage.outputTokens);
    return { ...second, usage: { ...second.usage, inputTokens, outputTokens } };
  }
}

function wordsOf(reply: Reply): string {
  return textOf(reply.content.filter((part) => part.type === "text"));
}

function* said(reply: Reply, model: Model): Generator<Event> {
  const { inputTokens: input, outputTokens: output } = reply.usage;
  const cache = { cached_tokens: input.cacheRead, cache_write_tokens: input.cacheWrite };
  const usage = { input_tokens: input.total, output_tokens: output.total, ...cache };
  yield response(wordsOf(reply), usage, reply.response?.modelId ?? model.modelId);
  for (const part of reply.content) {
    if (part.type === "tool-call") yield call(part.toolCallId, part.toolName, part.input);
  }
}

function sum<Counts extends Record<string, number | undefined>>(first: Counts, second: Counts): Counts {
  const both = Object.entries(first).filter(([, count]) => count !== undefined);
  return { ...second, ...Object.fromEntries(both.map(([key, count = 0]) => [key, count + (second[key] ?? 0)])) };
}
