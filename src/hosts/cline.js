// Written by `de-monitor install cline`, which overwrites changes.
// @ts-check
import { connect, failOpen, remember } from "./plugin.js";

/** @typedef {Record<string, any>} Fields */

const monitor = connect("cline");
/** @type {Fields} What Cline has said of the session. */
let session = {};
/** @type {Map<string, { prompt?: string, response?: string }>} For each agent, the ids of its latest two. */
const latest = new Map();

/**
 * @param {string} name
 * @param {Fields} snapshot
 * @param {Fields} [fields]
 * @returns {Promise<string | undefined>} The text to inject.
 */
async function send(name, snapshot, fields) {
  const about = {
    session_id: session.session?.sessionId ?? snapshot.conversationId,
    agent_id: snapshot.parentAgentId ? snapshot.agentId : undefined,
    cwd: session.cwd ?? session.workspaceInfo?.rootPath,
    response_id: latest.get(snapshot.agentId)?.response,
  };
  const { text, notice } = await monitor.send({ hook_event_name: name, ...about, ...fields });
  if (notice) failOpen(() => session.logger.log(notice, { severity: "warn" }))();
  return text;
}

/**
 * Sends the user's latest message if it is new. They may also type one while the agent works.
 * @param {string} name
 * @param {Fields} snapshot
 */
function sendPrompt(name, snapshot) {
  const isTyped = (/** @type {Fields} */ { role, content, metadata }) =>
    role === "user" &&
    metadata?.userRunSpan !== 0 &&
    content.some((/** @type {Fields} */ part) => part.type === "text");
  const message = snapshot.messages.findLast(isTyped);
  if (!message || message.id === latest.get(snapshot.agentId)?.prompt) return;
  remember(latest, snapshot.agentId, { prompt: message.id });
  return send(name, snapshot, { message });
}

/** @param {string | undefined} text */
const forModel = (text) => (text ? { appendContext: text } : undefined);

/** @type {Record<string, (context: Fields) => Promise<unknown>>} */
const hooks = {
  beforeRun: async ({ snapshot }) => forModel(await sendPrompt("prompt", snapshot)),
  async afterModel({ snapshot, assistantMessage: message }) {
    sendPrompt("interjection", snapshot);
    remember(latest, snapshot.agentId, { ...latest.get(snapshot.agentId), response: message.id });
    send("response", snapshot, { message });
  },
  afterTool: async ({ snapshot, toolCall, result }) =>
    forModel(await send("result", snapshot, { call: toolCall, result })),
  async afterRun({ snapshot, result: { status, error } }) {
    await send("turn_end", snapshot, { status, error: error?.message ?? snapshot.lastError });
  },
};

export default {
  name: "de-monitor",
  manifest: { capabilities: ["hooks"] },
  setup(/** @type {Fields} */ _api, /** @type {Fields} */ context) {
    session = context;
  },
  hooks: Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, failOpen(hook)])),
};
