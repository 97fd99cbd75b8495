/**
 * A scripted model behind three APIs, and the tool that it calls.
 *
 * A step is a room to `book`, a list of rooms to book at once, a shell command, or an HTTP status to fail with. When the
 * steps run out, or it is told to stop, it gives the next of its `answers`, else "Done.".
 */

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { listen } from "./servers.js";

type Step = string | string[] | { command: string } | number;
type Call = { id: string; name: string; input: object };
export type Model = Awaited<ReturnType<typeof script>>;

export const PROMPT = "Book a room";
export const STUCK: string[] = Array(8).fill("closed");
export const HEALTHY = [..."abcdefgh"];
// Of every response: 40 plain tokens, 20 read from the cache, 40 written to it, and 10 of output.
export const TOKENS = 90;
export const DOLLARS = 0.04 + 0.002 + 0.08 + 0.05;
const CACHE = { cached_tokens: 20, cache_write_tokens: 40 };

export const FIRE = new Error("the room is on fire");

export function book({ room }: { room: string }): string {
  if (room === "on fire") throw FIRE;
  return room === "closed" ? "Error: the cost centre is closed" : `Booked ${room}`;
}

function completions(calls: Call[], answer: string, isStream: boolean) {
  const tool_calls = calls.map(({ id, name, input }, index) => {
    return { index, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
  });
  const message = { role: "assistant", ...(calls.length ? { content: null, tool_calls } : { content: answer }) };
  const choice = {
    index: 0,
    [isStream ? "delta" : "message"]: message,
    finish_reason: calls.length ? "tool_calls" : "stop",
  };
  return { choices: [choice], usage: { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: CACHE } };
}

function responses(calls: Call[], text: string) {
  const made = calls.map(({ id, name, input }) => {
    return { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
  });
  const answer = { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  const usage = { input_tokens: 100, output_tokens: 10, input_tokens_details: CACHE };
  return { object: "response", output: made.length ? made : [answer], usage };
}

function messages(calls: Call[], text: string) {
  const content = calls.length ? calls.map((call) => ({ type: "tool_use", ...call })) : [{ type: "text", text }];
  const usage = { input_tokens: 40, cache_read_input_tokens: 20, cache_creation_input_tokens: 40, output_tokens: 10 };
  return { type: "message", role: "assistant", content, usage };
}

function callsOf(step: Exclude<Step, number>): Call[] {
  return [step].flat().map((one) => {
    return {
      id: randomUUID(),
      ...(typeof one === "string" ? { name: "book", input: { room: one } } : { name: "shell", input: one }),
    };
  });
}

export async function script(t: TestContext, ...steps: Step[]) {
  /** The last message of each request. */
  const heard: string[] = [];
  const answers: string[] = [];
  const server = createServer(async (request, reply) => {
    const body = JSON.parse(await text(request));
    const last = (body.messages ?? body.input).at(-1);
    const said: string = last.output ?? last.content[0]?.content ?? last.content;
    heard.push(said);
    const step = (/^(STOP|WRAP UP)\. /.test(said) ? undefined : steps.shift()) ?? [];
    if (typeof step === "number") {
      reply.writeHead(step, { "Content-Type": "application/json" }).end('{"error": {"message": "scripted failure"}}');
      return;
    }
    const wire = [completions, responses, messages].find(({ name }) => request.url?.endsWith(name));
    const calls = callsOf(step);
    const answer = (calls.length ? undefined : answers.shift()) ?? "Done.";
    const json = JSON.stringify({ id: randomUUID(), model: "scripted", ...wire?.(calls, answer, body.stream) });
    reply.writeHead(200, { "Content-Type": body.stream ? "text/event-stream" : "application/json" });
    reply.end(body.stream ? `data: ${json}\n\ndata: [DONE]\n\n` : json);
  });
  const access = { baseURL: (await listen(t, server)).url, apiKey: "none", maxRetries: 0 };
  /** The numbers of the requests that ended in such a text. */
  const told = (word = "STOP. ") => heard.flatMap((said, index) => (said.startsWith(word) ? [index + 1] : []));
  return { access, answers, heard, told };
}
