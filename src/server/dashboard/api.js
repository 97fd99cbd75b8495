// The server's API, and the shapes of what it returns.

/**
 * @typedef {{axis: string, signal: string, tripped: boolean, detail: string}} Finding
 * @typedef {{number: number, step: number, call: number, agent: string | null, health: number, axis: string, detail: string, outcome: string}} Stop
 * @typedef {{axis: string, signal: string, detail: string, agent: string | null, call: number}} Note
 * @typedef {{agent: string | null, health: number, active: boolean, steps: number, findings: Finding[]}} Agent
 * @typedef {Record<string, number | null>} Amounts
 * @typedef {{
 *   session: string, status: string, health: number, min_health: number, axes: Record<string, number>,
 *   findings: Finding[], stall: string | null, trend: number[], calls: number, errors: number, steps: number,
 *   tokens: number, stops: number, last_stop: Stop | null, agents: Agent[], vitals: Record<string, number> | null,
 *   budget: {limit: Amounts, remaining: Amounts, fits: boolean} | null, muted: boolean, mode: string, profile: string,
 *   host: string | null, model: string | null, cwd: string | null, labels: Record<string, string>, last_seen: string,
 *   notes: Note[],
 * }} Session
 * @typedef {{sessions: Session[], next: string | null, counts: Record<string, number>}} SessionList
 * @typedef {{step: number, agent: string | null, ts: string, health: number, axes: Record<string, number>}} Point
 * @typedef {{threshold: number, steps: Point[], stops: Stop[]}} Timeline
 * @typedef {{root: HTMLElement, refresh: () => Promise<void>}} Page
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
  if (!reply.ok) throw new Refusal(reply.status, (await reply.json()).error);
  return reply.json();
}
