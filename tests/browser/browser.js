// The program under test, and pages in real Chromium that fail their test on any error.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after, afterEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";

export const program =
  process.env.DE_MONITOR_BIN ?? fileURLToPath(new URL("../../target/release/de-monitor", import.meta.url));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
});
const pageErrors = [];
after(() => browser.close());
afterEach(() => assert.deepEqual(pageErrors.splice(0).flat(), []));

export async function open(t, url, options) {
  const page = await browser.newPage(options);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
  t.after(() => page.close());
  // A test's own `after` that fails would keep those behind it from ending their processes.
  pageErrors.push(errors);
  await page.goto(url);
  return page;
}

export const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true };

/** Waits for the page to be so, and fails with what it was. */
export async function shows(read, expected) {
  const holds = (found) => (expected instanceof RegExp ? expected.test(found) : isDeepStrictEqual(found, expected));
  for (let tries = 0; tries < 200 && !holds(await read()); tries++) await sleep(50);
  (expected instanceof RegExp ? assert.match : assert.deepEqual)(await read(), expected);
}

export const textOf = (page, selector) => () => page.locator(selector).first().innerText();
export const rowsOf = (page) => () =>
  page.locator(".row").evaluateAll((rows) => rows.map((row) => decodeURIComponent(row.hash.slice(10))));
export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

export async function unlock(page, token) {
  await page.locator("#token").fill(token);
  await page.keyboard.press("Enter");
}
