// Written by `de-monitor install pi`, which overwrites changes.
// @ts-check
import { connect, failOpen } from "./plugin.js";

/** @typedef {Record<string, any>} Fields */

/** @param {Fields} pi */
export default function deMonitor(pi) {
  const monitor = connect("pi");
  /** @type {Fields} The latest response, which made the calls that are running. */
  let response = {};
  /** @type {string[]} What extensions have sent in the user's name, until it reaches the conversation. */
  let untyped = [];
  /** The next message from the user is the prompt, which has been sent. */
  let isPromptSent = false;
  /** pi has no limit of its own, so the agent is sent back only once before it settles. */
  let wasSentBack = false;
  /** @type {Map<string, { call: Fields, hasCalled: boolean }>} Its scripts, whose own calls are sent in their place. */
  let scripts = new Map();

  /**
   * @param {string} name
   * @param {Fields} context
   * @param {Fields} [fields]
   * @returns {Promise<string | undefined>} The text to inject.
   */
  const send = failOpen(async (name, context, fields) => {
    const session = { session_id: context.sessionManager.getSessionId(), cwd: context.cwd, model: context.model?.id };
    const { text, notice } = await monitor.send({ hook_event_name: name, ...session, ...fields });
    if (notice) failOpen(() => (context.hasUI ? context.ui.notify(notice, "warning") : console.error(notice)))();
    return text;
  });

  /** @param {string} text */
  const forModel = (text) => ({ customType: "de-monitor", content: text, display: false });

  /**
   * @param {Fields} context
   * @param {boolean} can_continue
   */
  function endTurn(context, can_continue) {
    const { stopReason, errorMessage } = response;
    return send("turn_end", context, { last_response: { stopReason, errorMessage }, can_continue });
  }

  /** @type {Record<string, (event: Fields, context: Fields) => unknown>} Only those that can inject wait for `hook`. */
  const handlers = {
    input({ source, text }) {
      if (source === "extension") untyped.push(text);
    },
    async before_agent_start({ prompt, message }, context) {
      isPromptSent = prompt !== undefined;
      const synthetic = !isPromptSent || untyped.includes(prompt);
      const text = await send("prompt", context, { prompt: prompt ?? message?.content, synthetic });
      return text ? { message: forModel(text) } : undefined;
    },
    message_end({ message }, context) {
      if (message.role === "assistant") {
        response = message;
        const isScript = (/** @type {Fields} */ { type, name }) => type === "toolCall" && name === "codemode";
        scripts = new Map(
          message.content.filter(isScript).map((/** @type {Fields} */ call) => [call.id, { call, hasCalled: false }]),
        );
        const content = message.content.filter((/** @type {Fields} */ block) => !isScript(block));
        send("response", context, { message: { ...message, content } });
      } else if (message.role === "user" && isPromptSent) {
        isPromptSent = false;
      } else if (message.role === "user") {
        const prompt = typeof message.content === "string" ? message.content : message.content[0]?.text;
        send("interjection", context, { prompt, synthetic: untyped.includes(prompt) });
      }
    },
    tool_execution_start({ toolCallId, parentToolCallId, toolName, args }, context) {
      const script = scripts.get(parentToolCallId);
      if (!script) return;
      script.hasCalled = true;
      send("call", context, { call: { id: toolCallId, name: toolName, arguments: args }, made_at: response.timestamp });
    },
    tool_execution_end({ toolCallId, parentToolCallId, result, isError, durationMs }, context) {
      const script = scripts.get(toolCallId);
      // What any other tool calls is not the model's doing.
      if (script?.hasCalled || (parentToolCallId && !scripts.has(parentToolCallId))) return;
      const message = { toolCallId, content: result?.content, isError };
      send("result", context, {
        message,
        call: script?.call,
        made_at: response.timestamp,
        ran: durationMs !== undefined,
      });
    },
    // Unlike `tool_result`, this also follows a call that was blocked or names no tool.
    async turn_end({ outcome, toolResults, entries }, context) {
      if (outcome !== "completed" || toolResults.length === 0) return;
      const text = await send("next_request", context);
      return text ? { entries: [...entries, { type: "custom_message", ...forModel(text) }] } : undefined;
    },
    ui_prompt_start: (_event, context) => void (context.isIdle() || send("question", context)),
    ui_prompt_end: (_event, context) => void (context.isIdle() || send("answer", context)),
    session_compact: (_event, context) => void send("compaction", context),
    async agent_before_settle({ entries }, context) {
      if (wasSentBack || response.stopReason !== "stop") return;
      const text = await endTurn(context, true);
      wasSentBack = Boolean(text);
      return text
        ? { entries: [...entries, { type: "custom_message", ...forModel(text) }], continue: true }
        : undefined;
    },
    async agent_settled(_event, context) {
      untyped = [];
      wasSentBack = false;
      await endTurn(context, false);
    },
    async session_shutdown({ reason }, context) {
      // A session in which nothing was asked is not worth listing.
      await (reason === "reload" || !response.role ? monitor.sent() : send("session_end", context));
    },
  };
  for (const [name, handler] of Object.entries(handlers)) pi.on(name, failOpen(handler));
}
