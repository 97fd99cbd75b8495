/** A real de-monitor, and servers that misbehave. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const PROGRAM = process.env.DE_MONITOR_BIN ?? join(ROOT, "target/release/de-monitor");
const PRICES = "prices.scripted = { input = 1000, cached = 100, cache_write = 2000, output = 5000 }";

for (const name of Object.keys(process.env)) {
  if (name.startsWith("DE_MONITOR_")) delete process.env[name];
}

export function setVariables(t: TestContext, variables: Record<string, string>) {
  Object.assign(process.env, variables);
  t.after(() => {
    for (const name of Object.keys(variables)) delete process.env[name];
  });
}

export function scratch(t: TestContext) {
  const folder = mkdtempSync(join(tmpdir(), "de-monitor-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function serve(t: TestContext, { token, config = "" }: { token?: string; config?: string } = {}) {
  const HOME = scratch(t);
  writeFileSync(join(HOME, "config.toml"), `${PRICES}\n${config}`);
  const flags = ["--listen", "127.0.0.1:0", "--store", "memory", "--config", join(HOME, "config.toml")];
  const child = spawn(PROGRAM, ["serve", ...flags], { env: { HOME, DE_MONITOR_TOKEN: token } });
  t.after(() => child.kill());
  const [line] = await once(createInterface(child.stderr), "line");
  const url: string = line.match(/listening on (\S+)/)[1];
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const get = async (path: string) => JSON.parse(await (await fetch(url + path, { headers })).text());
  const sessions = async (): Promise<Record<string, unknown>[]> => (await get("/sessions")).sessions;
  const session = async () => {
    const all = await sessions();
    if (all.length !== 1) throw new Error(`there are ${all.length} sessions`);
    return get(`/sessions/${all[0]?.session}`);
  };
  const counts = (...fields: string[]) => session().then((only) => fields.map((field) => only[field]));
  // A busy machine must not cost a test its STOP.
  return { options: { url, timeoutMs: 30_000 }, sessions, session, counts };
}

export async function listen(t: TestContext, server: Server) {
  const connections: Socket[] = [];
  server.on("connection", (socket) => connections.push(socket.on("error", () => {})));
  t.after(() => {
    server.close();
    for (const socket of connections) socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, connections };
}

/** Puts a function of a socket in the server's place. */
export function impostor(t: TestContext, behave: (socket: Socket) => unknown) {
  return listen(t, createServer(behave));
}

/** The address of a server that has gone. */
export async function dead(t: TestContext) {
  const server = createServer();
  const { url } = await listen(t, server);
  server.close();
  return url;
}
