// Written by `de-monitor install opencode`, which overwrites changes.
// @ts-check
import { connect, failOpen, remember } from "./plugin.js";

const BUS_EVENTS = ["session.error", "session.compacted", "permission.asked", "permission.replied"];
// `opencode run` exits as soon as its session is idle, so nothing would come of sending the agent back.
const STAYS = !process.argv.slice(1).includes("run");

/** @typedef {Record<string, any>} Fields */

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
  /** @type {Map<string, Fields>} The agent and model of each session's turn, until it has been sent back. */
  const turns = new Map();
  const monitor = connect("opencode");

  /**
   * @param {string} name
   * @param {string} session
   * @param {Fields} input
   * @param {Fields} [output]
   * @returns {Promise<string | undefined>} The text to inject.
   */
  async function send(name, session, input, output) {
    const payload = { hook_event_name: name, input, output, root: roots.get(session), cwd: directory };
    const { text, notice } = await monitor.send(payload);
    if (notice) failOpen(() => client.tui.showToast({ body: { message: notice, variant: "warning" } }))();
    return text;
  }

  /** @param {Fields} part */
  function isNews(part) {
    if (part.type !== "tool") return part.type === "step-finish";
    remember(responses, part.callID, part.messageID);
    const known = statuses.get(part.callID) === part.state.status;
    remember(statuses, part.callID, part.state.status);
    return !known && ["running", "error"].includes(part.state.status);
  }

  /**
   * opencode has no limit of its own, so a session is sent back only once for each message from the user.
   * @param {string} id
   * @param {Fields} event
   */
  async function endTurn(id, event) {
    const turn = STAYS && turns.get(id);
    turns.delete(id);
    const text = await send("event", id, event, { can_continue: Boolean(turn) });
    if (!text || !turn) return;
    await client.session.promptAsync({
      path: { id },
      body: { ...turn, parts: [{ type: "text", text, synthetic: true }] },
    });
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
      if (event.type === "session.idle") await endTurn(sessionID, event);
      if (event.type === "message.part.updated" ? isNews(part) : BUS_EVENTS.includes(event.type)) {
        const known = { callID: asked.get(requestID), model: models.get(part?.messageID) };
        await send("event", sessionID ?? part.sessionID, event, known);
      }
    }),
    "chat.message": failOpen(({ sessionID }, output) => {
      const { agent, model, variant } = output.message;
      const isTyped = output.parts.some((/** @type {Fields} */ part) => !part.synthetic);
      if (isTyped) remember(turns, sessionID, { agent, model, variant });
      return send("chat.message", sessionID, { sessionID }, output);
    }),
    "experimental.text.complete": failOpen((input, output) =>
      send("experimental.text.complete", input.sessionID, input, output),
    ),
    "tool.execute.after": failOpen(async (input, output) => {
      const { content, attachments } = output;
      const result = { output: output.output, content, attachments, metadata: { exit: output.metadata?.exit } };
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
    dispose: async () => void (await monitor.sent()),
  };
};
