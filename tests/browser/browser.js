// The program under test, and pages in real Chromium that fail their test on any error.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const program =
  process.env.DE_MONITOR_BIN ?? fileURLToPath(new URL("../../target/release/de-monitor", import.meta.url));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
});
after(() => browser.close());

export async function open(t, url, options) {
  const page = await browser.newPage(options);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => assert.deepEqual(errors, []));
  t.after(() => page.close());
  await page.goto(url);
  return page;
}
