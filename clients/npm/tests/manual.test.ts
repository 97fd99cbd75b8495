/** The manual's snippets, run as they are written. The Claude Agent SDK's runs in the rig. */

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { generateText } from "ai";
import OpenAI from "openai";
import { runTool, settings } from "./agents.js";
import { type Model, PROMPT, STUCK, script } from "./scripted.js";
import { ROOT, serve, setVariables } from "./servers.js";

const MANUAL = readFileSync(join(ROOT, "docs/own-agents.md"), "utf8");

/** What each snippet takes for granted, by what it imports. */
const NAMES = {
  "de-monitor/ai": (model: Model) => ({ generateText, ...settings(model), prompt: PROMPT }),
  "de-monitor": (model: Model) => {
    const messages = [{ role: "user", content: PROMPT }];
    return { client: new OpenAI(model.access), model: "scripted", messages, tools: [], runTool };
  },
};

for (const [entry, names] of Object.entries(NAMES)) {
  test(`the snippet for ${entry} stops a stuck agent`, async (t) => {
    const [server, model] = [await serve(t), await script(t, ...STUCK, ...STUCK)];
    const snippet = MANUAL.split(/^```(?:js)?$/m).find((block) => block.includes(`from "${entry}";`));
    const file = new URL(`${entry.replace("/", "-")}-snippet.js`, import.meta.url);
    writeFileSync(file, String(snippet));
    setVariables(t, { DE_MONITOR_URL: server.options.url });
    Object.assign(globalThis, names(model));
    await import(file.href);
    assert.equal(model.told().length, 1);
  });
}
