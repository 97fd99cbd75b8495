// Figures and labels say what is so.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fitsWidth, open, PHONE, rowsOf, shows, textOf, unlock } from "./browser.js";
import { begin, call, end, many, serve, stuck } from "./server.js";

const DAY = 86_400;
const now = Date.now() / 1000;
const panel = (page, name) => page.locator(".panel", { has: page.getByRole("heading", { name, level: 2 }) });
const textIn = (page, name) => () => panel(page, name).innerText();
const daysAgo = (days, events, more) => events.map((event) => ({ ...event, ts: now - days * DAY, ...more }));

test("an imported log has its own age, and ranks below live sessions", async (t) => {
  const { url, post } = await serve(t);
  await post([call("live"), ...daysAgo(90, [...stuck("old"), end("old")], { replayed: true })]);
  const page = await open(t, url);
  await shows(rowsOf(page), ["live", "old"]);
  assert.match(await page.locator(".row").last().innerText(), /from a log.*90 days ago/s);
});

test("a dead turn, an undelivered STOP, rules and blind spots are shown", async (t) => {
  const rules = '[rules]\nforbidden_tools = ["Wipe"]\n[[rules.custom]]\nname = "use_pnpm"\nruns = ["npm"]';
  const { url, post } = await serve(t, { config: rules });
  const npm = call("s", { input: { command: "npm install" }, can_inject: false });
  await post([npm, { session: "s", type: "turn_end", can_inject: false }]);
  await post([call("dead"), { session: "dead", type: "turn_end", error: "rate_limit" }]);
  const page = await open(t, url);
  await shows(textOf(page, '.row[href$="/dead"]'), /turn died.*blind.*rate or usage limit/s);
  await shows(textOf(page, '.row[href$="/s"]'), /STOP not delivered/);
  await page.goto(`${url}/#/session/s`);
  await shows(textIn(page, "Story"), /STOP\s+call 1 .*not delivered.*did not see it.*Alert/s);
  await shows(textIn(page, "Rules"), /use_pnpm\s+broken 1 time.*Wipe\s+not broken/s);
  await shows(textIn(page, "Blind to"), /usage, prompts.*Send `usage`/s);
  await shows(textIn(page, "Vitals"), /progress\s+[\d.]+\s+The share of steps/);
});

test("a held-out STOP and one from an own axis are called what they are", async (t) => {
  const config = 'holdout = 1\n[axes.anger]\non = "user_message"\nup = ["scam"]\nweight = 1';
  const { url, post } = await serve(t, { config });
  const round = [
    { session: "s", type: "user_message", text: "I do think that all of this is a scam" },
    { session: "s", type: "assistant_message", text: "It is not." },
  ];
  await post([...round, ...round, ...round]);
  const page = await open(t, `${url}/#/session/s`);
  await shows(textOf(page, ".story li"), /^STOP\s+message \d .*in the holdout.*Own axis \(anger\)/s);
  await page.getByRole("button", { name: "This STOP was wrong" }).first().click();
  await shows(textOf(page, ".story li"), /anger is one of your own axes/);
});

test("an entry of the story leads to its step in the chart", async (t) => {
  const { url, post } = await serve(t);
  await post(stuck("s"));
  const page = await open(t, `${url}/#/session/s`);
  await page.locator(".chart canvas").waitFor();
  await page.getByRole("button", { name: "step 5 in the chart" }).click();
  await shows(textOf(page, ".u-legend"), /step\s*5, .*ignored, call 5/s);
});

test("a mute whose reply was lost is not reported as failed once it shows", async (t) => {
  const { url, post } = await serve(t);
  await post([call("s")]);
  const page = await open(t, `${url}/#/session/s`);
  await page.route("**/sessions/-?*", async (route) =>
    route.request().method() === "PATCH" ? route.fetch().then(() => route.abort()) : route.continue(),
  );
  await page.getByRole("button", { name: "Mute" }).click();
  await page.getByRole("button", { name: "Unmute" }).waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /was not muted/);
});

test("a member sees their own sessions, and a tag filters", async (t) => {
  const config = '[tokens.dev1]\ntoken = "dev1-token"';
  const { url, post } = await serve(t, { config, token: "main" });
  const labels = { job: "nightly" };
  await post([
    begin("a", { user: "dev1", labels }),
    begin("b", { user: "dev2", labels }),
    begin("c", { user: "dev2" }),
  ]);
  const page = await open(t, url);
  await unlock(page, "main");
  await page.locator(".tag", { hasText: "dev2" }).first().click();
  await shows(async () => (await rowsOf(page)()).sort(), ["b", "c"]);
  await page.locator(".tag", { hasText: "job=nightly" }).click();
  await shows(rowsOf(page), ["b"]);
  const own = await open(t, url);
  await unlock(own, "dev1-token");
  await shows(rowsOf(own), ["a"]);
});

test("a tab opens at its top, and Escape returns to the row that was open", async (t) => {
  const { url, post } = await serve(t);
  await post(many(50));
  const page = await open(t, url);
  await page.locator(".row").nth(40).click();
  await shows(textOf(page, "main h1"), "run-0040");
  await page.keyboard.press("Escape");
  await shows(() => page.evaluate(() => document.activeElement.hash), "#/session/run-0040");
  for (const name of ["Trends", "Sessions"]) {
    await page.getByRole("link", { name, exact: true }).dispatchEvent("click");
    await page
      .locator(name === "Trends" ? ".totals" : ".row")
      .first()
      .waitFor();
  }
  assert.equal(await page.evaluate(() => scrollY), 0);
});

test("trends lead with the repository that got worse, and their links keep every filter", async (t) => {
  const { url, post } = await serve(t);
  const labels = { team: "web", job: "nightly" };
  const week = (days, repo, bad) =>
    Array.from({ length: 8 }, (_, n) => {
      const id = `${repo}-${days}-${n}`;
      return daysAgo(days, [begin(id, { repo, labels }), ...(n < bad ? stuck(id) : [call(id)]), end(id)]);
    }).flat();
  await post([...week(10, "always", 5), ...week(3, "always", 5), ...week(10, "worse", 0), ...week(3, "worse", 3)]);
  const page = await open(t, `${url}/#/trends?since=8d&until=1d&label=team=web&label=job=nightly&colour=red`, PHONE);
  await shows(textIn(page, "What changed"), /Up: worse: 3 of 8 sessions went badly, against 0 of 8 before\.$/);
  await page.getByText("no such filter: colour").waitFor();
  const names = () => panel(page, "By repo").locator("td:first-child").allInnerTexts();
  await shows(names, ["worse", "always"]);
  await panel(page, "By repo").getByRole("button", { name: "STOPs" }).click();
  await shows(names, ["always", "worse"]);
  const first = panel(page, "By repo").locator("td").first();
  await panel(page, "By repo")
    .locator(".table")
    .evaluate((table) => table.scrollTo(999, 0));
  assert.ok((await first.boundingBox()).x > 0 && (await fitsWidth(page)));
  await page.getByRole("link", { name: "16 sessions" }).click();
  assert.match(decodeURIComponent(page.url()), /label=team=web&label=job=nightly&ran_since=8d&ran_until=1d/);
  await shows(textOf(page, ".remarks"), /16 sessions\. A row counts all/);
});
