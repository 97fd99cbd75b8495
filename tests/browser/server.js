// Real servers on loopback, and the events that the tests send them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { program } from "./browser.js";

// Removed last, when nothing writes in it any more.
const scratch = mkdtempSync(join(tmpdir(), "de-monitor-"));
after(() => rmSync(scratch, { recursive: true, maxRetries: 5 }));

export const folder = () => mkdtempSync(join(scratch, "test-"));

export function start(t, command, args, options) {
  const child = spawn(command, args, options);
  t.after(() => child.kill("SIGKILL"));
  return child;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function listening(port) {
  for (let tries = 0; ; tries++) {
    const socket = connect(port, "127.0.0.1");
    try {
      return await once(socket, "connect");
    } catch (error) {
      if (tries === 200) throw error;
      await sleep(50);
    } finally {
      socket.destroy();
    }
  }
}

export async function serve(t, { port, store = "memory", config = "", token } = {}) {
  const [home, address] = [folder(), `127.0.0.1:${port ?? (await freePort())}`];
  writeFileSync(join(home, "config.toml"), config);
  const args = ["serve", "--listen", address, "--store", store, "--config", join(home, "config.toml")];
  const env = { HOME: home, ...(token && { DE_MONITOR_TOKEN: token }) };
  const server = start(t, program, args, { env, stdio: "ignore" });
  const url = `http://${address}`;
  await listening(new URL(url).port);
  async function ask(method, path, body) {
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(`${url}${path}`, { method, headers, body: body && JSON.stringify(body) });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
  const get = (path) => ask("GET", path);
  const post = (events) => ask("POST", "/events", events);
  const patch = (session, change) => ask("PATCH", `/sessions/${session}`, change);
  return { server, url, get, post, patch };
}

export const call = (session, more) => ({
  session,
  type: "tool_call",
  tool: "Bash",
  input: { command: "make" },
  ...more,
});
export const stuck = (session, more) => Array(9).fill(call(session, more));
export const begin = (session, more) => ({ session, type: "session_start", ...more });
export const end = (session) => ({ session, type: "session_end" });
export const many = (count) => Array.from({ length: count }, (_, n) => call(`run-${String(n).padStart(4, "0")}`));
