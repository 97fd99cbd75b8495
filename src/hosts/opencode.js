// Written by `de-monitor install opencode`, which overwrites changes.
// @ts-check
import { spawn } from "node:child_process";

const PROGRAM = "de-monitor";
// `hook` gives up after 300 ms by itself; this is for a machine too busy to start it.
const PATIENCE_MS = 1000;
const REMEMBERED = 1000;
const BUS_EVENTS = ["session.idle", "session.compacted", "permission.asked", "permission.replied"];

/** @typedef {Record<string, any>} Fields */

/**
 * Runs `de-monitor hook opencode`. Never rejects: a throw in a hook would fail the agent's call.
 * @param {string} payload
 * @returns {Promise<Fields | undefined>}
 */
function hook(payload) {
  return new Promise((resolve) => {
    const child = spawn(PROGRAM, ["hook", "opencode"], { stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(() => {
      child.kill();
      resolve("");
    }, PATIENCE_MS);
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    child.on("error", () => resolve(""));
    child.on("close", () => {
      clearTimeout(timer);
      resolve(reply);
    });
    child.stdin.on("error", () => {}).end(payload);
  })
    .then((reply) => (reply ? JSON.parse(reply) : undefined))
    .catch(() => undefined);
}

/**
 * @param {Map<string, string>} map
 * @param {string} key
 * @param {string} value
 */
function remember(map, key, value) {
  map.set(key, value);
  if (map.size > REMEMBERED) map.delete(map.keys().next().value ?? "");
}

/**
 * @param {(input: Fields, output: Fields) => Promise<unknown>} handler
 * @returns {(input: Fields, output: Fields) => Promise<void>}
 */
const failOpen = (handler) => (input, output) =>
  handler(input, output).then(
    () => {},
    () => {},
  );

/** @param {Fields} context */
export const DeMonitor = async ({ client, directory }) => {
  /** @type {Map<string, string>} The top session of each subagent's. */
  const roots = new Map();
  /** @type {Map<string, string>} The response that made each call. */
  const responses = new Map();
  /** @type {Map<string, string>} The model that gave each response. */
  const models = new Map();
  /** @type {Map<string, string>} The last status sent of each call. */
  const statuses = new Map();
  /** @type {Map<string, string>} The call that each request for permission is about. */
  const asked = new Map();
  /** @type {Set<string>} The sessions whose next request goes to the summariser, and not to the agent. */
  const compacting = new Set();
  /** @type {Promise<Fields | undefined>} opencode does not wait for bus handlers, so this keeps events in order. */
  let queue = Promise.resolve(undefined);

  /**
   * @param {string} name
   * @param {string} session
   * @param {Fields} input
   * @param {Fields} [output]
   * @returns {Promise<string | undefined>} The text to inject.
   */
  async function send(name, session, input, output) {
    const payload = JSON.stringify({ hook_event_name: name, input, output, root: roots.get(session), cwd: directory });
    queue = queue.then(() => hook(payload));
    const reply = await queue;
    if (reply?.systemMessage) {
      const toast = { body: { message: reply.systemMessage, variant: "warning" } };
      Promise.resolve()
        .then(() => client.tui.showToast(toast))
        .catch(() => {});
    }
    return reply?.hookSpecificOutput?.additionalContext;
  }

  /** @param {Fields} part */
  function isNews(part) {
    if (part.type !== "tool") return part.type === "step-finish";
    remember(responses, part.callID, part.messageID);
    const known = statuses.get(part.callID) === part.state.status;
    remember(statuses, part.callID, part.state.status);
    return !known && ["running", "error"].includes(part.state.status);
  }

  return {
    event: failOpen(async ({ event }) => {
      const { id, info, part, requestID, sessionID, tool } = event.properties;
      if (event.type === "session.created" && info.parentID) {
        remember(roots, info.id, roots.get(info.parentID) ?? info.parentID);
      }
      if (event.type === "message.updated" && info.modelID) remember(models, info.id, info.modelID);
      if (event.type === "permission.asked") remember(asked, id, tool?.callID);
      if (event.type === "session.compacted") compacting.delete(sessionID);
      if (event.type === "message.part.updated" ? isNews(part) : BUS_EVENTS.includes(event.type)) {
        const known = { callID: asked.get(requestID), model: models.get(part?.messageID) };
        await send("event", sessionID ?? part.sessionID, event, known);
      }
    }),
    "chat.message": failOpen((input, output) =>
      send("chat.message", input.sessionID, { sessionID: input.sessionID }, output),
    ),
    "experimental.text.complete": failOpen((input, output) =>
      send("experimental.text.complete", input.sessionID, input, output),
    ),
    "tool.execute.after": failOpen(async (input, output) => {
      const result = { output: output.output, content: output.content, metadata: { exit: output.metadata?.exit } };
      const text = await send(
        "tool.execute.after",
        input.sessionID,
        { ...input, messageID: responses.get(input.callID) },
        result,
      );
      if (text && typeof output.output === "string") output.output += `\n\n${text}`;
      else if (text) output.content.push({ type: "text", text });
    }),
    "experimental.session.compacting": failOpen(async ({ sessionID }) => compacting.add(sessionID)),
    "experimental.chat.messages.transform": failOpen(async (_input, { messages }) => {
      const { info } = messages.findLast((/** @type {Fields} */ message) => message.info.role === "user");
      if (compacting.delete(info.sessionID)) return;
      const text = await send("experimental.chat.messages.transform", info.sessionID, { sessionID: info.sessionID });
      if (text) messages.push({ info, parts: [{ type: "text", text, synthetic: true }] });
    }),
    // Lets the turn's end be heard before `opencode run` exits.
    dispose: async () => void (await queue),
  };
};
