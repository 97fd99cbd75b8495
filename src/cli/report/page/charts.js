// Bars by week.

import { html } from "../../../server/dashboard/dom.js";

/** @typedef {{key: string} & Record<string, any>} Group */
/** @typedef {{label: string, field: string, tone: string}} Series */

const WEEK = 7 * 86400;
const HEIGHT = 190;
const LABEL_WIDTH = 100;
/** @type {any} */
const Plot = Reflect.get(globalThis, "uPlot");

/** @param {number} seconds */
const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

/**
 * Draws once it is on the page, since a canvas needs a width and plain colours. Later series are drawn over earlier.
 * @param {string} title
 * @param {Group[]} weeks Those with a date, in order.
 * @param {Series[]} series
 * @param {(value: number) => string} show
 */
export function weekly(title, weeks, series, show) {
  const canvas = html("div", { role: "img", "aria-label": `${title}; the table of weeks has the figures` });
  const mondays = weeks.map((week) => Date.parse(week.key) / 1000);
  /** @param {string} tone */
  const colour = (tone) => () => {
    canvas.style.color = `var(--${tone})`;
    const resolved = getComputedStyle(canvas).color;
    canvas.style.color = "";
    return resolved;
  };
  /** @param {(value: number) => string} text */
  const each = (text) => (/** @type {unknown} */ _, /** @type {number[]} */ values) => values.map(text);
  /** @param {(value: number) => string} text */
  const one = (text) => (/** @type {unknown} */ _, /** @type {number | null} */ value) =>
    value === null ? "–" : text(value);
  const axis = { stroke: colour("faint"), ticks: { show: false }, grid: { stroke: colour("rule"), width: 1 } };
  // Evenly over the whole span, as weeks without a session are not among the data.
  const labelled = () => {
    const count = (mondays[mondays.length - 1] - mondays[0]) / WEEK + 1;
    const every = Math.ceil((count * LABEL_WIDTH) / Math.max(canvas.clientWidth - LABEL_WIDTH, 1));
    return Array.from({ length: Math.ceil(count / every) }, (_, place) => mondays[0] + place * every * WEEK);
  };
  const options = {
    height: HEIGHT,
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: [mondays[0] - WEEK, mondays[mondays.length - 1] + WEEK] },
      y: {
        range: (/** @type {unknown} */ _, /** @type {number} */ _least, /** @type {number} */ most) => [
          0,
          most * 1.1 || 1,
        ],
      },
    },
    axes: [
      { ...axis, grid: { show: false }, size: 28, splits: labelled, values: each(day) },
      { ...axis, size: 76, values: each((value) => (Number.isInteger(value * 100) ? show(value) : "")) },
    ],
    series: [
      { label: "week of", value: one(day) },
      ...series.map(({ label, tone }) => ({
        label,
        value: one(show),
        fill: colour(tone),
        stroke: colour(tone),
        width: 0,
        points: { show: false },
        paths: Plot.paths.bars({ size: [0.7, 48] }),
      })),
    ],
  };
  const data = [mondays, ...series.map(({ field }) => weeks.map((week) => week[field]))];
  /** @type {any} */
  let plot;
  new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (!plot) plot = new Plot({ ...options, width }, data, canvas);
    else if (plot.width !== width) plot.setSize({ width, height: HEIGHT });
  }).observe(canvas);
  return html("section", {}, html("h2", {}, title), canvas);
}
