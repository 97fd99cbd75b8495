// Chooses the page, keeps it fresh, and says when the server is lost or wants its token.

import { forgetScroll, keepScroll, lastList, readAddress, scrollToRestore } from "./address.js";
import { explain, hasToken, keepToken, Refusal, request } from "./api.js";
import { fill } from "./dom.js";
import { listPage } from "./list.js";
import { released } from "./press.js";
import { sessionPage } from "./session.js";
import { trendsPage } from "./trends.js";

/**
 * `load` asks the server, and gives the function that draws its answer and returns the tab's title.
 * @typedef {{
 *   root: HTMLElement, load: () => Promise<() => string>, everyMs?: number, onKey?: (event: KeyboardEvent) => void,
 *   returnTo?: (session: string) => void,
 * }} Page
 * @typedef {() => Promise<void>} Refresh Settles once the page shows what the server said after the call.
 */

const EVERY_MS = 1000;
/** In a hidden tab only the count in the title can be seen. */
const HIDDEN_EVERY_MS = 10000;

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const [main, notice, pulse, login] = [element("page"), element("notice"), element("pulse"), element("login")];
const token = /** @type {HTMLInputElement} */ (element("token"));

/** @type {Page} */
let page;
/** @type {number | undefined} Where to scroll once the page has been drawn. */
let scroll;
/** @type {{open?: string | null, left?: string | null}} The session that is on show, and the one that was before. */
let sessions = {};
let timer = 0;
let latest = Promise.resolve();
let isQueued = false;
/** @type {Date | undefined} */
let heard;

function route() {
  const { path, id, parameters } = readAddress();
  const isTrends = path === "trends";
  page = id ? sessionPage(id, parameters, refresh) : (isTrends ? trendsPage : listPage)(parameters, refresh);
  scroll = scrollToRestore();
  sessions = { open: id, left: sessions.open };
  main.replaceChildren(page.root);
  for (const tab of element("tabs").querySelectorAll("a"))
    tab.ariaCurrent = (tab.hash === "#/trends") === isTrends ? "page" : null;
  refresh();
}

/**
 * @param {"Live" | "Lost" | "Locked"} state
 * @param {string} title
 * @param {string} [message]
 */
function report(state, title, message = "") {
  fill(pulse, state);
  fill(notice, message);
  document.title = title;
  document.body.className = state.toLowerCase();
  notice.hidden = !message;
  main.hidden = state === "Locked";
  login.hidden = state !== "Locked";
}

/** @param {unknown} error */
function reportFailure(error) {
  const status = error instanceof Refusal && error.status;
  if (status === 401) {
    report("Locked", "Token needed · de-monitor");
    element("refused").hidden = !hasToken();
    token.focus();
  } else if (status === 400) {
    report("Live", "de-monitor", `This address cannot be shown. ${explain(error)}`);
  } else {
    const since = heard ? ` This is how things stood at ${heard.toLocaleTimeString()}.` : "";
    report("Lost", "Server lost · de-monitor", `${explain(error)}${since} Trying again…`);
  }
}

async function update() {
  const asked = page;
  const [health, draw] = await Promise.all([request("healthz"), asked.load()]);
  await released();
  if (asked !== page) return;
  heard = new Date();
  report("Live", draw(), health.store_error && `Sessions are not being saved: ${health.store_error}`);
  if (scroll !== undefined) scrollTo(0, scroll);
  if (scroll !== undefined && sessions.left) page.returnTo?.(sessions.left);
  scroll = undefined;
}

/**
 * One at a time, so that an old reply never overwrites a newer one.
 * @type {Refresh}
 */
function refresh() {
  if (isQueued) return latest;
  isQueued = true;
  latest = latest.then(async () => {
    isQueued = false;
    clearTimeout(timer);
    await update().catch(reportFailure);
    if (login.hidden)
      timer = window.setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : (page.everyMs ?? EVERY_MS));
  });
  return latest;
}

login.addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(token.value.trim());
  token.value = "";
  refresh();
});

addEventListener("hashchange", ({ oldURL }) => {
  if (scroll === undefined) keepScroll(oldURL);
  route();
  main.focus({ preventScroll: true });
});

element("tabs").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLAnchorElement)) return;
  forgetScroll(target.href);
  sessions = {};
  if (target.hash === (location.hash || "#/")) scrollTo(0, 0);
});

addEventListener("pagehide", () => scroll === undefined && keepScroll(location.href));

addEventListener("keydown", (event) => {
  if (main.hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && readAddress().id) location.hash = lastList();
  else page.onKey?.(event);
});

document.addEventListener("visibilitychange", refresh);
history.scrollRestoration = "manual";
route();
