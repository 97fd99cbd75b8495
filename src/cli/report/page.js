// The page of `report --html`, from the JSON within it. It has no server to lead to, so it gives commands.

import { aside, fill, html } from "../../server/dashboard/dom.js";
import { figures, scope } from "../../server/dashboard/figures.js";
import { quoted } from "../../server/dashboard/format.js";
import { listenToTables } from "../../server/dashboard/table.js";

/** @type {import("../../server/dashboard/links.js").Links} */
const commands = {
  sessions: (_filters, figure) => figure,
  group: (_filters, name) => name,
  session({ file, session }) {
    const [command, what] = file ? [`explain --session=${quoted(session)}`, file] : ["sessions", session];
    const line = `de-monitor ${command} ${what.startsWith("-") ? "-- " : ""}${quoted(what)}`;
    return html("details", { class: "opener" }, html("summary", {}, session), html("code", { class: "command" }, line));
  },
};

const embedded = JSON.parse(document.getElementById("report")?.textContent ?? "");
const main = document.body.appendChild(html("main", { class: "column" }));
const heading = () => html("h1", { class: "top" }, "Where the money went, and where your agents went wrong");
const hint = () => aside(`${scope(embedded)} Press a session's id for the command that explains it.`);
const draw = () => fill(main, heading(), hint(), ...figures(embedded, commands));
listenToTables(main, draw);
draw();
