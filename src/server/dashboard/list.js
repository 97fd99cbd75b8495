// The list of sessions, worst first. The server sorts and filters, so the page holds only what is on show.

import { request } from "./api.js";
import { sparkline } from "./chart.js";
import { fill, html } from "./dom.js";
import { ago, badges, cause, compact, counted, score, THRESHOLD, tags } from "./words.js";

const PAGE_SIZE = 50;
const STATUSES = ["degraded", "stalled", "healthy", "idle", "ended"];

/** Outlives the page, so that coming back from a session finds the list as it was. */
const filter = { status: "", q: "", sort: "health", cursors: /** @type {string[]} */ ([]) };

/** @param {import("./api.js").Session} session */
function cells(session) {
  const { text, pressing } = cause(session);
  const folder = session.cwd?.split(/[\\/]/).findLast(Boolean);
  return [
    html("span", { class: "score" }, score(session.health)),
    sparkline(session.trend, { threshold: true }),
    html(
      "span",
      { class: "who" },
      html(
        "span",
        { class: "name" },
        html("strong", { title: session.cwd ?? session.session }, folder ?? session.session),
        ...badges(session),
      ),
      html(
        "span",
        { class: "where" },
        folder && html("code", { title: session.session }, session.session),
        ...tags(session),
      ),
    ),
    html("span", { class: pressing ? "cause" : "cause faint", title: text }, text),
    html(
      "span",
      { class: "figures" },
      html(
        "span",
        {},
        counted(session.steps, "step"),
        session.stops > 0 && html("b", {}, ` · ${counted(session.stops, "STOP")}`),
      ),
      html("time", { datetime: session.last_seen }, ago(session.last_seen)),
    ),
  ];
}

function welcome() {
  const call = '{"session":"first","type":"tool_call","tool":"Bash","input":{"command":"ls"}}';
  return html(
    "section",
    { class: "card welcome" },
    html("h2", {}, "No agent has been heard yet"),
    html("p", {}, "Wire one in and start it. Its sessions appear here as they run."),
    html("pre", { tabindex: 0 }, "de-monitor install claude-code   # --help lists the other hosts"),
    html("p", {}, "An agent of your own posts its events:"),
    html("pre", { tabindex: 0 }, `curl ${new URL("events", location.href)} \\\n  -d '${call}'`),
    html(
      "p",
      { class: "faint" },
      "No agent at hand? ",
      html("code", {}, "de-monitor demo"),
      " shows a filled dashboard.",
    ),
  );
}

/**
 * @param {() => void} changed Asks for a refresh now.
 * @returns {import("./api.js").Page}
 */
export function listPage(changed) {
  /** @param {Partial<typeof filter>} change */
  const apply = (change) => {
    Object.assign(filter, { cursors: [] }, change);
    changed();
  };
  const chips = ["", ...STATUSES].map((status) => {
    const chip = html("button", { class: `chip ${status}` });
    chip.onclick = () => apply({ status });
    return { status, chip };
  });
  const search = html("input", {
    type: "search",
    placeholder: "Folder, id, host or label  ( / )",
    "aria-label": "Filter sessions",
    value: filter.q,
  });
  search.oninput = () => apply({ q: search.value.trim() });
  const orders = { health: "Worst now", min_health: "Worst ever", last_seen: "Latest" };
  const sort = html(
    "select",
    { "aria-label": "Order" },
    ...Object.entries(orders).map(([value, name]) => html("option", { value }, name)),
  );
  sort.value = filter.sort;
  sort.onchange = () => apply({ sort: sort.value });
  const chipRow = html(
    "div",
    { class: "chips", role: "group", "aria-label": "Status" },
    ...chips.map(({ chip }) => chip),
  );
  const tools = html("div", { class: "tools", hidden: "" }, chipRow, search, sort);
  const [list, message, place] = [
    html("nav", { class: "card rows", "aria-label": "Sessions", hidden: "" }),
    html("div"),
    html("span", { class: "faint" }),
  ];
  const [previous, next] = [html("button", {}, "Previous"), html("button", {}, "Next")];
  previous.onclick = () => apply({ cursors: filter.cursors.slice(0, -1) });
  const pager = html("div", { class: "pager", hidden: "" }, previous, place, next);
  /** @type {Map<string, HTMLAnchorElement>} Rows are kept, not rebuilt, so that focus stays where it is. */
  let rows = new Map();

  list.onkeydown = (event) => {
    const row = document.activeElement;
    const target = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (target instanceof HTMLElement) {
      event.preventDefault();
      target.focus();
    }
  };

  /** @param {import("./api.js").Session[]} sessions */
  function show(sessions) {
    const focused = document.activeElement;
    const link = (/** @type {string} */ id) => html("a", { href: `#/session/${encodeURIComponent(id)}` });
    rows = new Map(sessions.map(({ session }) => [session, rows.get(session) ?? link(session)]));
    sessions.forEach((session, index) => {
      const row = /** @type {HTMLAnchorElement} */ (rows.get(session.session));
      row.className = `row ${session.status}${session.health < THRESHOLD ? " low" : ""}`;
      fill(row, ...cells(session));
      if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    });
    while (list.children.length > sessions.length) list.lastChild?.remove();
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    list.hidden = sessions.length === 0;
  }

  async function refresh() {
    const { status, q, sort, cursors } = filter;
    const query = new URLSearchParams({ status, q, sort, cursor: cursors.at(-1) ?? "", limit: String(PAGE_SIZE) });
    /** @type {import("./api.js").SessionList} */
    const page = await request(`sessions?${query}`);
    const count = (/** @type {string} */ name) =>
      (name ? [name] : STATUSES).reduce((sum, one) => sum + (page.counts[one] ?? 0), 0);
    for (const { status: own, chip } of chips) {
      fill(chip, own || "all", html("b", count(own) ? { class: "some" } : {}, compact(count(own))));
      chip.setAttribute("aria-pressed", String(own === status));
    }
    show(page.sessions);
    const empty = count("") === 0 && !q;
    tools.hidden = empty;
    fill(
      message,
      empty ? welcome() : page.sessions.length === 0 && html("p", { class: "card none faint" }, "No session matches."),
    );
    pager.hidden = !page.next && cursors.length === 0;
    [previous.disabled, next.disabled] = [cursors.length === 0, !page.next];
    next.onclick = () => apply({ cursors: [...cursors, page.next ?? ""] });
    fill(place, `Page ${cursors.length + 1} of ${Math.max(cursors.length + 1, Math.ceil(count(status) / PAGE_SIZE))}`);
    const troubled = count("degraded") + count("stalled");
    document.title = troubled ? `(${troubled}) de-monitor` : "de-monitor";
  }

  return { root: html("div", {}, html("h1", { class: "unseen" }, "Sessions"), tools, list, message, pager), refresh };
}
