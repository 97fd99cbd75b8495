// Health and the axes over a session's steps.

import { Chart, chart, inLegend, onAxis } from "./plot.js";
import { agentName, OUTCOMES, placeOf, score, THRESHOLD } from "./words.js";

/** The main agent's, then one for each subagent that has a line at once. */
const TONES = ["accent", "first", "second", "third", "fourth"];

/** @typedef {{steps: number[], times: string[], lines: Line[], stops: [number, number, string][]}} Health */
/** @typedef {{agent: string | null, levels: (number | null)[]}} Line */

class Sparkline extends Chart {
  /** @param {{values: number[], threshold: boolean, tone: string}} data */
  drawing({ values, threshold, tone }) {
    const only = values[0] ?? Number(threshold);
    const levels = values.length > 1 ? values : [only, only];
    const bare = { show: false };
    const options = {
      height: 32,
      padding: [2, 0, 2, 0],
      cursor: bare,
      legend: bare,
      axes: [bare, bare],
      scales: { x: { time: false }, y: { range: [0, 1] } },
      series: [
        {},
        { show: threshold, stroke: this.colour("faint", 0.6), dash: [3, 4], points: bare },
        { stroke: this.colour(tone), fill: this.colour(tone, 0.08), width: 1.7, points: bare },
      ],
    };
    return { options, columns: [levels.map((_, place) => place), levels.map(() => THRESHOLD), levels] };
  }
}

class HealthChart extends Chart {
  /** @param {Health} data */
  drawing({ steps, times, lines, stops }) {
    const stopAt = (/** @type {number} */ step) => stops.findLast(([own]) => own === step);
    const bad = this.colour("bad");
    const when = (/** @type {number} */ index) => new Date(times[index]).toLocaleString();
    const options = {
      height: 230,
      scales: {
        x: { time: false, range: [steps[0] - 0.5, steps[steps.length - 1] + 0.5] },
        y: { range: [-0.04, 1.04] },
      },
      axes: [
        this.axis({ size: 28, grid: { show: false }, values: onAxis((step) => (step % 1 ? "" : String(step))) }),
        this.axis({ size: 44, splits: [0, THRESHOLD, 1], values: onAxis(String) }),
      ],
      series: [
        { label: "step", value: inLegend((step, index) => `${step}, ${when(index)}`) },
        { label: "threshold", value: inLegend(String), stroke: bad, dash: [3, 4], points: { show: false } },
        ...lines.map(({ agent }, place) => ({
          label: lines.length > 1 || agent !== null ? agentName(agent) : "health",
          value: inLegend(score),
          stroke: this.colour(TONES[place]),
          width: 2,
          spanGaps: true,
          points: { size: 4, space: 12 },
        })),
        {
          label: "STOP",
          value: inLegend((_, index) => stopAt(steps[index])?.[2] ?? ""),
          stroke: bad,
          fill: bad,
          paths: () => null,
          points: { show: true, size: 11, fill: bad },
        },
      ],
    };
    const marks = steps.map((step) => stopAt(step)?.[1] ?? null);
    return { options, columns: [steps, steps.map(() => THRESHOLD), ...lines.map((line) => line.levels), marks] };
  }
}

customElements.define("spark-line", Sparkline);
customElements.define("health-chart", HealthChart);

/**
 * Values from 0 to 1, the latest on the right.
 * @param {number[]} values
 * @param {{threshold: boolean, tone: string}} options
 */
export const sparkline = (values, options) => chart("spark-line", { values, ...options });

/**
 * A line for the main agent and for the subagents that fell lowest, with the threshold and each STOP.
 * @param {import("./api.js").Timeline} timeline
 */
export function healthChart({ steps, stops }) {
  const lowestFirst = steps.toSorted(
    (a, b) => Number(b.agent === null) - Number(a.agent === null) || a.health - b.health,
  );
  const agents = [...new Set(lowestFirst.map((point) => point.agent))].slice(0, TONES.length);
  const levels = new Map(steps.map((point) => [point.step, point.health]));
  /** @type {Health} */
  const data = {
    steps: steps.map((point) => point.step),
    times: steps.map((point) => point.ts),
    lines: agents.map((agent) => ({ agent, levels: steps.map((own) => (own.agent === agent ? own.health : null)) })),
    stops: stops.map((stop) => [
      stop.step,
      levels.get(stop.step) ?? stop.health,
      `${OUTCOMES[stop.outcome].short}, ${placeOf(stop)}`,
    ]),
  };
  return steps.length > 0 && chart("health-chart", data, "Health by step");
}
