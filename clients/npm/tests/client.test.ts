/** The exchange with the server, whatever the server, the events and the variables are. */

import assert from "node:assert/strict";
import type { Socket } from "node:net";
import { type TestContext, test } from "node:test";
import { type Event, report, Session } from "de-monitor";
import { impostor, serve, setVariables } from "./servers.js";

const END: Event[] = [{ type: "turn_end" }];

function reply(body: string, status = "200 OK", headers = "") {
  const head = `HTTP/1.1 ${status}\r\nContent-Length: ${body.length}\r\n${headers}\r\n`;
  return (socket: Socket) => socket.once("data", () => socket.write(head + body));
}

function drip(head: string) {
  return (socket: Socket) => {
    socket.write(head);
    const timer = setInterval(() => socket.write(" "), 20);
    socket.on("close", () => clearInterval(timer));
  };
}

function failing(input: unknown): Event {
  return { type: "tool_result", tool: "book", input, output: "Error: closed", error: true };
}

function warnings(t: TestContext) {
  const { mock } = t.mock.method(process, "emitWarning", () => {});
  return () => mock.calls.map((call) => call.arguments[0]).join("\n");
}

const MISBEHAVIOUR = {
  "says nothing": () => {},
  "hangs up": (socket: Socket) => socket.destroy(),
  "speaks no HTTP": (socket: Socket) => socket.write("\xff\x00 no HTTP\r\n\r\n"),
  "drips its head": drip("HTTP/1.1 200 OK\r\nSlow: "),
  "drips its body": drip("HTTP/1.1 200 OK\r\n\r\n"),
  "switches protocols": reply("", "101 Switching", "Connection: Upgrade\r\nUpgrade: other\r\n"),
  "gives a page": reply("<html>"),
  "gives null": reply("null"),
  "gives no verdict": reply("[]"),
  "gives a null verdict": reply("[null]"),
  "gives a number": reply('[{"inject": 7}]'),
  "gives a long text": reply(JSON.stringify([{ inject: "x".repeat(5000) }])),
  fails: reply('[{"inject": "STOP."}]', "500 Oops"),
  "refuses without a cause": reply("", "400 Bad"),
};

for (const [name, behave] of Object.entries(MISBEHAVIOUR)) {
  test(`a server that ${name} is given up on`, async (t) => {
    const { url } = await impostor(t, behave);
    assert.equal(await report("s", END, { url, canInject: true }), undefined);
  });
}

test("an address that is none rejects nothing", async () => {
  for (const url of ["ftp://127.0.0.1:1", "http://[", "127.0.0.1:port"]) {
    assert.equal(await report("s", END, { url }), undefined);
  }
});

test("no redirect is followed", async (t) => {
  const server = await serve(t);
  const { url, connections } = await impostor(t, reply("", "307 Moved", `Location: ${server.options.url}/events\r\n`));
  await report("s", END, { ...server.options, url });
  assert.deepEqual([connections.length, await server.sessions()], [1, []]);
});

test("the token is sent, and a wrong one is told of", async (t) => {
  const [server, warned] = [await serve(t, { token: "a-long-enough-token" }), warnings(t)];
  await report("s", END, server.options);
  assert.match(warned(), /wants another token/);
  setVariables(t, { DE_MONITOR_TOKEN: "a-long-enough-token" });
  await report("s", END, server.options);
  assert.equal((await server.sessions()).length, 1);
});

test("a refused event is told of", async (t) => {
  const [server, warned] = [await serve(t), warnings(t)];
  await report("s", [{ type: "tool_call" }], server.options);
  assert.match(warned(), /`tool` is missing/);
});

const READABLE: Record<string, (n: number) => unknown> = {
  circle(n) {
    const value: unknown[] = [n];
    value.push(value);
    return value;
  },
  bigint: BigInt,
  map: (n) => new Map([[n, Number.NaN]]),
  set: (n) => new Set([n]),
  date: (n) => new Date(n),
  error: (n) => new Error(`room ${n}`),
  bytes: (n) => Uint8Array.of(255, n),
  "lone surrogate": (n) => `\ud800${n}`,
  "huge text": (n) => `${"x".repeat(2 ** 20)}${n}${"x".repeat(2 ** 25)}`,
};
const UNREADABLE = {
  "deep list": (n: number) => Array.from({ length: 5000 }).reduce((inner) => [inner], n),
  "failing getter": () => ({
    get room() {
      throw new Error("no");
    },
  }),
};

for (const [name, make] of Object.entries({ ...READABLE, ...UNREADABLE })) {
  test(`a ${name} is counted, and is a repeat only of its equal`, async (t) => {
    const server = await serve(t);
    const repeats = async (session: string, numbers: number[]) => {
      const calls = numbers.map(
        (n): Event => ({ type: "tool_result", tool: "book", input: make(n), output: "Closed" }),
      );
      return /was called/.test((await report(session, calls, { ...server.options, canInject: true })) ?? "");
    };
    assert.equal(await repeats("different", [1, 2, 3, 4, 5, 6]), false);
    assert.deepEqual(await server.counts("calls"), [6]);
    assert.equal(await repeats("equal", [1, 1, 1, 1, 1, 1]), name in READABLE);
  });
}

test("long names are kept apart", async (t) => {
  const server = await serve(t);
  const call: Event = { type: "tool_call", tool: "t".repeat(300), call_id: "c".repeat(300) };
  for (const n of [1, 2]) await report("я".repeat(200) + n, [call], server.options);
  assert.deepEqual(
    (await server.sessions()).map(({ calls }) => calls),
    [1, 1],
  );
});

test("a run's variables beat the client's terms", async (t) => {
  const server = await serve(t);
  setVariables(t, {
    DE_MONITOR_BUDGET: "seconds=1h30m, dollars=$2",
    DE_MONITOR_LABELS: "job=a,run=b",
    DE_MONITOR_MODE: "observe",
    DE_MONITOR_RUN: "nightly",
    DE_MONITOR_PROFILE: "classic",
  });
  const terms = { budget: { steps: 9, dollars: 5 }, labels: { job: "x", team: "y" }, mode: "inject" } as const;
  await report("s", END, { ...server.options, ...terms });
  const { mode, profile, labels, budget } = await server.session();
  assert.deepEqual([mode, profile, labels], ["observe", "classic", { job: "a", team: "y", run: "nightly" }]);
  assert.deepEqual([budget.limit.steps, budget.limit.seconds, budget.limit.dollars], [9, 5400, 2]);
});

test("a mistake in a variable costs only its own part", async (t) => {
  const [server, warned] = [await serve(t), warnings(t)];
  setVariables(t, {
    DE_MONITOR_BUDGET: "step=1,tokens=lots,files=-1,seconds=,oops,steps=7",
    DE_MONITOR_LABELS: `long=${"x".repeat(300)},${Array.from({ length: 20 }, (_, n) => `k${n}=v`)}`,
    DE_MONITOR_MODE: "quiet",
    DE_MONITOR_RUN: "nightly",
  });
  await report("s", END, server.options);
  const { labels, budget } = await server.session();
  assert.deepEqual(
    Object.entries(budget.limit).filter(([, limit]) => limit !== null),
    [["steps", 7]],
  );
  assert.deepEqual([Object.keys(labels).length, labels.run], [16, "nightly"]);
  for (const word of ['"step"', '"lots"', '"-1"', '"oops"', "256 bytes", "16 labels", "MODE"]) {
    assert.ok(warned().includes(word), word);
  }
});

test("messages that cannot be read reject nothing", async (t) => {
  await using monitor = new Session((await serve(t)).options);
  assert.equal(await monitor.beforeModel([{ role: "user", content: 7 }]), undefined);
  assert.equal(await monitor.beforeModel(null as never), undefined);
  await monitor.afterModel({});
});

test("a request made again has the STOP once", async (t) => {
  const monitor = new Session((await serve(t)).options);
  const messages = [{ role: "user", content: "Book a room" }];
  await monitor.report(...Array(4).fill(failing("closed")));
  const reply = {
    choices: [{ message: { tool_calls: [{ id: "c", function: { name: "book", arguments: "closed" } }] } }],
  };
  await monitor.afterModel(reply);
  const history: object[] = [
    ...messages,
    { role: "assistant" },
    { role: "tool", tool_call_id: "c", content: "Error: closed" },
  ];
  const text = await monitor.beforeModel(history);
  assert.match(String(text), /^STOP\. /);
  assert.equal(await monitor.beforeModel(history), text);
  assert.deepEqual(history.slice(3), [{ role: "user", content: text }]);
});
