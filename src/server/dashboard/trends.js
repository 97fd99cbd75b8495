// What went wrong and what it cost, over the store's sessions. Each figure is a link to the sessions behind it.

import { keepParameters, listAddress, sessionAddress } from "./address.js";
import { request } from "./api.js";
import { aside, chip, fill, html, onPress } from "./dom.js";
import { figures } from "./figures.js";

const PERIODS = { "": "All time", "90d": "90 days", "30d": "30 days", "7d": "7 days" };
const GROUPINGS = { "": "By project", model: "By model", host: "By host" };

/**
 * @param {string} name
 * @param {Record<string, string>} options
 * @param {string} chosen
 */
const choice = (name, options, chosen) =>
  html(
    "div",
    { class: "chips" },
    ...Object.entries(options).map(([value, text]) => chip({ name, value }, value === chosen, text)),
  );

/**
 * @param {Record<string, any>} report
 * @param {Record<string, string>} parameters
 */
function page(report, { by = "", since = "", ...filters }) {
  const counted = { ...filters, ran_since: since || "ever", sort: "min_health" };
  const { totals, charts, groups, weeks, signals, holdout, recurring, worst } = figures(report, {
    sessions: (own, figure) => html("a", { href: listAddress({ ...counted, ...own }) }, figure),
    session: ({ session }) => html("a", { href: sessionAddress(session) }, `Open ${session}`),
  });
  const narrowed = Object.entries(filters)
    .map(([name, value]) => `${name}: ${value}`)
    .join(", ");
  const all = [totals, charts, choice("by", GROUPINGS, by), groups, weeks, signals, holdout, recurring, worst];
  return [
    html("h1", { class: "unseen" }, "Trends"),
    choice("since", PERIODS, since),
    narrowed !== "" && aside(`Only ${narrowed}.`),
    report.stale && html("p", { class: "bad" }, "Redis cannot be reached, so other replicas' sessions may be missing."),
    ...(report.total.sessions ? all : [html("p", { class: "card none faint" }, "No session has run in this period.")]),
  ];
}

/**
 * @param {URLSearchParams} parameters Those of `GET /report`.
 * @param {import("./app.js").Refresh} refresh
 * @returns {import("./app.js").Page}
 */
export function trendsPage(parameters, refresh) {
  const root = html("div", { class: "column" });
  for (const name of ["since", "by"])
    onPress(root, name, (value) => {
      parameters.set(name, value);
      keepParameters(parameters);
      refresh();
    });

  async function load() {
    const asked = Object.fromEntries(parameters);
    const report = await request(`report?${parameters}`);
    return () => {
      fill(root, ...page(report, asked));
      return "Trends · de-monitor";
    };
  }

  // A report goes through every session.
  return { root, load, everyMs: 10000 };
}
