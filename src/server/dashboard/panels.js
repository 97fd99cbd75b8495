// The panels of a session's page, but for its story.

import { aside, card, chip, html } from "./dom.js";
import { counted, money, span, whole } from "./format.js";
import { sparkline } from "./health.js";
import { AXES, agentName, badge, NOTEWORTHY, score, THRESHOLD } from "./words.js";

/** @typedef {import("./api.js").Session} Session */
/** @typedef {import("./api.js").Point} Point */
/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<string, {used: (session: Session) => number, show: (amount: number) => string, name?: string}>} */
const RESOURCES = {
  steps: { used: (session) => session.steps, show: whole },
  tool_calls: { used: (session) => session.calls, show: whole, name: "calls" },
  seconds: { used: (session) => session.seconds, show: span, name: "time" },
  tokens: { used: (session) => session.tokens, show: whole },
  files: { used: (session) => session.files, show: whole },
  dollars: { used: (session) => session.dollars, show: money },
};

/** @param {Child[]} children */
const entry = (...children) => html("li", { class: "entry" }, ...children);

/** @param {string[][]} figures Pairs of a name and a value. */
export const figureList = (figures) =>
  html(
    "dl",
    { class: "stats" },
    ...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );

/**
 * @param {Child[]} name
 * @param {number[]} levels
 * @param {number} level
 * @param {string} tone
 * @param {Child[]} notes
 */
const axisRow = (name, levels, level, tone, ...notes) =>
  html(
    "li",
    { class: `axis tone-${tone}` },
    html("span", {}, ...name),
    sparkline(levels, { threshold: false, tone }),
    html("b", {}, level.toFixed(2)),
    ...notes,
  );

/**
 * Each agent has axes of its own, so these are one agent's.
 * @param {Session} session
 * @param {Point[]} steps
 * @param {string | null} agent
 */
export function axes(session, steps, agent) {
  const own = steps.filter((point) => point.agent === agent);
  const findings = session.agents.find((one) => one.agent === agent)?.findings ?? [];
  const rows = Object.entries(AXES).map(([axis, name]) => {
    const levels = own.map((point) => point.axes[axis] ?? 0);
    const level = levels.at(-1) ?? 0;
    const tone = level >= 0.3 ? "bad" : level >= 0.02 ? "warn" : "faint";
    const details = findings.filter((finding) => finding.axis === axis).map((finding) => aside(finding.detail));
    return axisRow([name, html("code", {}, axis)], levels, level, tone, ...details.slice(0, 2));
  });
  return card(session.agents.length > 1 ? `Axes: ${agentName(agent)}` : "Axes", html("ul", {}, ...rows));
}

/**
 * @param {Session} session
 * @param {Point[]} steps
 */
export function ownAxes({ custom_axes: now, spaces, past_line: past }, steps) {
  const spaceOf = (/** @type {string} */ axis) => (Object.hasOwn(spaces, axis) ? spaces[axis] : "other");
  const row = (/** @type {string} */ axis) =>
    axisRow(
      [axis, " ", past.includes(axis) && badge("past its line", "warn")],
      steps.map((point) => point.custom_axes[axis] ?? 0),
      now[axis],
      past.includes(axis) ? "warn" : "accent",
    );
  const names = [...new Set(Object.keys(now).map(spaceOf))].sort();
  const groups = names.map((space) => {
    const rows = Object.keys(now)
      .filter((axis) => spaceOf(axis) === space)
      .map(row);
    const isNamed = names.length > 1 || space !== "other";
    return html("div", { class: "space" }, isNamed && html("h3", {}, space), html("ul", {}, ...rows));
  });
  return groups.length > 0 && card("Own axes", ...groups);
}

/** @param {import("./api.js").Note[]} list */
export function notes(list) {
  const rows = list.map(({ call, axis, agent, detail }) =>
    entry(
      html("span", { class: "faint" }, [call > 0 && `Call ${call}`, AXES[axis], agent].filter(Boolean).join(" · ")),
      html("p", {}, detail),
    ),
  );
  const meaning = aside("These may be trouble. They cost no health, and the agent is not told.");
  return rows.length > 0 && card("Notes", meaning, html("ul", {}, ...rows));
}

/**
 * @param {Session} session
 * @param {import("./api.js").Timeline} timeline
 * @param {string | null | undefined} chosen
 */
export function agents(session, timeline, chosen) {
  const rows = session.agents.map(({ agent, health, active, steps, findings: [finding] }) => {
    const levels = timeline.steps.filter((point) => point.agent === agent).map((point) => point.health);
    const stops = timeline.stops.filter((stop) => stop.agent === agent).length;
    const facts = [counted(steps, "step"), stops > 0 && counted(stops, "STOP"), !active && "finished"];
    const tone = health < THRESHOLD ? "bad" : active ? "good" : "faint";
    return html(
      "li",
      { class: `axis agent tone-${tone}` },
      chip({ name: "agent", value: JSON.stringify(agent) }, agent === chosen, agentName(agent)),
      sparkline(levels, { threshold: true, tone }),
      html("b", {}, score(health)),
      aside(facts.filter(Boolean).join(" · "), finding && health < NOTEWORTHY && ` · ${finding.detail}`),
    );
  });
  const hint = aside("Choose one to see its health, axes and story alone.");
  return session.agents.some(({ agent }) => agent !== null) && card("Agents", hint, html("ul", {}, ...rows));
}

/** @param {Session} session */
export function budget(session) {
  if (!session.budget) return null;
  const { limit: limits, fits } = session.budget;
  const rows = Object.entries(RESOURCES).map(([resource, { used: usedBy, show, name = resource }]) => {
    const [limit, used] = [limits[resource], usedBy(session)];
    if (typeof limit !== "number") return null;
    const over = used > limit && html("b", { class: "bad" }, `, ${show(used - limit)} over`);
    const tone = used >= 0.9 * limit ? "bad" : "accent";
    return entry(
      html("span", {}, name),
      html("span", { class: "faint" }, `${show(used)} of ${show(limit)} used`, over),
      html("progress", { class: `tone-${tone}`, value: limit ? used / limit : 1, "aria-hidden": "true" }),
    );
  });
  return card("Budget", html("ul", {}, ...rows), !fits && html("p", { class: "bad" }, "The next step does not fit."));
}

/**
 * @param {Session} session
 * @param {string[]} inForce
 */
export function rules({ broken_rules: broken }, inForce) {
  const times = (/** @type {string} */ name) => (Object.hasOwn(broken, name) ? broken[name] : 0);
  const names = [...new Set([...Object.keys(broken), ...inForce])];
  const rows = names.map((name) =>
    entry(
      html("span", {}, name),
      times(name) ? badge(`broken ${counted(times(name), "time")}`, "bad") : badge("not broken"),
    ),
  );
  return rows.length > 0 && card("Rules", html("ul", {}, ...rows));
}

/** @param {Session} session */
export const blind = ({ blind: spots, blind_advice: advice }) =>
  spots.length > 0 && card(`Blind to ${spots.join(", ")}`, html("p", {}, advice));

/** @type {Record<string, string>} */
const VITALS = {
  score: "The four below in one number. Higher is better.",
  progress: "The share of steps that brought something new.",
  entropy: "How varied the kinds of call are, from 0 to 1.",
  loop: "1 if one call was made in four steps or more.",
  effort: "Tokens for a step: 1 falling, 0.5 flat or unknown, 0 rising.",
};

/** @param {Session} session */
export function vitals({ vitals: levels }) {
  if (!levels) return null;
  const rows = Object.entries(VITALS).map(([name, meaning]) =>
    entry(html("span", {}, name), html("b", {}, levels[name].toFixed(2)), aside(meaning)),
  );
  const scope = aside("Over the last ten steps of the worst active agent. They do not affect health, and stop nobody.");
  return card("Vitals", scope, html("ul", {}, ...rows));
}
