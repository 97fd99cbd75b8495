/** The Vercel AI SDK off the happy path. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { generateText, isStepCount, type ModelMessage, streamText, ToolLoopAgent, tool } from "ai";
import { report } from "de-monitor";
import { watch } from "de-monitor/ai";
import { z } from "zod";
import { AI_SDK, settings } from "./agents.js";
import { FIRE, HEALTHY, PROMPT as prompt, STUCK, script } from "./scripted.js";
import { serve } from "./servers.js";

for (const run of AI_SDK) {
  test(`${run.name}: a tool that throws has failed, and the model hears what it would unwatched`, async (t) => {
    const [server, model, unwatched] = [await serve(t), await script(t, "on fire"), await script(t, "on fire")];
    await run(model, server.options);
    await generateText({ ...settings(unwatched), prompt });
    assert.deepEqual(model.heard, unwatched.heard);
    assert.deepEqual(await server.counts("calls", "errors"), [1, 1]);
  });
}

test("the limit on steps ends the turn with its last results, which the caller gets unchanged", async (t) => {
  const [server, model] = [await serve(t), await script(t, "a", ["b", "on fire"], "c")];
  const result = await watch(generateText, server.options)({ ...settings(model), prompt, stopWhen: isStepCount(2) });
  // This compiles only if the tools' types have come through.
  const outputs: string[] = result.finalStep.staticToolResults.map(({ output }) => output);
  assert.deepEqual(outputs, ["Booked b"]);
  assert.equal(result.finalStep.content.find((part) => part.type === "tool-error")?.error, FIRE);
  assert.deepEqual(await server.counts("status", "calls", "errors"), ["idle", 3, 1]);
});

test("the caller's callbacks and prepareStep still count", async (t) => {
  const [server, model] = [await serve(t), await script(t, ...STUCK)];
  const seen: string[] = [];
  await watch(
    generateText,
    server.options,
  )({
    ...settings(model),
    prompt,
    prepareStep: ({ messages }) => {
      seen.push("prepare");
      return { messages: [...messages, { role: "user", content: "Go on." }] };
    },
    onLanguageModelCallEnd: () => void seen.push("reply"),
    onFinish: () => void seen.push("end"),
  });
  assert.deepEqual(model.heard.slice(0, 4), Array(4).fill("Go on."));
  assert.deepEqual(model.told(), [5]);
  assert.deepEqual(seen, [...Array(5).fill(["prepare", "reply"]).flat(), "end"]);
});

test("one agent serves runs side by side, with its own prepareCall and callbacks", async (t) => {
  const [server, stuck, healthy] = [await serve(t), await script(t, ...STUCK), await script(t, ...HEALTHY)];
  const ends: string[] = [];
  const own = new ToolLoopAgent({
    ...settings(healthy),
    id: "booker",
    callOptionsSchema: z.boolean(),
    prepareCall: ({ options, ...given }) => ({ ...given, ...settings(options ? stuck : healthy) }),
    onEnd: () => void ends.push("agent"),
  });
  const agent = watch(own, server.options);
  const onEnd = () => void ends.push("call");
  await Promise.all([true, false].map((options) => agent.generate({ prompt, options, onEnd })));
  assert.deepEqual([stuck.told(), healthy.told(), agent.id], [[5], [], "booker"]);
  assert.deepEqual(ends.sort(), ["agent", "agent", "call", "call"]);
});

test("an aborted stream ends the turn", async (t) => {
  const [server, model, stop] = [await serve(t), await script(t, ...HEALTHY), new AbortController()];
  const given = { ...settings(model), prompt, abortSignal: stop.signal, onStepEnd: () => stop.abort() };
  await watch(streamText, server.options)(given).consumeStream();
  assert.deepEqual(await server.counts("status"), ["idle"]);
});

test("a prepareStep that throws ends a stream's turn", async (t) => {
  const [server, model] = [await serve(t), await script(t, ...HEALTHY)];
  const prepareStep = ({ stepNumber }: { stepNumber: number }) => (stepNumber ? Promise.reject(FIRE) : undefined);
  await watch(streamText, server.options)({ ...settings(model), prompt, prepareStep, onError() {} }).consumeStream();
  assert.deepEqual(await server.counts("status", "calls"), ["idle", 1]);
});

test("a chat is one session, and each new request from the user is no loop", async (t) => {
  const [server, model] = [await serve(t), await script(t, ...STUCK.flatMap((room) => [room, []]))];
  const generate = watch(generateText, { ...server.options, session: "chat" });
  const messages: ModelMessage[] = [];
  for (let turn = 0; turn < 5; turn++) {
    messages.push({ role: "user", content: "Try again" });
    messages.push(...(await generate({ ...settings(model), messages })).responseMessages);
  }
  assert.deepEqual(await server.counts("session", "status", "calls", "stops"), ["chat", "idle", 5, 0]);
});

for (const [decision, told] of [
  [{ approved: false }, [3]],
  [{ approved: false, reason: "Use unlink instead" }, []],
  [{ approved: true }, []],
] as const) {
  test(`the answer ${JSON.stringify(decision)} is reported`, async (t) => {
    const [server, model] = [
      await serve(t),
      await script(t, { command: "rm notes.txt" }, { command: "unlink notes.txt" }),
    ];
    const shell = tool({
      inputSchema: z.object({ command: z.string() }),
      needsApproval: ({ command }) => command.startsWith("rm"),
      execute: () => "",
    });
    const messages: ModelMessage[] = [{ role: "user", content: prompt }];
    const generate = () =>
      watch(generateText, { ...server.options, session: "s" })({ ...settings(model), tools: { shell }, messages });
    const paused = await generate();
    const approvalId = String(paused.content.find((part) => part.type === "tool-approval-request")?.approvalId);
    messages.push(...paused.responseMessages);
    messages.push({ role: "tool", content: [{ type: "tool-approval-response", approvalId, ...decision }] });
    await generate();
    assert.deepEqual(model.told(), told);
    assert.deepEqual(await server.counts("status", "calls"), ["idle", 2]);
  });
}

test("a call that the caller answers is no stall, and a loop of them is stopped", { timeout: 60_000 }, async (t) => {
  const [server, model] = [await serve(t, { config: "stall_seconds = 1" }), await script(t, ...STUCK)];
  const generate = watch(generateText, { ...server.options, session: "s" });
  const tools = { book: tool({ inputSchema: z.object({ room: z.string() }) }) };
  const messages: ModelMessage[] = [{ role: "user", content: prompt }];
  const output = { type: "error-text", value: "closed" } as const;
  const step = async () => {
    const { responseMessages, toolCalls } = await generate({ ...settings(model), tools, messages });
    const content = toolCalls.map(({ toolCallId, toolName }) => ({
      type: "tool-result" as const,
      toolCallId,
      toolName,
      output,
    }));
    messages.push(...responseMessages, { role: "tool", content });
  };
  await step();
  // A session that fell silent later shows that the watch has come by.
  await report("hung", [{ type: "user_message" }], server.options);
  const stalled = async () => (await server.sessions()).filter(({ status }) => status === "stalled");
  while (!(await stalled()).length) await setTimeout(50);
  assert.deepEqual(
    (await stalled()).map(({ session }) => session),
    ["hung"],
  );
  for (let more = 0; more < 4; more++) await step();
  assert.deepEqual(model.told(), [5]);
});
