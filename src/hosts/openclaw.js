// Written by `de-monitor install openclaw`, which overwrites changes.
// @ts-check
import { connect, failOpen, remember } from "./plugin.js";

/** @typedef {Record<string, any>} Fields */

/**
 * @typedef {object} Run One turn of one agent.
 * @property {string} id
 * @property {Fields} about What each of its payloads says.
 * @property {ReturnType<typeof connect>} monitor Its own, so that a gateway's sessions do not wait for each other.
 * @property {Map<string, number>} unanswered When each call was made.
 * @property {Map<string, { call: Fields, hasCalled: boolean }>} scripts Their own calls are sent in their place.
 * @property {boolean} isOver
 * @property {boolean} canRevise OpenClaw revises no answer once a call may have had an effect, and we ask only once.
 * @property {Fields} lastResponse How the latest response ended.
 */

/** @type {Record<symbol, { runs: Map<string, Run>, parents: Map<string, string> }>} */
const everywhere = /** @type {any} */ (globalThis);
// OpenClaw loads a plugin several times over, and gives one copy the hooks and another the results.
const STATE = Symbol.for("de-monitor");
everywhere[STATE] ??= { runs: new Map(), parents: new Map() };
// By session key: its latest run, and the session that spawned it.
const { runs, parents } = everywhere[STATE];

/** @param {Fields} api */
function register(api) {
  /**
   * @param {string} name
   * @param {Run} run
   * @param {Fields} [fields]
   * @returns {Promise<string | undefined>} The text to inject.
   */
  const send = failOpen(async (name, run, fields) => {
    const { text, notice } = await run.monitor.send({ hook_event_name: name, ...run.about, ...fields });
    if (notice) failOpen(() => api.logger.warn(notice))();
    return text;
  });

  /** @param {Fields} context */
  function runOf({ sessionKey, sessionId }) {
    const run = runs.get(sessionKey ?? sessionId);
    return run?.isOver ? undefined : run;
  }

  /** @param {Fields} context */
  function begin({ runId, sessionKey, sessionId, workspaceDir, modelId }) {
    const key = sessionKey ?? sessionId;
    const root = runs.get(parents.get(key) ?? "")?.about.session_id;
    const about = { session_id: root ?? sessionId, agent_id: root && sessionId, cwd: workspaceDir, model: modelId };
    const monitor = runs.get(key)?.monitor ?? connect("openclaw");
    const earlier = runs.get(key);
    const canRevise = earlier && earlier.id === runId ? earlier.canRevise : true;
    const run = {
      id: runId,
      about,
      monitor,
      unanswered: new Map(),
      scripts: new Map(),
      isOver: false,
      canRevise,
      lastResponse: {},
    };
    remember(runs, key, run);
    return run;
  }

  /** @param {Fields} result */
  const resultOf = ({ toolCallId, content, details, isError }) => ({
    toolCallId,
    content,
    isError,
    details: { status: details?.status, exitCode: details?.exitCode },
  });

  /**
   * Sends the result of one of the model's own calls, unless that has been sent.
   * @param {string} name
   * @param {Run | undefined} run
   * @param {Fields} result
   */
  function answer(name, run, result) {
    const made_at = run?.unanswered.get(result.toolCallId);
    if (!run?.unanswered.delete(result.toolCallId)) return;
    const script = run.scripts.get(result.toolCallId);
    if (script?.hasCalled) return name === "open_result" ? send("next_request", run) : undefined;
    return send(name, run, { message: resultOf(result), call: script?.call, made_at });
  }

  /**
   * Sends a call that a script has made, with its result. What any other tool calls is not the model's doing.
   * @param {Run} run
   * @param {Fields} details
   */
  function answerNested(run, { parentToolCallId, toolCallId, toolName, input, result, isError }) {
    const script = run.scripts.get(parentToolCallId);
    if (!script) return;
    script.hasCalled = true;
    const call = { id: toolCallId, name: toolName, arguments: input };
    send("result", run, {
      message: resultOf({ ...result, toolCallId, isError }),
      call,
      made_at: run.lastResponse.timestamp,
    });
  }

  /**
   * @param {Run} run
   * @param {Fields} message
   */
  function noteResponse(run, message) {
    const isScript = (/** @type {Fields} */ block) =>
      block.name === "exec" && typeof block.arguments?.code === "string";
    for (const call of message.content.filter((/** @type {Fields} */ block) => block.type === "toolCall")) {
      run.unanswered.set(call.id, message.timestamp);
      if (isScript(call)) remember(run.scripts, call.id, { call, hasCalled: false });
      else run.scripts.delete(call.id);
    }
    run.canRevise &&= run.unanswered.size === 0;
    run.lastResponse = {
      stopReason: message.stopReason,
      errorMessage: message.errorMessage,
      timestamp: message.timestamp,
    };
    const content = message.content.filter((/** @type {Fields} */ block) => !isScript(block));
    send("response", run, { message: { ...message, content } });
  }

  /** @type {Record<string, (event: Fields, context: Fields) => unknown>} */
  const handlers = {
    async before_prompt_build({ prompt, currentUserMessage }, context) {
      // After an overflow or a failover, a run builds its prompt again.
      const isRetry = runs.get(context.sessionKey ?? context.sessionId)?.id === context.runId;
      const isRelayed = ["inter_session", "internal_system"].includes(context.inputProvenance?.kind);
      const scheduled = ["heartbeat", "cron"].includes(context.trigger);
      const fields = isRetry ? {} : { prompt: currentUserMessage ?? prompt, synthetic: isRelayed, scheduled };
      const text = await send(isRetry ? "next_request" : "prompt", begin(context), fields);
      return text ? { appendContext: text } : undefined;
    },
    subagent_spawned: ({ childSessionKey }, context) => remember(parents, childSessionKey, context.requesterSessionKey),
    async after_compaction({ compactedCount }, context) {
      const run = runs.get(context.sessionKey);
      if (run && compactedCount !== 0) await send("compaction", run);
    },
    async before_agent_finalize(_event, context) {
      const run = runOf(context);
      if (!run?.canRevise) return;
      run.canRevise = false;
      const reason = await send("turn_end", run, { last_response: run.lastResponse, can_continue: true });
      return reason ? { action: "revise", reason } : undefined;
    },
    async agent_end({ success, error }, context) {
      const run = runOf(context);
      if (!run) return;
      run.isOver = true;
      const goesOn = (/** @type {Run} */ other) => !other.isOver && other.about.session_id === run.about.session_id;
      // The host too may end a run, as at its timeout.
      const hasFailed = success === false && error && run.lastResponse.stopReason !== "error";
      const last_response = hasFailed ? { stopReason: "error", errorMessage: error } : run.lastResponse;
      await send("turn_end", run, { last_response, subagents_go_on: [...runs.values()].some(goesOn) });
    },
    async session_end({ sessionKey, sessionId, reason }) {
      const run = runs.get(sessionKey);
      if (run?.about.session_id === sessionId && reason !== "compaction") await send("session_end", run);
    },
  };
  for (const [name, handler] of Object.entries(handlers)) api.on(name, failOpen(handler));

  const noteMessage = failOpen(({ message }, context) => {
    const run = runOf(context);
    // The gateway copies what it delivers into the transcript, as responses of its own.
    if (run && message.role === "assistant" && message.provider !== "openclaw") noteResponse(run, message);
    if (run && message.customType === "openclaw.nested-tool.v1") answerNested(run, message.details);
    // A call that was kept from running may have had no other hook.
    if (message.role === "toolResult") answer("result", run, message);
  });
  // This hook must not return a promise.
  api.on("before_message_write", (/** @type {Fields[]} */ ...given) => void noteMessage(...given));

  api.registerAgentToolResultMiddleware(
    failOpen(async ({ toolCallId, isError, result }, context) => {
      const text = await answer("open_result", runOf(context), { ...result, toolCallId, isError });
      return text ? { result: { ...result, content: [...result.content, { type: "text", text }] } } : undefined;
    }),
    { runtimes: ["openclaw"] },
  );
}

export default { id: "de-monitor", name: "de-monitor", register };
