// An agent on the Claude Agent SDK, started in place of `claude`. The test puts the manual's snippet beside it.

import { query } from "@anthropic-ai/claude-agent-sdk";
import { watch } from "de-monitor/claude-agent-sdk";

const [given, , prompt] = process.argv.slice(2);
const { chat, ...asked } = JSON.parse(given);
const handle = (message) => console.log(JSON.stringify(message));
const ownHook = async () => handle({ type: "own hook" }) ?? {};
const options = {
  pathToClaudeCodeExecutable: `${process.env.HOME}/bin/claude`,
  model: "sonnet",
  permissionMode: "default",
  hooks: { PostToolBatch: [{ hooks: [ownHook] }] },
  ...asked,
};

/** A user who says one thing, and stays. */
async function* user() {
  yield { type: "user", message: { role: "user", content: prompt }, parent_tool_use_id: null };
  await new Promise(() => {});
}

if (chat) {
  const onVerdict = (verdict) => handle({ type: "verdict", ...verdict });
  const messages = watch(query, { onVerdict })({ prompt: user(), options });
  handle({ type: "models", count: (await messages.supportedModels()).length });
  for await (const message of messages) if (message.type === "result") break;
} else {
  Object.assign(globalThis, { query, prompt, options, handle });
  await import("./snippet.mjs");
}
