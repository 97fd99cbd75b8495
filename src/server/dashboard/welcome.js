// What the list shows before any agent has been heard: commands that work for this very server.

import { hasToken } from "./api.js";
import { aside, html } from "./dom.js";
import { quoted } from "./format.js";

const USUAL_ADDRESSES = ["http://127.0.0.1:7065", "http://localhost:7065"];
const CALL = { session: "first", type: "tool_call", tool: "Bash", input: { command: "make" } };

const code = (/** @type {string} */ text) => html("code", {}, text);
const commands = (/** @type {(string | false)[]} */ ...lines) =>
  html("pre", { tabindex: 0 }, lines.filter(Boolean).join("\n"));

export function welcome() {
  const server = new URL(".", location.href).href.replace(/\/$/, "");
  const isElsewhere = !USUAL_ADDRESSES.includes(server);
  return html(
    "section",
    { class: "card welcome" },
    html("h2", {}, "No agent has been heard yet"),
    hasToken() && html("p", {}, "First export this server's token as ", code("DE_MONITOR_TOKEN"), "."),
    html(
      "p",
      {},
      `Wire one in and start it${isElsewhere || hasToken() ? " from the same shell" : ""}. Its sessions appear here as they run.`,
    ),
    commands(isElsewhere && `export DE_MONITOR_URL=${quoted(server)}`, "de-monitor install"),
    html("p", {}, "An agent of your own posts its events. This one repeats a call until it is told to stop:"),
    commands(
      "for n in 1 2 3 4 5; do",
      `  curl -sS ${quoted(`${server}/events`)} \\`,
      hasToken() && '    -H "Authorization: Bearer $DE_MONITOR_TOKEN" \\',
      `    -d ${quoted(JSON.stringify(CALL))}`,
      "  echo",
      "done",
    ),
    aside("No agent at hand? ", code("de-monitor demo"), " shows a filled dashboard."),
  );
}
