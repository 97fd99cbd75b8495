// What holds on every page: outages, the token, and addresses typed by hand.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, shows, textOf, unlock } from "./browser.js";
import { call, many, serve } from "./server.js";

test("an outage is told in view, and ends at the token's form if there now is one", async (t) => {
  const { server, url, post } = await serve(t);
  await post(many(50));
  const page = await open(t, url);
  await page.locator(".row").last().scrollIntoViewIfNeeded();
  server.kill("SIGKILL");
  await shows(textOf(page, "#notice"), /The server is not answering/);
  const { y } = await page.locator("#notice").boundingBox();
  assert.ok(y >= 0 && y < 100 && (await page.evaluate(() => scrollY)) > 1000);
  assert.equal(await page.title(), "Server lost · de-monitor");
  await serve(t, { port: new URL(url).port, token: "sesame" });
  await shows(() => page.title(), "Token needed · de-monitor");
  await unlock(page, "wrong");
  await page.getByText("That token was refused.").waitFor();
  await unlock(page, "sesame");
  await page.getByText("No agent has been heard yet").waitFor();
  assert.deepEqual([await page.title(), await page.locator("#notice").isVisible()], ["de-monitor", false]);
});

test("a mistake in the address is named, and is no outage", async (t) => {
  const { url } = await serve(t);
  const page = await open(t, `${url}/#/?status=ill`);
  await shows(textOf(page, "#notice"), /`status` must be/);
  assert.equal(await page.locator("#pulse").innerText(), "Live");
  await page.goto(`${url}/#/session/100%`);
  await shows(textOf(page, "main"), /100%\s+There is no such session/);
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
