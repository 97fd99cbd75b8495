// All that was said to a session's agents or befell it, in order of time.

import { aside, card, html } from "./dom.js";
import { counted, quoted } from "./format.js";
import { ALERTS, AXES, badge, isFinished, OUTCOMES, otherAlerts, placeOf, score } from "./words.js";

/** @typedef {import("./api.js").Session} Session */
/** @typedef {import("./api.js").Timeline} Timeline */
/** @typedef {import("./api.js").Stop} Stop */
/** @typedef {import("./dom.js").Child} Child */

/**
 * @typedef {{
 *   title: string, tone: string, call: number, event: number, step?: number, turn?: number, ts?: string | null,
 *   agent?: string | null,
 *   badges?: Child[], body: Child[],
 * }} Entry
 */

/**
 * Words for the agent are always quoted under a caption, so that their "you" is not taken for the reader.
 * @param {string} caption
 * @param {string} text
 */
const quote = (caption, text) => html("figure", {}, html("figcaption", {}, caption), html("blockquote", {}, text));

const SEEN = "The agent saw this:";

/** @param {Stop} stop */
function outcome({ outcome, replayed, traced, held_out: isHeldOut, cleared }) {
  if (outcome !== "withheld") return OUTCOMES[outcome].long;
  const causes = [
    replayed && "It was found in a log, after the fact.",
    traced && "It was found in a trace, and no reply to one reaches the agent.",
    isHeldOut && "This session is in the holdout: chance withheld its STOPs, to compare with those that are sent.",
  ];
  const why = causes.find(Boolean) || OUTCOMES.withheld.long;
  return cleared === null ? why : `${why} The cause ${cleared ? "went away by itself" : "went on"}.`;
}

/**
 * @param {Stop} stop
 * @param {Session} session
 * @param {Timeline} timeline
 */
function remedy({ number, signal, wrong, outcome }, { session, custom_axes: ownAxes }, { ignorable }) {
  if (outcome === "pending" || outcome === "dropped") return null;
  if (!wrong) return html("p", {}, html("button", { name: "wrong", value: number }, "This STOP was wrong"));
  const command = `de-monitor ignore ${quoted(signal)} --session=${quoted(session)} --stop ${number}`;
  const kind = Object.hasOwn(ownAxes, signal)
    ? "one of your own axes"
    : "a written rule, or something that the user typed";
  const advice = ignorable.includes(signal)
    ? [
        aside(`Recorded as wrong. To switch ${signal} off in this project:`),
        html("code", { class: "command" }, command),
      ]
    : [
        aside(`Recorded as wrong. ${signal} is ${kind}. This shows which file sets what:`),
        html("code", { class: "command" }, "de-monitor config show"),
      ];
  const undo = html("p", {}, html("button", { name: "unmark", value: number }, "Take the mark off"));
  return html("div", { role: "status" }, ...advice, undo);
}

/**
 * @param {Stop} stop
 * @param {Session} session
 * @param {Timeline} timeline
 * @returns {Entry}
 */
function ofStop(stop, session, timeline) {
  const wasSent = !["pending", "dropped", "undelivered", "withheld"].includes(stop.outcome);
  // A store of format 1 has only the cause.
  const caption = stop.text ? SEEN : wasSent ? "The agent saw it. Its cause:" : "The agent did not see it. Its cause:";
  const colour = { heeded: "good", ignored: "bad", undelivered: "bad", delivered: "warn", pending: "warn" }[
    stop.outcome
  ];
  return {
    ...stop,
    title: "STOP",
    tone: "bad",
    badges: [badge(OUTCOMES[stop.outcome].short, colour), stop.wrong && badge("marked wrong")],
    body: [
      quote(caption, stop.text ?? stop.detail),
      html("p", {}, outcome(stop)),
      aside(
        `${Object.hasOwn(session.custom_axes, stop.signal) ? "Own axis" : AXES[stop.axis]} (${stop.signal}), at health ${score(stop.health)}`,
      ),
      remedy(stop, session, timeline),
    ],
  };
}

/**
 * @param {import("./api.js").Told} told
 * @param {Session} session
 * @returns {Entry}
 */
function ofText(told, session) {
  const since = session.calls - told.call;
  const calls = since ? counted(since, "more call") : "no more calls";
  const sequel = isFinished(session)
    ? `The session made ${calls}, and finished.`
    : `The session has made ${calls} since.`;
  const unsent = "The session was muted, held out or in observe mode, or came from a log or a trace.";
  return {
    ...told,
    title: told.kind === "note" ? "NOTE" : "WRAP UP",
    tone: told.kind === "note" ? "accent" : "warn",
    badges: [badge(told.delivered ? "sent" : "withheld")],
    body: [
      quote(told.delivered ? SEEN : "The agent did not see this:", told.text),
      told.delivered ? session.calls > 0 && html("p", {}, sequel) : html("p", {}, unsent),
    ],
  };
}

/**
 * @param {import("./api.js").Moment} moment
 * @param {Session} session
 * @returns {Entry}
 */
function ofMoment(moment, session) {
  const sequel = session.last_seen > moment.ts ? "It was heard again later." : "Nothing has been heard since.";
  const [title, tone, text] = {
    stall: ["Stalled", "warn", `${moment.detail} The agent was not told, as a hung one reads nothing. ${sequel}`],
    turn_failed: ["Turn died", "bad", `${moment.detail} ${sequel}`],
    muted: ["Muted", "faint", "From here the session was still scored, and its agents were sent nothing."],
    unmuted: ["Unmuted", "faint", "The mute ended here."],
  }[moment.kind];
  return { ...moment, title, tone, body: [html("p", {}, text)] };
}

/**
 * @param {import("./api.js").Alert} alert
 * @returns {Entry}
 */
const ofAlert = (alert) => ({
  ...alert,
  title: "Alert",
  tone: "warn",
  badges: [badge(ALERTS[alert.kind], "warn")],
  body: [html("p", {}, `The session ${alert.detail}`)],
});

/**
 * @param {Session} session
 * @param {Timeline} timeline
 */
export function story(session, timeline) {
  const times = new Map(timeline.steps.map((point) => [point.step, point.ts]));
  // A moment comes after the event whose number it has, and the sort keeps that order.
  const entries = [
    ...timeline.stops.map((stop) => ofStop(stop, session, timeline)),
    ...timeline.texts.map((told) => ofText(told, session)),
    ...otherAlerts(timeline.alerts).map(ofAlert),
    ...timeline.moments.map((moment) => ofMoment(moment, session)),
  ].sort((a, b) => a.call - b.call || a.event - b.event);
  const items = entries.map((entry) => {
    const { title, tone, step = 0, agent, badges = [], body } = entry;
    // An earlier release kept only the times of steps.
    const ts = entry.ts ?? times.get(step);
    const time = ts && new Date(ts).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    const place = [(entry.call > 0 || entry.turn) && placeOf(entry), agent, time].filter(Boolean).join(" · ");
    const inChart =
      times.has(step) && html("button", { name: "step", value: step, class: "step" }, `step ${step} in the chart`);
    const head = html("h3", {}, title, html("span", { class: "faint" }, place), ...badges, inChart);
    return html("li", { class: `tone-${tone}` }, head, ...body);
  });
  const explain = html(
    "code",
    {},
    `de-monitor explain ${session.session.startsWith("-") ? "-- " : ""}${quoted(session.session)}`,
  );
  return card(
    "Story",
    items.length ? html("ol", { class: "story" }, ...items) : aside("No STOP, WRAP UP, NOTE, alert or mute."),
    session.dropped > 0 && aside("This session has outgrown a limit, so its oldest entries may be missing."),
    session.host &&
      aside("The server keeps no commands or outputs. Where the agent's log is, ", explain, " shows them."),
  );
}
