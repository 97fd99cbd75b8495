// A Vercel AI SDK agent on a scripted model, traced by the real exporter: `vercel_agent.js SCRIPT [OPTION...]`.

import { setTimeout as sleep } from "node:timers/promises";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { detectResources, envDetector } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

const [script, ...options] = process.argv.slice(2);
const Processor = options.includes("singly") ? SimpleSpanProcessor : BatchSpanProcessor;
const provider = new NodeTracerProvider({
  resource: detectResources({ detectors: [envDetector] }),
  // By default it drops spans past 30 requests at once, which a scripted model is quick enough to reach.
  spanProcessors: [new Processor(new OTLPTraceExporter({ concurrencyLimit: 1000 }))],
});
provider.register();
const enrichSpan = () => (options.includes("named") ? { "gen_ai.conversation.id": "trip" } : {});
registerTelemetry(options.includes("legacy") ? new LegacyOpenTelemetry() : new OpenTelemetry({ enrichSpan }));

/** @typedef {[tool: string, room: number][]} Step One without calls is an answer. */

/** @param {Step[]} steps */
function scripted(steps) {
  const usage = {
    inputTokens: { total: 1000, noCache: 300, cacheRead: 600, cacheWrite: 100 },
    outputTokens: { total: 50, text: 50, reasoning: 0 },
  };
  const text = "The zanzibar suite is settled.";
  const respond = () => {
    const calls = (steps.shift() ?? []).map(([toolName, room]) => ({
      type: /** @type {const} */ ("tool-call"),
      toolCallId: crypto.randomUUID(),
      toolName,
      input: JSON.stringify({ room }),
    }));
    /** @type {{unified: "tool-calls" | "stop", raw: undefined}} */
    const finishReason = { unified: calls.length ? "tool-calls" : "stop", raw: undefined };
    return { calls, finishReason };
  };
  return new MockLanguageModelV4({
    modelId: "claude-sonnet-4-5",
    doGenerate: async () => {
      const { calls, finishReason } = respond();
      return { content: calls.length ? calls : [{ type: "text", text }], finishReason, usage, warnings: [] };
    },
    doStream: async () => {
      const { calls, finishReason } = respond();
      const words = /** @type {const} */ ([
        { type: "text-start", id: "t" },
        { type: "text-delta", id: "t", delta: text },
        { type: "text-end", id: "t" },
      ]);
      const finish = /** @type {const} */ ({ type: "finish", finishReason, usage });
      return {
        stream: simulateReadableStream({ chunks: [...(calls.length ? calls : words), finish], chunkDelayInMs: 3 }),
      };
    },
  });
}

const inputSchema = z.object({ room: z.number() });
const book = tool({
  inputSchema,
  execute: async ({ room }) => {
    // Parallel calls end in another order than they began in.
    await sleep(room === 1 ? 30 : 0);
    if (room === 13) throw new Error("The zanzibar suite is closed.");
    return `Booked zanzibar suite ${room}.`;
  },
});
const inspect = tool({ inputSchema, execute: ({ room }) => run("inspector", [[["book", room]], []]) });

/**
 * @param {string} functionId
 * @param {Step[]} steps
 * @returns {Promise<string>}
 */
async function run(functionId, steps) {
  const records = !options.includes("private");
  const call = {
    model: scripted(steps),
    prompt: "Book the zanzibar suite.",
    tools: { book, inspect },
    stopWhen: stepCountIs(50),
    telemetry: { functionId, recordInputs: records, recordOutputs: records },
  };
  return options.includes("streaming") ? await streamText(call).text : (await generateText(call)).text;
}

/** @type {(rooms: number[]) => Step[]} */
const inTurn = (rooms) => rooms.map((room) => [["book", room]]);
/** @type {Record<string, Step[][]>} The steps of each turn. */
const SCRIPTS = {
  healthy: [[inTurn([1, 2, 3]).flat(), ...inTurn([4, 5, 6, 7, 8, 9, 10, 11, 12, 13]), []]],
  delegating: [[[1, 2].map((room) => ["inspect", room]), [["book", 3]], []]],
  stuck: [[...inTurn(Array(12).fill(7)), []]],
  failing: [[...inTurn(Array(12).fill(13)), []]],
  // The same call in each of many turns is no loop.
  chat: Array.from({ length: 8 }, () => [[["book", 7]], []]),
};

async function runAll() {
  for (const steps of SCRIPTS[script]) await run("concierge", steps);
}

if (options.includes("wrapped")) {
  // As a web server would: only its own span, which ends last, names the conversation.
  const attributes = { "gen_ai.conversation.id": "trip" };
  await trace
    .getTracer("shop")
    .startActiveSpan("POST /chat", { attributes }, (span) => runAll().then(() => span.end()));
} else {
  await runAll();
}
await provider.shutdown();
