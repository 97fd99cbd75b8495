// One session: its health over time, its axes, its STOPs, its notes, its subagents and its budget.

import { Refusal, request } from "./api.js";
import { healthChart, meter, sparkline } from "./chart.js";
import { fill, html } from "./dom.js";
import { AXES, ago, badges, cause, compact, OUTCOMES, score, THRESHOLD, tags } from "./words.js";

/** @typedef {import("./api.js").Session} Session */
/** @typedef {import("./api.js").Timeline} Timeline */

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
const card = (title, ...children) => html("section", { class: "card panel" }, html("h2", {}, title), ...children);

/** @param {[string, string][]} figures */
const figureList = (figures) =>
  html(
    "dl",
    { class: "stats" },
    ...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );

/**
 * @param {Session} session
 * @param {Timeline} timeline
 */
function axes(session, timeline) {
  const rows = Object.entries(AXES).map(([axis, name]) => {
    const level = session.axes[axis] ?? 0;
    const findings = session.findings.filter((finding) => finding.axis === axis).slice(0, 2);
    return html(
      "li",
      { class: level >= 0.3 ? "axis low" : level >= 0.02 ? "axis warm" : "axis" },
      html("span", {}, name, html("code", {}, axis)),
      sparkline(
        timeline.steps.map((point) => point.axes[axis] ?? 0),
        { threshold: false },
      ),
      html("b", {}, level.toFixed(2)),
      ...findings.map((finding) => html("p", { class: "faint" }, finding.detail)),
    );
  });
  return card("Axes", html("ul", {}, ...rows));
}

/** @param {Timeline} timeline */
function stops(timeline) {
  const rows = timeline.stops
    .toReversed()
    .map((stop) =>
      html(
        "li",
        { class: "entry" },
        html(
          "span",
          { class: "faint" },
          `Step ${stop.step} · ${AXES[stop.axis]} · health ${score(stop.health)}${stop.agent ? ` · ${stop.agent}` : ""}`,
        ),
        html("span", { class: `badge ${stop.outcome}` }, OUTCOMES[stop.outcome]),
        html("p", {}, stop.detail),
      ),
    );
  return card(
    "STOPs",
    rows.length ? html("ul", {}, ...rows) : html("p", { class: "faint" }, "This session has never been told to stop."),
  );
}

/** @param {Session} session */
function notes(session) {
  const rows = session.notes
    .toReversed()
    .map(({ call, axis, agent, detail }) =>
      html(
        "li",
        { class: "entry" },
        html("span", { class: "faint" }, `Call ${call} · ${AXES[axis]}${agent ? ` · ${agent}` : ""}`),
        html("p", {}, detail),
      ),
    );
  const meaning = html(
    "p",
    { class: "faint" },
    "These may be trouble. They cost no health, and the agent is not told.",
  );
  return rows.length > 0 && card("Notes", meaning, html("ul", {}, ...rows));
}

/** @param {Session} session */
function subagents({ agents }) {
  const rows = agents.map(({ agent, health, active, steps, findings: [finding] }) =>
    html(
      "li",
      { class: "entry" },
      html(
        "span",
        {},
        html("code", {}, agent ?? "main agent"),
        html("span", { class: "faint" }, ` ${steps} steps${active ? "" : ", finished"}`),
      ),
      html("b", { class: health < THRESHOLD ? "bad" : "" }, score(health)),
      finding && health < 0.85 && html("p", { class: "faint" }, finding.detail),
    ),
  );
  return agents.some(({ agent }) => agent !== null) && card("Agents", html("ul", {}, ...rows));
}

/** @param {Session} session */
function budget({ budget }) {
  if (!budget) return null;
  const rows = Object.entries(budget.limit).map(([resource, limit]) => {
    if (limit === null) return null;
    const used = limit - (budget.remaining[resource] ?? 0);
    const share = limit ? used / limit : 1;
    const amount = html("span", { class: "faint" }, `${compact(used)} of ${compact(limit)} used`);
    return html(
      "li",
      { class: "entry" },
      html("span", {}, resource.replace("_", " ")),
      amount,
      meter(share, share >= 0.9 ? "low" : ""),
    );
  });
  return card(
    "Budget",
    html("ul", {}, ...rows),
    !budget.fits && html("p", { class: "bad" }, "The next step does not fit."),
  );
}

/** @param {Session} session */
const vitals = ({ vitals }) =>
  vitals && card("Vitals", figureList(Object.entries(vitals).map(([name, value]) => [name, value.toFixed(2)])));

/**
 * @param {string} id
 * @param {() => void} changed Asks for a refresh now.
 * @returns {import("./api.js").Page}
 */
export function sessionPage(id, changed) {
  const path = `sessions/${encodeURIComponent(id)}`;
  const [heading, why, figures, chart] = [html("div", { class: "heading" }), html("p"), html("div"), html("div")];
  const [left, right] = [html("div", { class: "column" }), html("div", { class: "column" })];
  const mute = html("button", { title: "A muted session is still scored, but nothing is injected", hidden: "" });
  const body = html(
    "div",
    { class: "column", hidden: "" },
    html("section", { class: "card panel" }, why, figures, chart),
    html("div", { class: "columns" }, left, right),
  );
  const root = html(
    "div",
    {},
    html("a", { class: "back", href: "#/" }, "← All sessions"),
    html("header", { class: "head" }, heading, mute),
    body,
  );
  /** @type {[string, Timeline] | undefined} The timeline is fetched again only when the session has moved. */
  let known;

  async function refresh() {
    /** @type {Session | null} */
    const session = await request(path).catch((error) => {
      if (error instanceof Refusal && error.status === 404) return null;
      throw error;
    });
    mute.hidden = body.hidden = !session;
    if (!session)
      return fill(
        heading,
        html("h1", {}, id),
        html("p", { class: "faint" }, "There is no such session. It may have expired or been deleted."),
      );
    if (known?.[0] !== session.last_seen) known = [session.last_seen, await request(`${path}/timeline`)];
    const [[, timeline], { text, pressing }] = [known, cause(session)];
    document.title = `${score(session.health)} ${id} · de-monitor`;
    fill(
      heading,
      html("div", { class: "name" }, html("h1", {}, id), ...badges(session)),
      html(
        "div",
        { class: "where" },
        session.cwd && html("code", {}, session.cwd),
        ...tags(session),
        session.model && html("span", { class: "tag" }, session.model),
      ),
    );
    fill(mute, session.muted ? "Unmute" : "Mute");
    mute.onclick = () => request(path, { muted: !session.muted }).then(changed, changed);
    why.className = `why ${session.status}${session.health < THRESHOLD ? " low" : ""}`;
    fill(
      why,
      html("span", { class: "score" }, score(session.health)),
      html("span", { class: pressing ? "" : "faint" }, text),
    );
    const { min_health: lowest, steps, calls, errors, tokens } = session;
    const counts = Object.entries({ steps, calls, errors, "uncached tokens": tokens });
    fill(
      figures,
      figureList([
        ["lowest", score(lowest)],
        ...counts.map(([name, count]) => /** @type {[string, string]} */ ([name, compact(count)])),
        ["last seen", ago(session.last_seen)],
      ]),
    );
    fill(chart, healthChart(timeline, Math.max(280, chart.clientWidth)));
    fill(left, axes(session, timeline));
    fill(right, stops(timeline), notes(session), budget(session), subagents(session), vitals(session));
  }

  return { root, refresh };
}
