// The page of `report --html`, from the JSON within it. It has no server to lead to, so it gives commands.

import { html } from "../../server/dashboard/dom.js";
import { figures } from "../../server/dashboard/figures.js";
import { quoted } from "../../server/dashboard/format.js";

/** @type {import("../../server/dashboard/figures.js").Links} */
const commands = {
  sessions: (_filters, figure) => figure,
  session({ file, session }) {
    const [command, what] = file ? ["replay", file] : ["sessions", session];
    const which = /\.(db|sqlite)$/.test(file ?? "") ? `--session=${quoted(session)} ` : "";
    return html(
      "code",
      { class: "command" },
      `de-monitor ${command} ${which}${what.startsWith("-") ? "-- " : ""}${quoted(what)}`,
    );
  },
};

const embedded = JSON.parse(document.getElementById("report")?.textContent ?? "");
const heading = html("h1", { class: "top" }, "Where your agents went wrong, and what it cost");
document.body.append(html("main", { class: "column" }, heading, ...Object.values(figures(embedded, commands))));
