// One session: who it is, its health over time, its story and its panels.

import { keepParameters, lastList, listAddress } from "./address.js";
import { explain, Refusal, request, sessionPath } from "./api.js";
import { aside, fill, html, onPress } from "./dom.js";
import { compact, legend, span, whole } from "./format.js";
import { healthChart } from "./health.js";
import { agents, axes, blind, budget, figureList, notes, ownAxes, rules, vitals } from "./panels.js";
import { Chart } from "./plot.js";
import { story } from "./story.js";
import { agentName, ago, badges, cause, cost, NOTEWORTHY, score, THRESHOLD, tags, tone } from "./words.js";

/** @typedef {import("./api.js").Session} Session */
/** @typedef {import("./api.js").Timeline} Timeline */
/** @typedef {string | null | undefined} Chosen A subagent, `null` for the main agent, or `undefined` for all. */

/** @param {Session} session */
function head(session) {
  const { muted } = session;
  const links = tags(session, ["cwd", "repo", "user", "host", "model"]).map(([name, value]) =>
    html("a", { class: "tag", href: listAddress({ [name]: value }), title: `Sessions with this ${name}` }, value),
  );
  const title = "A muted session is still scored, but its agent is sent nothing";
  return html(
    "header",
    { class: "head" },
    html(
      "div",
      { class: "heading" },
      html("div", { class: "name" }, html("h1", {}, session.session), ...badges(session)),
      html("div", { class: "where" }, ...links),
    ),
    html("button", { name: "mute", value: String(!muted), title }, muted ? "Unmute" : "Mute"),
  );
}

/**
 * The health and its cause: the session's, or one agent's.
 * @param {Session} session
 * @param {Chosen} chosen
 */
function headline(session, chosen) {
  const agent = session.agents.find((one) => one.agent === chosen);
  if (!agent) {
    const colour = tone(session) === "bad" && session.health >= THRESHOLD ? "faint" : tone(session);
    return { ...cause(session), health: session.health, colour };
  }
  const { health, findings } = agent;
  const text = (health < NOTEWORTHY && findings[0]?.detail) || "No trouble seen.";
  const pressing = health < THRESHOLD;
  return { text: `${agentName(agent.agent)}: ${text}`, pressing, health, colour: pressing ? "bad" : "good" };
}

/**
 * @param {Session} session
 * @param {Chosen} chosen
 * @param {import("./dom.js").Child[]} below
 */
function overview(session, chosen, ...below) {
  const { text, pressing, health, colour } = headline(session, chosen);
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
      ["last active", ago(session.last_active)],
    ]),
    legend(session) !== "" && aside(legend(session)),
    ...below,
  );
}

/**
 * @param {Session} session
 * @param {Timeline} timeline
 * @param {Chosen} chosen
 */
function body(session, timeline, chosen) {
  const isChosen = (/** @type {{agent: string | null}} */ { agent }) => chosen === undefined || agent === chosen;
  const { steps, stops, texts, alerts } = timeline;
  const own = {
    ...timeline,
    steps: steps.filter(isChosen),
    stops: stops.filter(isChosen),
    texts: texts.filter(isChosen),
    alerts: alerts.filter(isChosen),
  };
  const worst = session.agents.find(({ agent, active, health }) => (active || !agent) && health === session.health);
  const showAll = html("button", { name: "agent", value: JSON.stringify(chosen ?? null) }, "Show all agents");
  return [
    head(session),
    overview(
      session,
      chosen,
      healthChart(own),
      chosen !== undefined &&
        html("p", {}, `Only ${agentName(chosen)} is shown. The totals are the whole session's. `, showAll),
    ),
    html(
      "div",
      { class: "columns" },
      html("div", { class: "column" }, story(session, own), notes(session.notes.filter(isChosen))),
      html(
        "div",
        { class: "column" },
        blind(session),
        agents(session, timeline, chosen),
        rules(session, timeline.rules),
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
 * @param {URLSearchParams} parameters `agent` chooses a subagent, and `main` the main agent.
 * @param {import("./app.js").Refresh} refresh
 * @returns {import("./app.js").Page}
 */
export function sessionPage(id, parameters, refresh) {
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
  /** @type {Chosen} */
  let chosen = parameters.get("main") ? null : (parameters.get("agent") ?? undefined);
  let isChanging = false;
  /** @typedef {(session: Session, timeline: Timeline) => boolean} IsMade */
  /** @type {{message: string, isMade: IsMade} | undefined} A change whose reply was lost may be made all the same. */
  let failed;

  /**
   * @param {object} patch
   * @param {string} failure
   * @param {IsMade} isMade
   */
  async function change(patch, failure, isMade) {
    // Until the page shows the change, its button still offers it.
    if (isChanging) return;
    isChanging = true;
    failed = await request(sessionPath(id), patch).then(
      () => undefined,
      (error) => ({ message: `${failure} ${explain(error)}`, isMade }),
    );
    showFailure();
    await refresh();
    isChanging = false;
  }

  function showFailure() {
    fill(refusal, failed?.message ?? "");
    refusal.hidden = !failed;
  }

  /** @type {(number: string, wrong: boolean) => IsMade} */
  const isMarked = (number, wrong) => (_, timeline) =>
    timeline.stops.some((stop) => stop.number === Number(number) && stop.wrong === wrong);

  onPress(root, "mute", (value) => {
    const muted = value === "true";
    change({ muted }, `The session was not ${muted ? "muted" : "unmuted"}.`, (session) => session.muted === muted);
  });
  onPress(root, "wrong", (number) =>
    change({ wrong_stop: Number(number) }, "The STOP was not recorded as wrong.", isMarked(number, true)),
  );
  onPress(root, "unmark", (number) =>
    change({ unmark_stop: Number(number) }, "The mark was not taken off.", isMarked(number, false)),
  );
  onPress(root, "agent", (value) => {
    chosen = JSON.parse(value) === chosen ? undefined : JSON.parse(value);
    keepParameters(new URLSearchParams({ agent: chosen ?? "", main: chosen === null ? "true" : "" }));
    refresh();
  });
  onPress(root, "step", (step) => {
    const chart = root.querySelector("health-chart");
    if (chart instanceof Chart) chart.reveal(Number(step));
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
      if (found && failed?.isMade(found.session, found.timeline)) failed = undefined;
      showFailure();
      const gone = [html("h1", {}, id), aside("There is no such session. It may have expired or been deleted.")];
      fill(content, ...(found ? body(found.session, found.timeline, chosen) : gone));
      return `${found ? score(headline(found.session, chosen).health) : "No session"} ${id} · de-monitor`;
    };
  }

  return { root, load };
}
