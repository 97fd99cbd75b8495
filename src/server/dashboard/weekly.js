// Bars by week.

import { card } from "./dom.js";
import { money, span, whole } from "./format.js";
import { Chart, chart, inLegend, onAxis, Plot } from "./plot.js";

/** @typedef {{label: string, field: string, tone: string}} Series */

const WEEK = 7 * 86400;
const LABEL_WIDTH = 100;
const UNITS = { money, span, whole };
/**
 * The steps that an axis may take up to a value. Each must print exactly, or two lines would get one label.
 * @type {Record<keyof typeof UNITS, (most: number) => number[]>}
 */
const STEPS = {
  money: () => multiples([0.01, 0.02, 0.05]),
  whole: () => multiples([1, 2, 5]),
  span: (most) => (most < 80 ? [1, 5, 15, 30] : [60, 300, 900, 1800, ...multiples([3600, 7200, 18000])]),
};

/** @param {number} seconds */
const day = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

class WeekBars extends Chart {
  /** @param {{mondays: number[], series: (Series & {values: number[]})[], unit: keyof typeof UNITS}} data */
  drawing({ mondays, series, unit }) {
    const [first, last, show] = [mondays[0], mondays[mondays.length - 1], UNITS[unit]];
    const most = Math.max(...series.flatMap(({ values }) => values));
    // Evenly over the whole span, as weeks without a session are not among the data.
    const count = (last - first) / WEEK + 1;
    const every = Math.ceil((count * LABEL_WIDTH) / Math.max(this.clientWidth - LABEL_WIDTH, 1));
    const splits = Array.from({ length: Math.ceil(count / every) }, (_, place) => first + place * every * WEEK);
    const incrs = STEPS[unit](most);
    const options = {
      height: 180,
      cursor: { points: { show: false } },
      scales: {
        x: { time: false, range: [first - WEEK, last + WEEK] },
        y: { range: [0, Math.max(most * 1.1, incrs[0])] },
      },
      axes: [
        this.axis({ grid: { show: false }, size: 28, splits, values: onAxis(day) }),
        this.axis({ size: 72, incrs, values: onAxis(show) }),
      ],
      series: [
        { label: "week of", value: inLegend(day) },
        ...series.map(({ label, tone }) => ({
          label,
          value: inLegend(show),
          fill: this.colour(tone),
          stroke: this.colour(tone),
          width: 0,
          points: { show: false },
          paths: Plot.paths.bars({ size: [0.7, 48] }),
        })),
      ],
    };
    return { options, columns: [mondays, ...series.map(({ values }) => values)] };
  }
}

/** @param {number[]} round */
const multiples = (round) => Array.from({ length: 10 }, (_, power) => round.map((one) => one * 10 ** power)).flat();

customElements.define("week-bars", WeekBars);

/**
 * Later series are drawn over earlier.
 * @param {string} title
 * @param {Record<string, any>[]} weeks Those with a date, in order.
 * @param {keyof typeof UNITS} unit
 * @param {Series[]} series
 */
export function weekly(title, weeks, unit, ...series) {
  const mondays = weeks.map((week) => Date.parse(week.key) / 1000);
  const filled = series.map((one) => ({ ...one, values: weeks.map((week) => week[one.field]) }));
  return card(title, chart("week-bars", { mondays, series: filled, unit }, title));
}
