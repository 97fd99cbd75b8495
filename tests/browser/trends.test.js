// The page of trends.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, rowsOf, shows, textOf } from "./browser.js";
import { begin, end, serve } from "./server.js";

const MONDAY = Date.parse("2026-05-25T10:00:00Z") / 1000;

function run(session, { week, calls, cwd, host, model = "claude-opus-4-5", output = "sh: 1: python: not found" }) {
  const step = [
    { type: "assistant_message", model, usage: { input_tokens: 10_000, output_tokens: 2000 } },
    { type: "tool_result", tool: "Bash", input: { command: "python a.py" }, output, error: true },
  ];
  const events = [begin(session, { cwd, host }), ...Array(calls).fill(step).flat(), end(session)];
  return events.map((event, place) => ({ ...event, session, ts: MONDAY + week * 604_800 + place * 10 }));
}

const section = (page, name) => page.locator(".panel", { has: page.getByRole("heading", { name, exact: true }) });

/** Follows a link, and comes back. */
async function leadsTo(page, link, sessions) {
  await link.click();
  await shows(async () => (await rowsOf(page)()).sort(), sessions);
  await page.goBack();
  await page.locator(".totals").waitFor();
}

test("each figure leads to its sessions", async (t) => {
  const { url, post, patch } = await serve(t);
  await post([
    ...run("a", { week: 0, calls: 12, cwd: "/srv/shop", host: "codex" }),
    ...run("b", { week: 0, calls: 1, cwd: "/srv/shop", host: "codex", model: "gpt-5" }),
    ...run("c", { week: 2, calls: 1, cwd: "/srv/shop2", output: "no" }),
    begin("never-ran", { cwd: "/srv/shop" }),
  ]);
  await patch("a", { wrong_stop: 1 });
  const page = await open(t, url);
  await page.getByRole("link", { name: "Trends" }).click();
  await shows(textOf(page, ".totals"), /3 sessions.*\d STOPs\s+in 1 session/s);
  const cell = (title, row, column) =>
    section(page, title).locator("tr").nth(row).locator("td").nth(column).locator("a");
  await leadsTo(page, page.getByRole("link", { name: "3 sessions" }), ["a", "b", "c"]);
  await leadsTo(page, cell("By repo", 1, 1), ["a", "b"]);
  await leadsTo(page, cell("By repo", 1, 3), ["a"]);
  await leadsTo(page, cell("By week", 1, 1), ["c"]);
  await leadsTo(page, cell("Failures that keep coming back", 1, 1), ["a", "b"]);
  assert.match(await section(page, "STOPs by signal").innerText(), /0% \(0 of \d\)\s+\d+% \(1 of \d\)/);
  await leadsTo(page, section(page, "STOPs by signal").getByRole("link", { name: /\(1 of/ }), ["a"]);
  await page.getByRole("button", { name: "By model" }).click();
  await leadsTo(page, section(page, "By model").locator("tr", { hasText: "gpt-5" }).getByRole("link").nth(1), ["b"]);
  await page.getByRole("button", { name: "By host" }).click();
  await section(page, "By host").getByRole("link", { name: "unknown" }).click();
  await shows(textOf(page, ".totals"), /1 session\s/);
  await page.getByRole("button", { name: "Remove host: unknown" }).click();
  await shows(textOf(page, ".totals"), /3 sessions/);
  await page.getByRole("group", { name: "STOPs by week" }).focus();
  await page.keyboard.press("Home");
  await shows(() => section(page, "STOPs by week").innerText(), /week of\s*2026-05-25\s*STOPs\s*[1-9]/);
  await section(page, "Costliest sessions").getByRole("link", { name: "a", exact: true }).click();
  await shows(textOf(page, "main h1"), "a");
  await page.goBack();
  await page.getByRole("button", { name: "7 days" }).click();
  await page.reload();
  await page.getByText("No session has run in this period.").waitFor();
});

test("the holdout's arms are compared, and lead to their sessions", async (t) => {
  const { url, post, get } = await serve(t, { config: "holdout = 0.5" });
  await post([..."abcdefghijkl"].flatMap((session) => run(session, { week: 0, calls: 12 })));
  const { sessions } = await get("/sessions");
  const withheld = sessions.filter(({ last_stop }) => last_stop.outcome === "withheld").map(({ session }) => session);
  const page = await open(t, `${url}/#/trends`);
  const comparison = section(page, "Do STOPs help?");
  await shows(() => comparison.innerText(), new RegExp(`Too few.* ${withheld.length} withheld`));
  await leadsTo(page, comparison.locator("a[href*=withheld]").first(), withheld.sort());
});
