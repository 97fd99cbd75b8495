/**
 * Tells a de-monitor server what an agent does, and gives the agent's model the STOP.
 *
 * `Session` watches a loop of your own; `de-monitor/ai` and `de-monitor/claude-agent-sdk` watch those frameworks.
 * Whatever goes wrong, the agent goes on unmonitored.
 */

export { type ClientOptions, report } from "./client.js";
export { type Event, response, type Usage, type Verdict } from "./events.js";
export type { Options } from "./run.js";
export { Session } from "./session.js";
