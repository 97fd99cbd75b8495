/** What holds on every framework. */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AGENTS } from "./agents.js";
import { DOLLARS, HEALTHY, PROMPT, STUCK, script, TOKENS } from "./scripted.js";
import { dead, impostor, serve, setVariables } from "./servers.js";

for (const run of AGENTS) {
  describe(run.name, () => {
    test("a stuck run is told in its next request", async (t) => {
      const [server, model] = [await serve(t), await script(t, ...STUCK)];
      assert.equal(await run(model, server.options), "Done.");
      assert.deepEqual(model.told(), [5]);
      assert.deepEqual(await server.counts("status", "steps", "calls", "errors", "stops"), ["idle", 5, 4, 4, 1]);
    });

    test("a healthy run hears nothing, and is counted", async (t) => {
      const [server, model] = [await serve(t), await script(t, ...HEALTHY, ["x", "y", "y"])];
      assert.equal(await run(model, server.options), "Done.");
      assert.deepEqual(model.heard.slice(0, 9), [PROMPT, ...HEALTHY.map((room) => `Booked ${room}`)]);
      const counts = await server.counts("status", "steps", "calls", "errors", "stops", "tokens");
      assert.deepEqual(counts, ["idle", 10, 11, 0, 0, 10 * TOKENS]);
      assert.ok(Math.abs((await server.session()).dollars - 10 * DOLLARS) < 1e-6);
    });

    test("a dead server disturbs nothing", async (t) => {
      const model = await script(t, ...STUCK);
      assert.equal(await run(model, { url: await dead(t) }), "Done.");
      assert.deepEqual(model.heard.slice(1), Array(8).fill("Error: the cost centre is closed"));
    });

    test("a deaf server disturbs nothing", async (t) => {
      const [{ url, connections }, model] = [await impostor(t, () => {}), await script(t, "a")];
      assert.equal(await run(model, { url }), "Done.");
      assert.ok(connections.length);
    });

    test("a model that fails ends the turn", async (t) => {
      const server = await serve(t);
      await assert.rejects(run(await script(t, "a", 400), server.options), /scripted failure/);
      assert.deepEqual(await server.counts("status", "calls"), ["idle", 1]);
    });

    test("a budget from the environment winds the run up", async (t) => {
      const [server, model] = [await serve(t), await script(t, ...HEALTHY)];
      setVariables(t, { DE_MONITOR_BUDGET: "steps=4" });
      await run(model, server.options);
      assert.deepEqual(model.told("WRAP UP. "), [4]);
    });

    for (const [session, calls] of [
      [undefined, [4, 9, 9, 9]],
      ["shared", [31]],
    ] as const) {
      test(`runs side by side are kept apart, with the session ${session}`, async (t) => {
        const [server, healthy] = [await serve(t), ["closed", ...HEALTHY]];
        const models = await Promise.all([STUCK, healthy, healthy, healthy].map((steps) => script(t, ...steps)));
        await Promise.all(models.map((model) => run(model, { ...server.options, session })));
        assert.deepEqual(
          models.map((model) => model.told()),
          [[5], [], [], []],
        );
        assert.deepEqual((await server.sessions()).map((one) => one.calls).sort(), calls);
      });
    }
  });
}
