/**
 * de-monitor for the Vercel AI SDK.
 *
 * It wraps the call, as a model's middleware could not tell one run from another, nor hear that a run has ended.
 */

import type { generateText, LanguageModelCallEndEvent, ModelMessage, streamText, ToolResultPart } from "ai";
import { SecondChance } from "./ai-second-chance.js";
import { approval, call, type Event, response, result, turnEnd, userMessage } from "./events.js";
import { textOf } from "./formats.js";
import { type Options, Run } from "./run.js";

type Settings = Partial<Parameters<typeof streamText>[0]>;

/** What is used of a `ToolLoopAgent`. */
interface Agent {
  readonly settings: object;
  generate(options: never): PromiseLike<unknown>;
  stream(options: never): PromiseLike<unknown>;
}

/**
 * `generateText`, `streamText` or a `ToolLoopAgent`, watched. It takes and gives what the original does, your own
 * callbacks and `prepareStep` included, and serves any number of runs.
 */
export function watch<T extends typeof generateText | typeof streamText | Agent>(target: T, options: Options = {}): T {
  if (typeof target !== "function") return watchAgent(target as Agent, options) as T;
  const start = target as (settings: Settings) => unknown;
  return ((settings: Settings) => {
    const run = new Run("ai-sdk", options);
    return endingOnError(run, start(withEnds(run, withSteps(run, settings))));
  }) as T;
}

function watchAgent(agent: Agent, options: Options): Agent {
  const own: Settings & { prepareCall?: (settings: Settings) => Promise<Settings | undefined> } = agent.settings;
  const watched = (method: "generate" | "stream") => (given: never) => {
    const run = new Run("ai-sdk", options);
    // `prepareCall` has the last word on the steps' callbacks, and the settings on the others.
    const prepareCall = async (settings: Settings) => withSteps(run, (await own.prepareCall?.(settings)) ?? settings);
    const forThisRun: Agent = Object.create(agent, { settings: { value: { ...withEnds(run, own), prepareCall } } });
    return endingOnError(run, forThisRun[method](given));
  };
  return Object.assign(Object.create(agent), { generate: watched("generate"), stream: watched("stream") });
}

function withSteps(run: Run, own: Settings): Settings {
  const secondChance = new SecondChance(run);
  return {
    ...own,
    async prepareStep(step) {
      const given = await endingOnError(run, (async () => own.prepareStep?.(step))());
      const prepared = { ...given, model: secondChance.around(given?.model ?? step.model) };
      const text = await run.request(news(step.messages));
      if (!text) return prepared;
      return { ...prepared, messages: [...(prepared.messages ?? step.messages), { role: "user", content: text }] };
    },
    onLanguageModelCallEnd: both(
      async (reply) => secondChance.hasReported || run.response(said(reply)),
      own.onLanguageModelCallEnd ?? own.experimental_onLanguageModelCallEnd,
    ),
    onStepError: both(({ error }) => run.end([], { ending: turnEnd(error) }), own.onStepError),
  };
}

/** Not `onError`: giving one changes what the SDK logs and retries. */
function withEnds(run: Run, own: Settings): Settings {
  return {
    ...own,
    onEnd: both((end) => run.end(news(end.responseMessages), { mayResume: true }), own.onEnd ?? own.onFinish),
    onAbort: both(() => run.abort(), own.onAbort),
  };
}

function both<E>(ours: (event: E) => Promise<unknown>, theirs: ((event: E) => unknown) | undefined) {
  return async (event: E): Promise<void> => {
    await ours(event);
    await theirs?.(event);
  };
}

function endingOnError<T>(run: Run, outcome: T): T {
  if (!(outcome instanceof Promise)) return outcome;
  return outcome.catch(async (error) => {
    await run.end([], { ending: turnEnd(error) });
    throw error;
  }) as T;
}

function* news(messages: readonly ModelMessage[]): Generator<Event> {
  const last = messages.findLastIndex((message) => message.role === "assistant");
  for (const message of messages.slice(last + 1)) {
    if (message.role === "user") yield userMessage(textOf(message.content));
    for (const part of message.role === "tool" ? message.content : []) {
      if (part.type === "tool-result") yield* outcome(part);
    }
  }
}

function outcome({ toolCallId: id, output }: ToolResultPart): Event[] {
  if (output.type === "execution-denied") return [result(id, undefined, true), approval(id, "denied", output.reason)];
  return [result(id, output.value, output.type.startsWith("error-"))];
}

function* said({ content, usage, modelId }: LanguageModelCallEndEvent): Generator<Event> {
  const counts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cached_tokens: usage.inputTokenDetails.cacheReadTokens,
    cache_write_tokens: usage.inputTokenDetails.cacheWriteTokens,
  };
  yield response(textOf(content.filter((part) => part.type === "text")), counts, modelId);
  for (const part of content) {
    if (part.type === "tool-call") yield call(part.toolCallId, part.toolName, part.input);
  }
  // The provider ran these.
  for (const part of content) {
    if (part.type === "tool-result" && part.providerExecuted) yield result(part.toolCallId, part.output);
    if (part.type === "tool-error" && part.providerExecuted) yield result(part.toolCallId, part.error, true);
  }
}
