// What is on show is in the address, so that it can be reloaded, gone back to and sent to someone.

const LAST_LIST = "de-monitor-list";

/** @param {Record<string, string> | URLSearchParams} parameters */
function query(parameters) {
  const given = [...new URLSearchParams(parameters)].filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @param {Record<string, string> | URLSearchParams} filters Those of `GET /sessions`. */
export const listAddress = (filters) => `#/${query(filters)}`;

/** @param {URLSearchParams} parameters Those of `GET /report`. */
export const trendsAddress = (parameters) => `#/trends${query(parameters)}`;

/** @param {string} id */
export const sessionAddress = (id) => `#/session/${encodeURIComponent(id)}`;

export function readAddress() {
  const [, path = "", rest = ""] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  const escaped = path.match(/^session\/(.+)/)?.[1].replace(/[+&]/g, encodeURIComponent);
  // Unlike `decodeURIComponent`, this takes a stray `%`.
  const id = escaped && new URLSearchParams(`id=${escaped}`).get("id");
  return { path, id, parameters: new URLSearchParams(rest) };
}

/**
 * Replaces the address, so that Back leaves the page and does not undo each letter of a search.
 * @param {URLSearchParams} parameters
 */
export function keepParameters(parameters) {
  history.replaceState(history.state, "", `#/${readAddress().path}${query(parameters)}`);
}

export const rememberList = () => sessionStorage.setItem(LAST_LIST, location.hash || "#/");
export const lastList = () => sessionStorage.getItem(LAST_LIST) ?? "#/";

const scrollKey = (/** @type {string} */ url) => `de-monitor-scroll ${new URL(url).hash || "#/"}`;

/** @param {string} url */
export const keepScroll = (url) => sessionStorage.setItem(scrollKey(url), String(scrollY));

/** @param {string} url */
export const forgetScroll = (url) => sessionStorage.removeItem(scrollKey(url));

/** The browser would restore it before the page has its rows. Only the list keeps its place when it is opened anew. */
export function scrollToRestore() {
  const isNew = history.state === null && readAddress().path !== "";
  history.replaceState("seen", "");
  return isNew ? 0 : Number(sessionStorage.getItem(scrollKey(location.href)));
}
