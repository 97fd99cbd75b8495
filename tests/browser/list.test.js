// The list of sessions.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fitsWidth, open, PHONE, rowsOf, shows, textOf, unlock } from "./browser.js";
import { begin, call, end, many, serve, stuck } from "./server.js";

test("the empty page's commands fit this server, and give a STOP", async (t) => {
  for (const token of [undefined, "sesame"]) {
    const { url } = await serve(t, { token });
    const page = await open(t, url);
    if (token) await unlock(page, token);
    await shows(textOf(page, "pre"), `export DE_MONITOR_URL=${url}\nde-monitor install`);
    const env = { PATH: process.env.PATH, ...(token && { DE_MONITOR_TOKEN: token }) };
    const printed = execFileSync("sh", ["-c", await page.locator("pre").last().innerText()], { env });
    assert.match(String(printed), /"inject":"STOP\. /);
    await shows(textOf(page, ".row"), /first\s+degraded.*1 STOP · 5 steps/s);
  }
});

test("live trouble comes first, then runs that finished badly, which stand out", async (t) => {
  const { url, post, patch } = await serve(t);
  const recovered = Array.from({ length: 12 }, (_, n) => call("recovered", { input: { command: `tool${n}` } }));
  await post([begin("bad", { cwd: "/srv/shop", host: "codex", labels: { job: "nightly" } }), ...stuck("bad")]);
  await post([...stuck("recovered"), ...recovered, end("recovered"), ...stuck("excused"), end("excused")]);
  for (const wrong_stop of [1, 2]) await patch("excused", { wrong_stop });
  await post([call("live"), call("fine"), end("fine")]);
  const page = await open(t, url);
  await shows(async () => (await rowsOf(page)()).slice(0, 3), ["bad", "recovered", "live"]);
  await shows(
    textOf(page, ".row"),
    /shop\s+degraded\s+STOP ignored\s+blind\s+bad\s+codex\s+job=nightly.*called 9 times/s,
  );
  assert.equal(await page.title(), "(1) de-monitor");
  const row = (id) => page.locator(`.row[href$="/${id}"]`);
  const colour = (id) =>
    row(id)
      .locator(".score")
      .evaluate((score) => getComputedStyle(score).color);
  assert.equal(await colour("recovered"), await colour("bad"));
  assert.equal(await colour("excused"), await colour("fine"));
  assert.notEqual(await colour("recovered"), await colour("fine"));
  assert.match(await row("recovered").innerText(), /^0\.\d\d\s+lowest.*went badly/s);
  assert.match(await row("fine").innerText(), /\b1 step\b/);
});

test("“Worst ever” prints the number that it sorts by", async (t) => {
  const { url, post, get } = await serve(t);
  const others = Array.from({ length: 12 }, (_, n) => call("once-bad", { input: { command: `tool${n}` } }));
  await post([...stuck("once-bad"), ...others, ...stuck("bad").slice(4), call("fine")]);
  const page = await open(t, url);
  await page.getByLabel("Order").selectOption({ label: "Worst ever" });
  const { sessions } = await get("/sessions?sort=min_health");
  assert.ok(sessions[0].health > 0.9);
  const printed = () => page.locator(".score").allTextContents();
  await shows(
    printed,
    sessions.map((session) => `${session.min_health.toFixed(2)}lowest`),
  );
});

test("a label is matched whole, and muted and stopped sessions can be chosen", async (t) => {
  const { url, post, patch } = await serve(t);
  await post([call("one", { labels: { job: "1" } }), ...stuck("ten", { labels: { job: "10" } })]);
  await patch("one", { muted: true });
  const page = await open(t, url);
  for (const [text, rows] of [
    ["job=1", ["one"]],
    ["job=", ["ten", "one"]],
    ["job=10", ["ten"]],
    ["", ["ten", "one"]],
  ]) {
    await page.getByRole("searchbox").fill(text);
    await shows(rowsOf(page), rows);
  }
  for (const [name, rows] of [
    ["Muted", ["one"]],
    ["Stopped", []],
    ["Muted", ["ten"]],
  ]) {
    await page.getByRole("button", { name }).click();
    await shows(rowsOf(page), rows);
  }
});

test("filters, order, page and scroll survive a reload, Back and Escape", async (t) => {
  const { url, post } = await serve(t);
  await post([...many(120), ...stuck("run-bad"), call("other")]);
  const page = await open(t, url);
  await page.getByRole("searchbox").fill("run-");
  await page.getByRole("button", { name: "healthy" }).click();
  await page.getByLabel("Order").selectOption("min_health");
  await page.getByText("Page 1 of 3").waitFor();
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("Page 2 of 3").waitFor();
  assert.match(page.url(), /#\/\?q=run-&status=healthy&sort=min_health&cursor=/);
  await page.evaluate(() => scrollTo(0, 1500));
  const state = () =>
    page.evaluate(() => {
      const [first, search, sort] = [".row strong", "main input", "main select"].map((one) =>
        document.querySelector(one),
      );
      return [scrollY, first?.textContent, search?.value, sort?.value];
    });
  const expected = [1500, "run-0050", "run-", "min_health"];
  await page.reload();
  await shows(state, expected);
  for (const leave of [() => page.goBack(), () => page.keyboard.press("Escape")]) {
    await page.mouse.click(600, 300);
    await page.locator(".chart canvas").waitFor();
    assert.equal(await page.evaluate(() => scrollY), 0);
    await leave();
    await shows(state, expected);
  }
});

test("after typing, the arrows and Enter open a session", async (t) => {
  const { url, post } = await serve(t);
  await post([...stuck("worst"), call("shop-a"), call("shop-b")]);
  for (const [keys, opened] of [
    [["Enter"], "shop-a"],
    [["ArrowDown", "ArrowDown", "Enter"], "shop-b"],
  ]) {
    const page = await open(t, url);
    await page.locator(".row").first().waitFor();
    for (const key of ["/", ..."shop", ...keys]) await page.keyboard.press(key);
    await shows(textOf(page, "main h1"), opened);
  }
});

test("a click and the focus stay with their row when the rows change", async (t) => {
  const { url, post } = await serve(t);
  await post([call("a"), call("b")]);
  const page = await open(t, url);
  await page.locator(".row").first().waitFor();
  await page.keyboard.press("ArrowDown");
  await post(stuck("c"));
  await shows(rowsOf(page), ["c", "a", "b"]);
  assert.match(await page.locator(":focus").getAttribute("href"), /\/a$/);
  await page.locator(".row .figures span").first().hover();
  await page.mouse.down();
  await post([end("c"), ...stuck("b")]);
  await page.waitForResponse(async (reply) => (await reply.text()).includes('"status":"ended"'));
  await page.evaluate(() => new Promise((drawn) => setTimeout(drawn, 200)));
  await page.mouse.up();
  await shows(textOf(page, "main h1"), "c");
});

test("ids and labels that differ only at their ends are shown whole", async (t) => {
  const { url, post } = await serve(t);
  const labels = (n) => ({ job: `nightly-regression-of-the-payments-service-${n}`, team: "platform-infrastructure" });
  const id = (n) => `rollout-2026-05-25T10-00-00-019a4c2e-7b3d-7f10-9c55-00000000000${n}`;
  await post(
    [1, 2].flatMap((n) => [begin(id(n), { cwd: "/srv/shop", host: "codex", labels: labels(n) }), call(id(n))]),
  );
  for (const options of [{ viewport: { width: 1280, height: 800 } }, PHONE]) {
    const page = await open(t, url, options);
    await shows(rowsOf(page), [id(1), id(2)]);
    const areWhole = (parts) =>
      parts.map((part) => part.scrollWidth <= part.clientWidth && part.offsetWidth <= part.closest(".who").offsetWidth);
    assert.deepEqual(await page.locator(".where > *").evaluateAll(areWhole), Array(8).fill(true));
    assert.ok(await fitsWidth(page));
  }
});

test("with 10,000 sessions it holds one page, and asks only its own server", async (t) => {
  const { url, post } = await serve(t);
  await post(many(10_000));
  const page = await open(t, url);
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("Page 2 of 200").waitFor();
  const rows = await rowsOf(page)();
  assert.deepEqual([rows.length, rows[0]], [50, "run-0050"]);
  await page.getByRole("searchbox").fill("run-9999");
  await shows(rowsOf(page), ["run-9999"]);
  const addresses = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.name));
  assert.ok(addresses.every((address) => address.startsWith(url)));
});
