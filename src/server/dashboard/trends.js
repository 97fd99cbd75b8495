// What went wrong and what it cost, over the store's sessions. Each figure is a link to the sessions behind it.

import { keepParameters, listAddress, sessionAddress, trendsAddress } from "./address.js";
import { request } from "./api.js";
import { aside, chip, fill, html, onPress } from "./dom.js";
import { figures, scope } from "./figures.js";
import { chosenFilters, onRemove, unknownParameters } from "./filters.js";
import { listenToTables } from "./table.js";

const [USUAL_PERIOD, ALL_TIME, USUAL_GROUPING] = ["7d", "all", "repo"];
const PERIODS = { "7d": "7 days", "30d": "30 days", "90d": "90 days", [ALL_TIME]: "All time" };
const GROUPINGS = {
  repo: "By repo",
  user: "By user",
  project: "By folder",
  model: "By model",
  host: "By host",
  day: "By day",
};

/**
 * A choice that only the address offers is shown too.
 * @param {string} name
 * @param {Record<string, string>} options
 * @param {string} chosen
 */
function choice(name, options, chosen) {
  const all = Object.entries({ [chosen]: `${name} ${chosen}`, ...options }).sort(
    ([a], [b]) => Object.keys(options).indexOf(a) - Object.keys(options).indexOf(b),
  );
  return html("div", { class: "chips" }, ...all.map(([value, text]) => chip({ name, value }, value === chosen, text)));
}

/**
 * @param {URLSearchParams} parameters
 * @param {Record<string, string>} more A label is added to the others, and any other filter replaces its like.
 */
function narrowed(parameters, more) {
  const all = new URLSearchParams(parameters);
  for (const [name, value] of Object.entries(more)) {
    if (name !== "label") all.delete(name);
    if (!all.has(name, value)) all.append(name, value);
  }
  return all;
}

/**
 * @param {Record<string, any>} report
 * @param {URLSearchParams} asked
 */
function page(report, asked) {
  const unknown = report.unknown_parameters ?? [];
  const filters = new URLSearchParams(
    [...asked].filter(([name]) => !["by", "since", "until", ...unknown].includes(name)),
  );
  const since = asked.get("since") || ALL_TIME;
  const period = { ran_since: since === ALL_TIME ? "ever" : since, ran_until: asked.get("until") ?? "" };
  const inList = narrowed(filters, { ...period, sort: "min_health" });
  /** @type {import("./links.js").Links} */
  const links = {
    sessions: (own, figure) => html("a", { href: listAddress(narrowed(inList, own)) }, figure),
    group: (own, name) => html("a", { href: trendsAddress(narrowed(asked, { ...own, since })) }, name),
    session: ({ session }) => html("a", { href: sessionAddress(session) }, session),
  };
  return [
    html("h1", { class: "unseen" }, "Trends"),
    choice("since", PERIODS, since),
    html("div", { class: "chips linked" }, ...chosenFilters(asked, ["by", "since", ...unknown])),
    unknownParameters(unknown),
    aside(scope({ ...report, filters: [] })),
    report.stale && html("p", { class: "bad" }, "Redis cannot be reached, so other replicas' sessions may be missing."),
    ...figures(report, links, choice("by", GROUPINGS, report.by)),
  ];
}

/**
 * @param {URLSearchParams} parameters Those of `GET /report`. `since` may also be `all`.
 * @param {import("./app.js").Refresh} refresh
 * @returns {import("./app.js").Page}
 */
export function trendsPage(parameters, refresh) {
  const root = html("div", { class: "column" });
  let draw = () => {};
  const changed = () => {
    keepParameters(parameters);
    refresh();
  };
  for (const name of ["since", "by"])
    onPress(root, name, (value) => {
      parameters.set(name, value);
      changed();
    });
  onRemove(root, parameters, changed);
  listenToTables(root, () => draw());

  /** @param {string} since */
  async function ask(since) {
    const asked = narrowed(parameters, {
      by: parameters.get("by") || USUAL_GROUPING,
      since: since === ALL_TIME ? "" : since,
    });
    return { asked, report: await request(`report?${asked}`) };
  }

  async function load() {
    const chosen = parameters.get("since") || (parameters.get("until") ? ALL_TIME : null);
    let { asked, report } = await ask(chosen ?? USUAL_PERIOD);
    // A store of old logs would open on an empty page.
    if (!chosen && report.total.sessions === 0) ({ asked, report } = await ask(ALL_TIME));
    return () => {
      draw = () => fill(root, ...page(report, asked));
      draw();
      return "Trends · de-monitor";
    };
  }

  // A report goes through every session.
  return { root, load, everyMs: 10000 };
}
