// The page that `report --html` writes, in real Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { open, program } from "./browser.js";
import { folder } from "./server.js";

const MARKUP = "</script><img src=x onerror=alert(1)><!--";

function session(name, week, calls) {
  const common = { session: name, ts: 1_780_000_000 + week * 604_800 };
  const usage = { input_tokens: 10_000, output_tokens: 2000 };
  const step = [
    { ...common, type: "assistant_message", model: "claude-opus-4-5", usage },
    {
      ...common,
      type: "tool_result",
      tool: "Bash",
      input: { command: "python a.py" },
      output: "sh: 1: python: not found",
      error: true,
    },
  ];
  return [{ ...common, type: "session_start", cwd: MARKUP }, ...Array(calls).fill(step).flat()];
}

test("it draws its charts from one file, on a phone too, and names stay text", async (t) => {
  const home = folder();
  const events = [...session("stuck", 0, 6), ...session("fine", 2, 1)];
  writeFileSync(join(home, "a.jsonl"), events.map((event) => JSON.stringify(event)).join("\n"));
  execFileSync(program, ["report", "a.jsonl", "--html", "report.html"], { cwd: home, env: { HOME: home } });
  const page = await open(t, pathToFileURL(join(home, "report.html")).href, { viewport: { width: 375, height: 700 } });
  await page.locator("canvas").nth(1).waitFor();
  assert.equal(await page.locator("article:has(blockquote) h3").innerText(), MARKUP);
  assert.equal(await page.locator("img").count(), 0);
  assert.match(
    await page.locator("main").innerText(),
    /\$0\.70.*Where the money went.*AGENTS\.md.*a missing command: python.*STOP\. Bash \(python\)/s,
  );
  const costliest = page.locator(".panel", { hasText: "Costliest sessions" });
  const names = () => costliest.locator("summary").allInnerTexts();
  assert.deepEqual(await names(), ["stuck", "fine"]);
  await costliest.getByRole("button", { name: "date" }).click();
  await costliest.getByRole("button", { name: "session" }).click();
  assert.deepEqual(await names(), ["fine", "stuck"]);
  await costliest.locator(".table").evaluate((table) => table.scrollBy(1000, 0));
  assert.ok((await costliest.getByText("fine", { exact: true }).boundingBox()).x > 0, "the first column stays in view");
  await costliest.getByText("fine", { exact: true }).click();
  await costliest.getByText("de-monitor explain --session=fine a.jsonl").waitFor();
  assert.equal(await page.evaluate(() => performance.getEntriesByType("resource").length), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page
    .locator(".u-over")
    .first()
    .hover({ position: { x: 50, y: 50 } });
  assert.match(await page.locator(".u-legend").first().innerText(), /2026-05-25.*\$0\.60/s);
});
