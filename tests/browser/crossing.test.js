// The dashboard with the other real parts: an agent's client, Redis, and nginx.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { open, program, rowsOf, shows, textOf, unlock } from "./browser.js";
import { call, folder, freePort, listening, serve, start, stuck } from "./server.js";

const RIG = fileURLToPath(new URL("../rig/run.py", import.meta.url));
const DEPLOYMENT = fileURLToPath(new URL("../../docs/deployment.md", import.meta.url));

test("a real client that `install` has wired appears, with the STOP that its model got", async (t) => {
  const clients = process.env.DE_MONITOR_CLIENTS ?? assert.fail("set DE_MONITOR_CLIENTS; see docs/contributing.md");
  const scratch = folder();
  const [copy, out] = [join(scratch, "de-monitor"), join(scratch, "out")];
  copyFileSync(program, copy);
  // The run has a network of its own, so the page is shown the store of the server that its first hook started.
  const flags = ["--clients", clients, "--out", out, "--program", copy, "--no-server", "--after", "de-monitor stop"];
  execFileSync("python3", ["-B", RIG, "claude", "stuck", ...flags], { env: { PATH: process.env.PATH } });
  const data = join(out, "home/dev/.local/share/de-monitor");
  const { url } = await serve(t, {
    store: join(
      data,
      readdirSync(data).find((name) => name.endsWith(".db")),
    ),
  });
  const page = await open(t, url);
  await shows(textOf(page, ".row"), /went badly.*claude-code.*STOP/s);
  await page.locator(".row").click();
  const text = await page.locator(".story blockquote").first().textContent();
  assert.match(text, /^STOP\. /);
  assert.ok(readFileSync(join(out, "requests.jsonl"), "utf8").includes(text));
});

test("two replicas on one Redis show the same sessions, story and trends", async (t) => {
  const port = await freePort();
  start(t, "redis-server", ["--port", port, "--bind", "127.0.0.1", "--save", ""], { cwd: folder(), stdio: "ignore" });
  await listening(port);
  const store = `redis://127.0.0.1:${port}`;
  const [first, second] = [await serve(t, { store }), await serve(t, { store })];
  const [one, other] = [await open(t, first.url), await open(t, second.url)];
  for (const [place, event] of stuck("s").entries()) await [first, second][place % 2].post([event]);
  await second.post([call("fine")]);
  for (const page of [one, other]) await shows(rowsOf(page), ["s", "fine"]);
  await one.locator(".row").first().click();
  await one.getByRole("button", { name: "This STOP was wrong" }).first().click();
  await one.getByText("Recorded as wrong").waitFor();
  await one.getByRole("button", { name: "Mute" }).click();
  await other.getByRole("button", { name: "Muted" }).click();
  await shows(rowsOf(other), ["s"]);
  first.server.kill("SIGKILL");
  await other.locator(".row").click();
  await shows(textOf(other, ".story"), /STOP\s+call 5 .*marked wrong.*Muted\s+call 9 /s);
  await other.getByRole("link", { name: "Trends" }).click();
  await shows(textOf(other, "main"), /2 sessions.*50% \(1 of 2\)/s);
});

test("behind nginx with TLS and a prefix, as the docs set it up", async (t) => {
  const { server, url, post, get } = await serve(t, { token: "sesame" });
  const [cwd, port] = [folder(), await freePort()];
  const certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out certificate";
  execFileSync("openssl", certificate.split(" "), { cwd, stdio: "ignore" });
  const [, location] = readFileSync(DEPLOYMENT, "utf8").match(/```nginx\n(.*?)```/s);
  const proxied = location.replace("http://127.0.0.1:7065", url);
  const readOnly = proxied.replace("/monitor/", "/read-only/").replace("}", "limit_except GET { deny all; } }");
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((kind) => `${kind}_temp_path temp;`)
    .join("");
  const site = `listen 127.0.0.1:${port} ssl; ssl_certificate certificate; ssl_certificate_key key; ${proxied} ${readOnly}`;
  const config = `daemon off; master_process off; pid pid; events {} http { access_log off; ${folders} server { ${site} } }`;
  writeFileSync(join(cwd, "nginx.conf"), config);
  start(t, "nginx", ["-e", "stderr", "-p", cwd, "-c", join(cwd, "nginx.conf")], { stdio: "ignore" });
  await listening(port);
  const outside = `https://127.0.0.1:${port}`;
  const page = await open(t, `${outside}/monitor/`, { ignoreHTTPSErrors: true });
  await unlock(page, "sesame");
  await shows(textOf(page, ".welcome"), new RegExp(`${outside}/monitor/events`));
  await post(stuck("team/a"));
  await page.locator(".row").click();
  await page.getByRole("button", { name: "Mute" }).click();
  await page.getByRole("button", { name: "Unmute" }).waitFor();
  await page.goto(page.url().replace("/monitor/", "/read-only/"));
  await page.getByRole("button", { name: "Unmute" }).click();
  await page.getByText("The session was not unmuted. The server says: 403 Forbidden.").waitFor();
  assert.equal((await get("/sessions/team%2Fa")).muted, true);
  server.kill("SIGKILL");
  await shows(textOf(page, "#notice"), /502 Bad Gateway/);
});
