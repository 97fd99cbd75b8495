// The server's API, and the shapes of what it returns.

/**
 * @typedef {{axis: string, signal: string, tripped: boolean, detail: string}} Finding
 * @typedef {{
 *   number: number, step: number, call: number, event: number, agent: string | null, health: number, axis: string,
 *   signal: string, detail: string, outcome: string, text: string | null, replayed: boolean, wrong: boolean,
 *   traced: boolean, held_out: boolean, cleared: boolean | null, turn: number, ts: string | null,
 * }} Stop
 * @typedef {{
 *   kind: "wrap_up" | "note", step: number, call: number, event: number, agent: string | null, text: string,
 *   delivered: boolean, turn: number, ts: string | null,
 * }} Told
 * @typedef {{
 *   kind: "stall" | "turn_failed" | "muted" | "unmuted", call: number, event: number, ts: string,
 *   detail: string | null,
 * }} Moment
 * @typedef {{
 *   kind: string, agent: string | null, detail: string, call: number, turn: number, event: number, ts: string | null,
 * }} Alert
 * @typedef {{axis: string, signal: string, detail: string, agent: string | null, call: number}} Note
 * @typedef {{agent: string | null, health: number, active: boolean, steps: number, findings: Finding[]}} Agent
 * @typedef {Record<string, number | null>} Amounts
 * @typedef {Record<string, number>} Levels
 * @typedef {{
 *   session: string, status: string, health: number, min_health: number, axes: Levels, custom_axes: Levels,
 *   spaces: Record<string, string>, findings: Finding[], notes: Note[], stall: string | null, trend: number[],
 *   calls: number, errors: number, steps: number, tokens: number, dollars: number,
 *   estimated_models: string[], unpriced_models: string[],
 *   seconds: number, files: number, stops: number, wrong_stops: number, last_stop: Stop | null, agents: Agent[],
 *   vitals: Levels | null, budget: {limit: Amounts, remaining: Amounts, fits: boolean} | null, muted: boolean,
 *   mode: string, profile: string, outcome: string | null, host: string | null, model: string | null,
 *   cwd: string | null, labels: Record<string, string>, last_seen: string, replayed?: boolean, dropped: number,
 *   user: string | null, repo: string | null, last_active: string, blind: string[], blind_advice: string | null,
 *   open_alerts: Alert[], turn_failure: string | null, past_line: string[], broken_rules: Record<string, number>,
 * }} Session
 * @typedef {{sessions: Session[], next: string | null, counts: Record<string, number>, unknown_parameters?: string[]}} SessionList
 * @typedef {{step: number, agent: string | null, ts: string, health: number, axes: Levels, custom_axes: Levels}} Point
 * @typedef {{
 *   threshold: number, steps: Point[], stops: Stop[], texts: Told[], moments: Moment[], ignorable: string[],
 *   alerts: Alert[], rules: string[],
 * }} Timeline
 */

const TOKEN = "de-monitor-token";
const PATIENCE_MS = 5000;

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** @param {unknown} error */
export const explain = (error) =>
  error instanceof Refusal ? `The server says: ${error.message}.` : "The server is not answering.";

/**
 * The id goes in the query, since a browser takes `.` and `..` out of a path.
 * @param {string} id
 * @param {string} [part]
 */
export const sessionPath = (id, part = "") => `sessions/-${part}?${new URLSearchParams({ session: id })}`;

/**
 * Paths are relative, so that the page works under a proxy's prefix.
 * @param {string} path
 * @param {object} [patch]
 * @returns {Promise<any>}
 */
export async function request(path, patch) {
  // A header holds bytes, so a token beyond ASCII goes as its UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(TOKEN) ?? ""));
  const reply = await fetch(path, {
    method: patch ? "PATCH" : "GET",
    body: patch && JSON.stringify(patch),
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (reply.ok) return reply.json();
  // A proxy's refusal is not JSON.
  const { error } = await reply.json().catch(() => ({}));
  throw new Refusal(reply.status, error ?? `${reply.status} ${reply.statusText}`.trim());
}
