// What every plugin needs. `install` puts this in place of a plugin's import of it, as each must be one file.
import { spawn } from "node:child_process";

const PROGRAM = "de-monitor";
// `hook` gives up after 300 ms by itself; this is for a machine too busy to start it.
const PATIENCE_MS = 1000;
const REMEMBERED = 1000;

/** @typedef {{ text?: string, notice?: string }} Reply The text is for the model, and the notice for the user. */

/**
 * Runs `de-monitor hook HOST`. Never rejects: a throw in a hook would fail the agent's call.
 * @param {string} host
 * @param {string} payload
 * @returns {Promise<Reply>}
 */
function hook(host, payload) {
  return new Promise((resolve) => {
    const child = spawn(PROGRAM, ["hook", host, "--one-line"], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    child.on("error", () => resolve(""));
    let reply = "";
    const giveUp = () => {
      child.kill();
      resolve(reply);
    };
    // If the host was busy, a reply may be waiting, and is read before an immediate runs.
    const timer = setTimeout(() => setImmediate(giveUp), PATIENCE_MS);
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    child.on("close", () => {
      clearTimeout(timer);
      resolve(reply);
    });
    child.stdin.on("error", () => {}).end(`${payload}\n`);
  })
    .then((reply) => JSON.parse(reply || "{}"))
    .then((reply) => ({ text: reply.hookSpecificOutput?.additionalContext, notice: reply.systemMessage }))
    .catch(() => ({}));
}

/**
 * Sends payloads in order, also from handlers that the host does not wait for.
 * @param {string} host
 */
export function connect(host) {
  /** @type {Promise<Reply>} */
  let queue = Promise.resolve({});
  return {
    /** @param {object} payload */
    send(payload) {
      const text = JSON.stringify(payload);
      queue = queue.then(() => hook(host, text));
      return queue;
    },
    sent: () => queue,
  };
}

/**
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {T} value
 */
export function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > REMEMBERED) map.delete(map.keys().next().value ?? "");
}

/**
 * A handler that neither throws nor rejects.
 * @template T
 * @param {(...given: any[]) => T} handler
 * @returns {(...given: any[]) => Promise<Awaited<T> | undefined>}
 */
export function failOpen(handler) {
  return /** @returns {Promise<any>} */ async (...given) => {
    try {
      return await handler(...given);
    } catch {}
  };
}
