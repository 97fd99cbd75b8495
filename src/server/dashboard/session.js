// One session: who it is, its health over time, its story and its panels.

import { lastList, listAddress } from "./address.js";
import { explain, Refusal, request, sessionPath } from "./api.js";
import { aside, fill, html, onPress } from "./dom.js";
import { compact, legend, span, whole } from "./format.js";
import { healthChart } from "./health.js";
import { agents, axes, budget, figureList, notes, ownAxes, vitals } from "./panels.js";
import { story } from "./story.js";
import { agentName, ago, badges, cause, cost, labels, score, THRESHOLD, tone } from "./words.js";

/** @typedef {import("./api.js").Session} Session */
/** @typedef {import("./api.js").Timeline} Timeline */

/** @param {Session} session */
function head(session) {
  const { cwd, host, model, muted } = session;
  const filters = [...Object.entries({ cwd, host, model }), ...labels(session).map((label) => ["label", label])];
  const tags = filters.map(
    ([name, value]) => value && html("a", { class: "tag", href: listAddress({ [`${name}`]: value }) }, value),
  );
  const title = "A muted session is still scored, but nothing is injected";
  return html(
    "header",
    { class: "head" },
    html(
      "div",
      { class: "heading" },
      html("div", { class: "name" }, html("h1", {}, session.session), ...badges(session)),
      html("div", { class: "where" }, ...tags),
    ),
    html("button", { name: "mute", value: String(!muted), title }, muted ? "Unmute" : "Mute"),
  );
}

/**
 * @param {Session} session
 * @param {import("./dom.js").Child[]} below
 */
function overview(session, ...below) {
  const { text, pressing } = cause(session);
  const { health } = session;
  const colour = tone(session) === "bad" && health >= THRESHOLD ? "faint" : tone(session);
  return html(
    "section",
    { class: "card panel" },
    html(
      "p",
      { class: `why tone-${colour}` },
      html("span", { class: "score" }, score(health)),
      html("span", { class: pressing ? "" : "faint" }, text),
    ),
    figureList([
      ["lowest", score(session.min_health)],
      ["steps", whole(session.steps)],
      ["calls", whole(session.calls)],
      ["errors", whole(session.errors)],
      ["time", span(session.seconds)],
      ["uncached tokens", compact(session.tokens)],
      ["at list prices", cost(session) || "–"],
      ["last seen", ago(session.last_seen)],
    ]),
    legend(session) !== "" && aside(legend(session)),
    ...below,
  );
}

/**
 * @param {Session} session
 * @param {Timeline} timeline
 * @param {string | null | undefined} chosen One agent, or `undefined` for all.
 */
function body(session, timeline, chosen) {
  const isChosen = (/** @type {{agent: string | null}} */ { agent }) => chosen === undefined || agent === chosen;
  const { steps, stops, texts } = timeline;
  const own = {
    ...timeline,
    steps: steps.filter(isChosen),
    stops: stops.filter(isChosen),
    texts: texts.filter(isChosen),
  };
  const worst = session.agents.find(({ agent, active, health }) => (active || !agent) && health === session.health);
  const showAll = html("button", { name: "agent", value: JSON.stringify(chosen ?? null) }, "Show all agents");
  return [
    head(session),
    overview(
      session,
      healthChart(own),
      chosen !== undefined && html("p", {}, `Only ${agentName(chosen)} is shown. `, showAll),
    ),
    html(
      "div",
      { class: "columns" },
      html("div", { class: "column" }, story(session, own), notes(session.notes.filter(isChosen))),
      html(
        "div",
        { class: "column" },
        agents(session, timeline, chosen),
        budget(session),
        ownAxes(session, steps),
        axes(session, steps, chosen === undefined ? (worst?.agent ?? null) : chosen),
        vitals(session),
      ),
    ),
  ];
}

/**
 * @param {string} id
 * @param {import("./app.js").Refresh} refresh
 * @returns {import("./app.js").Page}
 */
export function sessionPage(id, refresh) {
  const content = html("div", { class: "column" });
  const refusal = html("p", { class: "notice", role: "alert", hidden: "" });
  const root = html(
    "div",
    { class: "column" },
    html("a", { class: "back", href: lastList() }, "← Sessions"),
    refusal,
    content,
  );
  /** @type {[string, Timeline] | undefined} The timeline is fetched again only when the session has changed. */
  let known;
  /** @type {string | null | undefined} */
  let chosen;
  let isChanging = false;

  /**
   * @param {object} patch
   * @param {string} failure
   */
  async function change(patch, failure) {
    // Until the page shows the change, its button still offers it.
    if (isChanging) return;
    isChanging = true;
    const message = await request(sessionPath(id), patch).then(
      () => "",
      (error) => `${failure} ${explain(error)}`,
    );
    fill(refusal, message);
    refusal.hidden = !message;
    await refresh();
    isChanging = false;
  }

  onPress(root, "mute", (value) => {
    const muted = value === "true";
    change({ muted }, `The session was not ${muted ? "muted" : "unmuted"}.`);
  });
  onPress(root, "wrong", (number) => change({ wrong_stop: Number(number) }, "The STOP was not recorded as wrong."));
  onPress(root, "unmark", (number) => change({ unmark_stop: Number(number) }, "The mark was not taken off."));
  onPress(root, "agent", (value) => {
    chosen = JSON.parse(value) === chosen ? undefined : JSON.parse(value);
    refresh();
  });

  async function read() {
    /** @type {Session} */
    const session = await request(sessionPath(id));
    const state = JSON.stringify(session);
    if (known?.[0] !== state) known = [state, await request(sessionPath(id, "/timeline"))];
    return { session, timeline: known[1] };
  }

  async function load() {
    const found = await read().catch((error) => {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
    });
    return () => {
      const gone = [html("h1", {}, id), aside("There is no such session. It may have expired or been deleted.")];
      fill(content, ...(found ? body(found.session, found.timeline, chosen) : gone));
      return `${found ? score(found.session.health) : "No session"} ${id} · de-monitor`;
    };
  }

  return { root, load };
}
