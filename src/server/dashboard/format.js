// Numbers and commands as people read them.

/** @param {number} count */
export const whole = (count) => count.toLocaleString("en");

/** @param {number} amount */
export const compact = (amount) => amount.toLocaleString("en", { notation: "compact" });

/** @param {number} dollars */
export const money = (dollars) =>
  dollars > 0 && dollars < 0.005 ? "<$0.01" : dollars.toLocaleString("en", { style: "currency", currency: "USD" });

/**
 * With a tilde if it is partly an estimate, and a plus if a part is unknown. An unknown cost is never shown as nothing.
 * @param {number} dollars
 * @param {boolean} isEstimate
 * @param {boolean} isPartial
 */
export const marked = (dollars, isEstimate, isPartial) =>
  isPartial && dollars === 0 ? "unknown" : `${isEstimate ? "~" : ""}${money(dollars)}${isPartial ? "+" : ""}`;

/**
 * What those marks stand for.
 * @param {Record<string, any>} sessionOrReport
 */
export const legend = ({ estimated_models: estimated, unpriced_models: unpriced }) =>
  [
    estimated.length > 0 && `Estimated prices: ${estimated.join(", ")}.`,
    unpriced.length > 0 && `These models have no price, so their cost is left out: ${unpriced.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * A log without times or prices shows neither, rather than zeros.
 * @param {Record<string, any>} totals
 */
export const trouble = ({ trouble_seconds: seconds, trouble_dollars: dollars, estimated }) =>
  [seconds > 0 && span(seconds), dollars > 0 && marked(dollars, estimated, false)].filter(Boolean).join(" and ");

/**
 * As one word of a POSIX shell.
 * @param {string} word
 */
export const quoted = (word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
