// A session's page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fitsWidth, open, PHONE, program, shows, textOf } from "./browser.js";
import { begin, call, folder, serve, stuck } from "./server.js";

const OWN_AXES = `
[axes.doubt]
space = "mood"
on = "user_message"
up = ["scam"]
above = 0.2
say = "Answer the doubt."
[axes.hurry]
space = "timing"
on = "user_message"
up = ["today"]
`;
const panel = (page, title) => () =>
  page.locator(".panel", { has: page.getByRole("heading", { name: title, level: 2 }) }).innerText();

test("the story has all that happened, in order, with the texts as they were sent", async (t) => {
  const { url, post, patch, get } = await serve(t, { config: `stall_seconds = 2\n${OWN_AXES}` });
  const doubt = { session: "s", type: "user_message", text: "I do think that this is a scam" };
  const verdicts = await post([begin("s", { budget: { steps: 10 } }), doubt, ...stuck("s")]);
  await shows(async () => (await get("/sessions/s")).status, "stalled");
  await patch("s", { muted: true });
  await post([...stuck("s"), { session: "s", type: "turn_end" }]);
  await patch("s", { muted: false });
  const page = await open(t, `${url}/#/session/s`);
  await page.locator(".story").waitFor();
  const all = await page.locator(".story li").allInnerTexts();
  const entries = all.filter((entry) => !entry.startsWith("Alert"));
  assert.ok(all.some((entry) => /^Alert.*budget spent.*has spent its budget/s.test(entry)));
  const expected = [
    /^NOTE\s+message 1 .*The agent saw this/s,
    /^STOP\s+call 5 .*ignored.*The agent saw this.*went on as before/s,
    /^STOP\s+call 8 /,
    /^WRAP UP\s+call 9 .*made 9 more calls, and finished/s,
    /^Stalled\s+call 9 .*Bash \(make\) has not returned.*heard again/s,
    /^Muted\s+call 9 /,
    ...Array(entries.length - 7).fill(/^STOP.*withheld.*The agent did not see it.*muted/s),
    /^Unmuted\s+call 18 /,
  ];
  assert.ok(entries.length > 7);
  for (const [place, entry] of entries.entries()) assert.match(entry, expected[place]);
  const sent = verdicts.map((verdict) => verdict.inject).filter(Boolean);
  assert.deepEqual((await page.locator(".story blockquote").allTextContents()).slice(0, 4), sent);
  await shows(panel(page, "Own axes"), /mood\s+doubt\s+past its line\s+0\.30\s+timing\s+hurry\s+0\.00/);
  const unquoted = await page.locator("main").evaluate((main) => {
    const copy = main.cloneNode(true);
    for (const quote of copy.querySelectorAll("blockquote")) quote.remove();
    return copy.textContent;
  });
  assert.doesNotMatch(unquoted, /\byour?\b/i);
});

test("a budget shows its overrun, and time and dollars as such", async (t) => {
  const { url, post } = await serve(t);
  const usage = { session: "s", type: "assistant_message", model: "claude-opus-4-5", usage: { output_tokens: 10_000 } };
  await post([begin("s", { budget: { steps: 6, seconds: "90m", dollars: 0.2 } }), usage, ...stuck("s")]);
  const page = await open(t, `${url}/#/session/s`);
  await shows(panel(page, "Budget"), /9 of 6 used, 3 over.*0 s of 90 min used.*\$0\.25 of \$0\.20 used, \$0\.05 over/s);
  await shows(textOf(page, ".stats"), /at list prices\s+\$0\.25/);
});

test("each subagent can be seen apart", async (t) => {
  const { url, post } = await serve(t);
  await post([call("s"), ...stuck("s", { agent: "helper" }), call("s", { agent: "reader" })]);
  const page = await open(t, `${url}/#/session/s`);
  await shows(
    panel(page, "Agents"),
    /main agent\s+1\.00\s+1 step\s+helper\s+0\.\d\d\s+9 steps · 2 STOPs.*reader\s+1\.00/s,
  );
  await shows(textOf(page, ".u-legend"), /main agent.*helper.*reader.*STOP/s);
  await shows(panel(page, "Axes: helper"), /called 9 times/);
  await page.getByRole("button", { name: "reader" }).click();
  await page.reload();
  await shows(textOf(page, ".why"), /^1\.00\s+reader: No trouble seen/);
  await shows(panel(page, "Story"), /No STOP/);
  assert.doesNotMatch(await panel(page, "Axes: reader")(), /called/);
  await page.getByRole("button", { name: "Show all agents" }).click();
  await shows(panel(page, "Story"), /STOP\s+call 6 · helper/);
});

test("a wrong STOP is recorded, and the command that is shown switches its signal off", async (t) => {
  const { url, post, get } = await serve(t, { config: '[rules]\nforbidden_tools = ["Wipe"]' });
  const home = folder();
  const cwd = join(home, "it's $(here)");
  mkdirSync(cwd);
  await post([begin("s", { cwd, host: "claude-code" }), ...stuck("s").slice(4), call("rule", { tool: "Wipe" })]);
  const markWrong = async (session) => {
    const page = await open(t, `${url}/#/session/${session}`);
    await page.getByRole("button", { name: "This STOP was wrong" }).click();
    return page.locator(".command").innerText();
  };
  const command = await markWrong("s");
  const [{ wrong, signal }] = (await get("/sessions/s/timeline")).stops;
  assert.equal(wrong, true);
  execFileSync("/bin/sh", ["-c", command], { env: { HOME: home, PATH: dirname(program), DE_MONITOR_URL: url } });
  assert.ok(readFileSync(join(cwd, ".de-monitor.toml"), "utf8").includes(signal));
  assert.equal(await markWrong("rule"), "de-monitor config show");
  const page = await open(t, `${url}/#/session/s`);
  await page.getByRole("button", { name: "Take the mark off" }).click();
  await page.getByRole("button", { name: "This STOP was wrong" }).waitFor();
  assert.ok(!(await get("/sessions/s/timeline")).stops[0].wrong);
});

test("a chart's values are reached by keyboard and by touch, and stay through a refresh", async (t) => {
  const { url, post } = await serve(t);
  await post(stuck("s"));
  const page = await open(t, `${url}/#/session/s`, PHONE);
  const legend = textOf(page, ".u-legend");
  await page.locator(".chart canvas").waitFor();
  await page.locator(".chart").focus();
  for (const key of ["Home", ...Array(4).fill("ArrowRight")]) await page.keyboard.press(key);
  await shows(legend, /step\s*5, .*health\s*0\.[0-6]\d.*STOP\s*ignored/s);
  await post([call("s")]);
  await shows(textOf(page, ".stats"), /steps\s*10/);
  await shows(legend, /step\s*5, /);
  await page.locator(".chart .u-over").tap({ position: { x: 8, y: 60 } });
  await shows(legend, /step\s*1, .*health\s*1\.00/s);
});

test("a double click mutes once, however fast the server is", async (t) => {
  const { url, post, get } = await serve(t);
  await post([call("s")]);
  const page = await open(t, `${url}/#/session/s`);
  await page.getByRole("button", { name: "Mute" }).hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await page.getByRole("button", { name: "Unmute" }).waitFor();
  }
  await post([call("s")]);
  await shows(textOf(page, ".stats"), /steps\s+2/);
  assert.deepEqual(
    (await get("/sessions/s/timeline")).moments.map((moment) => moment.kind),
    ["muted"],
  );
  await page.keyboard.press("Enter");
  await shows(async () => (await get("/sessions/s")).muted, false);
});

test("any id opens, is text, and fits a phone in light and dark", async (t) => {
  const { url, post } = await serve(t);
  const text = `<img src=x onerror=alert(1)>%41+#?&a/b${"w".repeat(150)}`;
  const backgrounds = new Set();
  for (const [id, colorScheme] of [
    [text, "light"],
    [".", "dark"],
    ["..", "dark"],
  ]) {
    await post([begin(id, { cwd: text, host: text, labels: { [text]: text } }), ...stuck(id, { agent: text })]);
    const page = await open(t, url, { ...PHONE, colorScheme });
    const isSafe = async () =>
      assert.deepEqual([await page.locator("main img").count(), await fitsWidth(page)], [0, true]);
    const row = page.locator(`.row[href="#/session/${encodeURIComponent(id)}"]`);
    await row.waitFor();
    await isSafe();
    await row.locator(".score").click();
    await page.getByRole("button", { name: "Mute" }).click();
    await page.getByRole("button", { name: "Unmute" }).waitFor();
    assert.equal(await page.locator("main h1").innerText(), id);
    await isSafe();
    await page.getByRole("link", { name: "Trends" }).click();
    await page.locator(".totals").waitFor();
    await isSafe();
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.equal(backgrounds.size, 2);
});

test("a STOP from a trace reads as not seen by the agent", async (t) => {
  const { url } = await serve(t);
  const attributes = Object.entries({
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.conversation.id": "s",
    "gen_ai.tool.name": "book",
    "gen_ai.tool.call.arguments": '{"room": 7}',
    "gen_ai.tool.call.result": "Booked.",
  }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const spans = [1, 2, 3, 4, 5, 6].map((n) => {
    const time = `180000000${n}000000000`;
    const ids = { traceId: "1".repeat(32), spanId: String(n).repeat(16) };
    return { ...ids, startTimeUnixNano: time, endTimeUnixNano: time, attributes };
  });
  const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  await fetch(`${url}/v1/traces`, { method: "POST", headers: { "content-type": "application/json" }, body });
  const page = await open(t, `${url}/#/session/s`);
  await shows(textOf(page, ".story li"), /^STOP.*withheld.*The agent did not see it.*book.*found in a trace/s);
});
