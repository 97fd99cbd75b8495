// The dashboard in real Chromium, against the real server.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open, program } from "./browser.js";

async function serve(t, { address = "127.0.0.1:0", env = {} } = {}) {
  const home = mkdtempSync(join(tmpdir(), "de-monitor-"));
  const server = spawn(program, ["serve", "--listen", address, "--store", "memory"], { env: { HOME: home, ...env } });
  t.after(() => {
    server.kill("SIGKILL");
    rmSync(home, { recursive: true });
  });
  const url = String(await once(server.stderr, "data")).match(/http:\S+/)[0];
  const post = (events) => fetch(`${url}/events`, { method: "POST", body: JSON.stringify(events) });
  return { server, url, post };
}

const call = (session, more) => ({ session, type: "tool_call", tool: "Bash", input: { command: "make" }, ...more });
const stuck = (session, more) => Array(9).fill(call(session, more));

test("it goes from the empty state to a live list, worst first", async (t) => {
  const { url, post } = await serve(t);
  const page = await open(t, url);
  await page.getByText("de-monitor install claude-code").waitFor();
  const start = { session: "bad", type: "session_start", cwd: "/srv/shop", host: "codex", labels: { job: "nightly" } };
  await post([call("a-fine"), start, ...stuck("bad")]);
  await page.locator(".row").nth(1).waitFor();
  assert.match(
    await page.locator(".row").first().innerText(),
    /shop\s+degraded\s+bad\s+codex\s+job=nightly.*called 9 times/s,
  );
  assert.equal(await page.title(), "(1) de-monitor");
  await page.getByRole("button", { name: "healthy" }).click();
  await page.locator(".row.degraded").waitFor({ state: "detached" });
});

test("a session can be opened, read and muted by keyboard alone", async (t) => {
  const { url, post } = await serve(t);
  await post([
    ...stuck("a"),
    { session: "b", type: "session_start", budget: { steps: 40 } },
    ...stuck("b", { agent: "helper" }),
  ]);
  const page = await open(t, url);
  await page.locator(".row").first().waitFor();
  for (const key of ["/", "Tab", "Tab", "ArrowDown"]) await page.keyboard.press(key);
  // A refresh that reorders the rows must not take the focus away.
  await post([{ session: "a", type: "session_end" }]);
  await page.locator(".row.ended").waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".chart .stop").nth(1).waitFor();
  assert.equal(await page.locator(".axis").count(), 7);
  assert.match(await page.locator("main").innerText(), /ignored.*9 of 40 used.*helper/s);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("button", { name: "Unmute" }).waitFor();
  assert.equal((await (await fetch(`${url}/sessions/b`)).json()).muted, true);
  await page.keyboard.press("Escape");
  await page.locator(".row", { hasText: "muted" }).waitFor();
});

test("ids, labels and paths are text, and fit a phone in light and dark", async (t) => {
  const { url, post } = await serve(t);
  const text = `<img src=x onerror=alert(1)>%41+#?${"w".repeat(150)}`;
  await post([
    { session: text, type: "session_start", cwd: text, host: text, labels: { [text]: text } },
    ...stuck(text, { agent: text }),
  ]);
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(t, url, { colorScheme, viewport: { width: 360, height: 700 } });
    const width = () => page.evaluate(() => document.documentElement.scrollWidth);
    await page.locator(".row").waitFor();
    assert.deepEqual([await page.locator("main img").count(), await width()], [0, 360]);
    await page.locator(".row").click();
    await page.locator(".chart").waitFor();
    assert.deepEqual(
      [await page.locator("main h1").innerText(), await page.locator("main img").count(), await width()],
      [text, 0, 360],
    );
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(backgrounds.size, 2);
});

test("it says when the server is lost, and recovers", async (t) => {
  const { server, url } = await serve(t);
  const page = await open(t, url);
  await page.getByText("Live", { exact: true }).waitFor();
  server.kill("SIGKILL");
  await page.getByText("The server is not answering").waitFor();
  await serve(t, { address: new URL(url).host });
  await page.getByText("Live", { exact: true }).waitFor();
  assert.equal(await page.locator("#notice").isVisible(), false);
});

test("it asks for the token", async (t) => {
  const page = await open(t, (await serve(t, { env: { DE_MONITOR_TOKEN: "sesame" } })).url);
  for (const [token, answer] of [
    ["wrong", "That token was refused."],
    ["sesame", "No agent has been heard yet"],
  ]) {
    await page.locator("#token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText(answer).waitFor();
  }
});

test("with 10,000 sessions it holds one page, and asks only its own server", async (t) => {
  const { url, post } = await serve(t);
  await post(Array.from({ length: 10_000 }, (_, number) => call(`run-${String(number).padStart(4, "0")}`)));
  const page = await open(t, url);
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("Page 2 of 200").waitFor();
  assert.deepEqual(
    [await page.locator(".row").count(), await page.locator(".row strong").first().innerText()],
    [50, "run-0050"],
  );
  await page.getByRole("searchbox").fill("run-9999");
  await page.getByText("run-9999").waitFor();
  const addresses = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.name));
  assert.ok(addresses.every((address) => address.startsWith(url)));
});

test("a browser's EventSource reads the stream", async (t) => {
  const { url } = await serve(t);
  const page = await open(t, url);
  const listen = (event) =>
    new Promise((resolve) => {
      const source = new EventSource("stream");
      source.onopen = () => fetch("events", { method: "POST", body: JSON.stringify(event) });
      source.addEventListener("verdict", ({ data }) => resolve(JSON.parse(data).session));
    });
  assert.equal(await page.evaluate(listen, call("two\nlines")), "two\nlines");
});
