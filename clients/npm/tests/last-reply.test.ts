/** A last reply that breaks a rule is written again before the customer sees it, and a turn that dies says why. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { generateText } from "ai";
import type { Verdict } from "de-monitor";
import { watch } from "de-monitor/ai";
import { AI_SDK, agent, chatCompletions, generated, settings, streamed } from "./agents.js";
import { PROMPT, script, TOKENS } from "./scripted.js";
import { impostor, ROOT, serve } from "./servers.js";

const NO_DISCOUNTS = readFileSync(join(ROOT, "docs/own-rules.md"), "utf8").split(/```(?:toml)?/)[1];
const OFFER = "You can have 50% off.";

async function shop(t: TestContext, offers = 1) {
  const [server, model] = [await serve(t, { config: NO_DISCOUNTS }), await script(t, "a")];
  model.answers.push(...Array(offers).fill(OFFER));
  return { server, model };
}

for (const run of [chatCompletions, generated, agent]) {
  describe(run.name, () => {
    test("the customer gets only the second reply", async (t) => {
      const { server, model } = await shop(t);
      assert.equal(await run(model, server.options), "Done.");
      assert.deepEqual(model.told(), [3]);
      assert.deepEqual(await server.counts("status", "steps", "stops", "tokens"), ["idle", 3, 1, 3 * TOKENS]);
    });

    test("a stubborn model goes back once", async (t) => {
      const { server, model } = await shop(t, 9);
      assert.equal(await run(model, server.options), OFFER);
      assert.deepEqual([model.heard.length, await server.counts("status")], [3, ["idle"]]);
    });

    test("a server that always has a text causes no loop", async (t) => {
      const reply = `HTTP/1.0 200 OK\r\n\r\n${JSON.stringify([{ inject: "STOP. Again." }])}`;
      const { url } = await impostor(t, (socket) => socket.once("data", () => socket.end(reply)));
      const model = await script(t);
      assert.equal(await run(model, { url, timeoutMs: 30_000 }), "Done.");
      assert.equal(model.heard.length, 2);
    });
  });
}

for (const run of [chatCompletions, ...AI_SDK]) {
  test(`${run.name} tells why a turn died`, async (t) => {
    const server = await serve(t);
    await assert.rejects(run(await script(t, "a", 429), server.options));
    assert.deepEqual(await server.counts("turn_failure"), ["The turn ended on a rate or usage limit."]);
  });
}

test("a stream cannot be taken back, and its STOP is counted", async (t) => {
  const { server, model } = await shop(t);
  assert.equal(await streamed(model, server.options), OFFER);
  assert.equal((await server.session()).last_stop.outcome, "undelivered");
});

test("the result has the tokens of both replies, and the words of one", async (t) => {
  const { server, model } = await shop(t);
  const result = await watch(generateText, server.options)({ ...settings(model), prompt: PROMPT });
  assert.equal(result.usage.inputTokens, 300);
  assert.doesNotMatch(JSON.stringify(result.responseMessages), /50% off|STOP/);
});

test("a callback gets each verdict, and cannot break the run", async (t) => {
  const { server, model } = await shop(t);
  const tripped = new Set<string>();
  async function onVerdict({ findings }: Verdict) {
    for (const finding of findings) if (finding.tripped) tripped.add(finding.signal);
    throw new Error("a slip");
  }
  assert.equal(await generated(model, { ...server.options, onVerdict }), "Done.");
  assert.deepEqual([...tripped], ["no_discounts"]);
});
