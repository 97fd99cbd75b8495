/** An agent in each way that one can be run. Each takes a model and options, and gives the answer. */

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, isStepCount, streamText, ToolLoopAgent, tool } from "ai";
import { type Options, Session } from "de-monitor";
import { watch } from "de-monitor/ai";
import OpenAI from "openai";
import { z } from "zod";
import { book, type Model, PROMPT } from "./scripted.js";

export function runTool(call: OpenAI.ChatCompletionMessageToolCall): OpenAI.ChatCompletionToolMessageParam {
  const content = call.type === "function" ? book(JSON.parse(call.function.arguments)) : "";
  return { role: "tool", tool_call_id: call.id, content };
}

export async function chatCompletions(model: Model, options: Options) {
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: PROMPT }];
  await using monitor = new Session(options);
  try {
    while (true) {
      await monitor.beforeModel(messages);
      const reply = await new OpenAI(model.access).chat.completions.create({ model: "scripted", messages });
      const stop = await monitor.afterModel(reply, { canContinue: true });
      const message = reply.choices[0]?.message;
      if (!message || !(message.tool_calls || stop)) return message?.content;
      messages.push(message, ...(message.tool_calls ?? []).map(runTool));
    }
  } catch (error) {
    await monitor.end(error);
    throw error;
  }
}

async function responses(model: Model, options: Options) {
  const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: PROMPT }];
  await using monitor = new Session(options);
  while (true) {
    await monitor.beforeModel(input);
    const reply = await new OpenAI(model.access).responses.create({ model: "scripted", input });
    await monitor.afterModel(reply);
    if (reply.output_text) return reply.output_text;
    const calls = reply.output.filter((item) => item.type === "function_call");
    input.push(...calls);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: book(JSON.parse(call.arguments)) });
    }
  }
}

async function anthropic(model: Model, options: Options) {
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: PROMPT }];
  await using monitor = new Session(options);
  while (true) {
    await monitor.beforeModel(messages);
    const reply = await new Anthropic(model.access).messages.create({ model: "scripted", max_tokens: 100, messages });
    await monitor.afterModel(reply);
    if (reply.content[0]?.type === "text") return reply.content[0].text;
    const results = reply.content
      .filter((block) => block.type === "tool_use")
      .map(({ id, input }) => ({ type: "tool_result" as const, tool_use_id: id, content: book(Object(input)) }));
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  }
}

export function settings({ access }: Model) {
  // This provider does not read cache writes by itself.
  const convertUsage = () => ({
    inputTokens: { total: 100, noCache: 40, cacheRead: 20, cacheWrite: 40 },
    outputTokens: { total: 10, text: 10, reasoning: 0 },
  });
  const model = createOpenAICompatible({ name: "scripted", ...access, convertUsage })("scripted");
  const tools = { book: tool({ inputSchema: z.object({ room: z.string() }), execute: book }) };
  return { model, tools, stopWhen: isStepCount(50), maxRetries: 0 };
}

export async function generated(model: Model, options: Options) {
  return (await watch(generateText, options)({ ...settings(model), prompt: PROMPT })).text;
}

async function read(stream: AsyncIterable<{ type: string; text?: string; error?: unknown }>) {
  const parts = [];
  for await (const part of stream) parts.push(part);
  const failure = parts.find((part) => part.type === "error");
  if (failure) throw failure.error;
  return parts.map((part) => (part.type === "text-delta" ? part.text : "")).join("");
}

export async function streamed(model: Model, options: Options) {
  return read(watch(streamText, options)({ ...settings(model), prompt: PROMPT, onError() {} }).stream);
}

export async function agent(model: Model, options: Options) {
  return (await watch(new ToolLoopAgent(settings(model)), options).generate({ prompt: PROMPT })).text;
}

async function streamedAgent(model: Model, options: Options) {
  const watched = watch(new ToolLoopAgent({ ...settings(model), onError() {} }), options);
  return read((await watched.stream({ prompt: PROMPT })).stream);
}

export const AI_SDK = [generated, streamed, agent, streamedAgent];
export const AGENTS = [chatCompletions, responses, anthropic, ...AI_SDK];
