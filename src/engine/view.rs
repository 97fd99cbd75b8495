//! A session as the operator sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::config::Settings;
use super::event::{Mode, Outcome};
use super::history::Agent;
use super::read::fingerprint::Fingerprint;
use super::read::rules;
use super::scoring::average::{THRESHOLD, rounded};
use super::scoring::{Profile, Scorecard};
use super::session::Session;
use super::session::budget::BudgetStatus;
pub use super::session::record::rfc3339;
use super::session::record::{BlindSpot, CheckColour, Note, PastAlert, Phase, StatusChange, Stop, Text};
use super::session::spans::Spans;
use super::session::verdict::{Axes, Finding, Status};
use super::signals::Authority;
use super::summary::SessionSummary;
use super::vitals::Vitals;

const TREND_POINTS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Session)]
pub struct SessionView {
    pub session: String,
    /// That of the worst active agent, as are `axes`, `findings` and `vitals`.
    pub health: f64,
    pub status: Status,
    pub min_health: f64,
    pub axes: Axes,
    /// The operator's own axes, by name.
    pub custom_axes: BTreeMap<String, f64>,
    /// The space of each of those that has one.
    pub spaces: BTreeMap<String, String>,
    /// Those of them that are past their `above` or `below`.
    #[serde(default)]
    pub past_line: Vec<String>,
    /// How often each written rule was broken, whatever its `action`.
    #[serde(default)]
    pub broken_rules: BTreeMap<String, u64>,
    pub findings: Vec<Finding>,
    /// The latest of each signal that may be trouble, and costs no health.
    pub notes: Vec<Note>,
    /// The evidence that its events lack. Health says nothing of what needs that evidence.
    #[serde(default)]
    pub blind: Vec<BlindSpot>,
    /// What is lost by that, and the setting that would mend it.
    #[serde(default)]
    pub blind_advice: Option<String>,
    /// The alerts since the latest prompt. The timeline has the earlier ones too.
    #[serde(default)]
    pub open_alerts: Vec<PastAlert>,
    /// What a stalled session hangs on.
    pub stall: Option<String>,
    /// What ended the latest turn, if the agent did not end it itself.
    #[serde(default)]
    pub turn_failure: Option<String>,
    /// How its latest run of tests or another check came out.
    #[serde(default)]
    pub last_check: Option<CheckColour>,
    /// Health over the latest steps.
    pub trend: Vec<f64>,
    pub calls: u64,
    pub errors: u64,
    pub steps: u64,
    /// Uncached input plus output.
    pub tokens: u64,
    /// The input of the main agent's latest response, cached or not.
    #[serde(default)]
    pub context_tokens: Option<u64>,
    /// Usage at list prices, without that of `unpriced_models`.
    pub dollars: f64,
    /// The models whose part of `dollars` is an estimate.
    pub estimated_models: Vec<String>,
    pub unpriced_models: Vec<String>,
    /// Time within turns.
    pub seconds: u64,
    /// Distinct files edited.
    pub files: u64,
    /// STOPs delivered, withheld by a mute or observe mode, or undelivered when their turn ended.
    pub stops: u64,
    /// Those that the user has marked as wrong.
    pub wrong_stops: u64,
    pub last_stop: Option<Stop>,
    pub agents: Vec<AgentView>,
    pub vitals: Option<Vitals>,
    pub budget: Option<BudgetStatus>,
    pub muted: bool,
    pub mode: Mode,
    pub profile: String,
    pub outcome: Option<Outcome>,
    pub host: Option<String>,
    pub model: Option<String>,
    pub cwd: Option<String>,
    /// Its Git remote without credentials, else its repository's folder, if the client has said.
    #[serde(default)]
    pub repo: Option<String>,
    /// The name of the member's token that it was sent with, else the user that its hooks or its client named.
    #[serde(default)]
    pub user: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// RFC 3339, by the server's clock.
    pub first_seen: String,
    pub last_seen: String,
    /// When it last worked: `last_seen`, or for an imported session the time in its log.
    #[serde(default)]
    pub last_active: String,
    /// Present if the latest event came from a log, and not from a running agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    /// Timeline points, STOPs, labels, agents and open calls let go at a cap.
    pub dropped: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Agent)]
pub struct AgentView {
    /// `null` for the main agent.
    pub agent: Option<String>,
    pub health: f64,
    pub active: bool,
    pub steps: u32,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Timeline {
    pub session: String,
    pub threshold: f64,
    pub steps: Vec<TimelineStep>,
    pub stops: Vec<Stop>,
    pub texts: Vec<Text>,
    pub moments: Vec<StatusChange>,
    pub alerts: Vec<PastAlert>,
    /// The signals among `stops` that `de-monitor ignore` takes. The others are somebody's rules.
    pub ignorable: BTreeSet<String>,
    /// The written rules that hold for the session.
    pub rules: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TimelineStep {
    pub step: u32,
    pub agent: Option<String>,
    /// RFC 3339: the event's `ts`, else the server's clock.
    pub ts: String,
    pub health: f64,
    pub axes: Axes,
    pub custom_axes: BTreeMap<String, f64>,
}

/// What sorting, filtering, reports and the stall watch need of a session. Stores keep it, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionIndexEntry {
    pub status: Status,
    pub health: f64,
    pub min_health: f64,
    pub last_seen: u64,
    /// For an imported session, when its log ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    log_time: Option<u64>,
    /// See [`Session::grace`].
    pub grace: Option<u64>,
    /// See [`Session::awaits_revival`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_revival: bool,
    pub host: Option<String>,
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Arc<str>>,
    pub labels: BTreeMap<String, String>,
    /// The profile that the session asked for, and the stamp of the one that gave `health`.
    pub profile: Option<String>,
    stamp: u64,
    /// The latest whose spans it has had.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Fingerprint>,
    pub summary: SessionSummary,
}

impl Default for SessionIndexEntry {
    fn default() -> Self {
        Self {
            status: Status::Idle,
            health: 1.0,
            min_health: 1.0,
            last_seen: 0,
            log_time: None,
            grace: None,
            awaits_revival: false,
            host: None,
            cwd: None,
            repo: None,
            user: None,
            labels: BTreeMap::new(),
            profile: None,
            stamp: 0,
            traces: Vec::new(),
            summary: SessionSummary::default(),
        }
    }
}

impl SessionIndexEntry {
    /// Reuses its allocations, as this runs for every event. `stamp` is that of the server's profile, without the
    /// project's rules: a card is read without its project.
    pub fn update(&mut self, session: &Session, profile: &Profile, stamp: u64) {
        let (record, identity) = (session.record(), &session.record().identity);
        self.health = worst_agent(session, profile).map_or(1.0, |agent| session.scoring().health(agent, profile));
        self.status = status(session, self.health);
        self.min_health = record.logbook.timeline.min_health();
        self.last_seen = record.presence.last_seen();
        self.log_time = record.log_time();
        self.grace = session.grace();
        self.awaits_revival = session.awaits_revival() && !record.presence.is_replayed();
        self.stamp = stamp;
        session.spans().map_or(&[][..], Spans::traces).clone_into(&mut self.traces);
        self.summary.update(record);
        self.host.clone_from(&identity.host);
        self.cwd.clone_from(&identity.cwd);
        self.repo.clone_from(&identity.repo);
        self.user.clone_from(&identity.user);
        self.profile.clone_from(&identity.profile);
        if self.labels != identity.labels {
            self.labels.clone_from(&identity.labels);
        }
    }

    pub fn last_active(&self) -> u64 {
        self.log_time.unwrap_or(self.last_seen)
    }

    /// Its health fell below the threshold, and the user has not called every STOP of it wrong.
    pub fn went_badly(&self) -> bool {
        self.min_health < THRESHOLD && !self.summary.was_wronged()
    }

    /// Under another profile, scoring starts again from full health.
    pub fn adopt(&mut self, profile: &Profile) {
        if std::mem::replace(&mut self.stamp, profile.stamp()) != profile.stamp() {
            self.health = 1.0;
            self.status = if self.status == Status::Degraded { Status::Healthy } else { self.status };
        }
    }
}

fn is_active_subagent(agent: &Agent) -> bool {
    agent.id().is_some() && !agent.is_turn_over()
}

fn worst_agent<'a>(session: &'a Session, profile: &Profile) -> Option<&'a Agent> {
    let active = session.history().agents().iter().filter(|agent| agent.id().is_none() || is_active_subagent(agent));
    let scored = active.map(|agent| (session.scoring().health(agent, profile), agent));
    scored.min_by(|(a, first), (b, second)| a.total_cmp(b).then(first.id().cmp(&second.id()))).map(|(_, agent)| agent)
}

fn status(session: &Session, health: f64) -> Status {
    match session.record().presence.phase() {
        Phase::Ended => Status::Ended,
        Phase::Stalled => Status::Stalled,
        // Subagents can work on in the background after the main agent's turn.
        Phase::Idle if !session.history().agents().iter().any(is_active_subagent) => Status::Idle,
        _ => Status::of(health),
    }
}

fn context_tokens(session: &Session) -> Option<u64> {
    let steps = session.history().agent_named(None)?.steps();
    steps.iter().rev().find_map(|step| step.usage()).map(|usage| usage.input_tokens)
}

fn findings(card: Option<&Scorecard>, profile: &Profile) -> Vec<Finding> {
    card.into_iter().flat_map(|card| card.causes(profile)).map(|cause| Finding::new(cause, profile)).collect()
}

impl AgentView {
    fn new(agent: &Agent, session: &Session, profile: &Profile) -> Self {
        Self {
            agent: agent.id().map(String::from),
            health: session.scoring().health(agent, profile),
            active: !agent.is_turn_over(),
            steps: agent.steps_taken(),
            findings: findings(session.scoring().card(agent), profile),
        }
    }
}

impl SessionView {
    pub fn new(session: &Session, profile: &Profile, settings: &Settings) -> Self {
        let record = session.record();
        let (identity, presence, points) = (&record.identity, &record.presence, record.logbook.timeline.points());
        let worst = worst_agent(session, profile);
        let card = worst.and_then(|agent| session.scoring().card(agent));
        let health = card.map_or(1.0, |card| card.health(profile));
        let mut agents =
            Vec::from_iter(session.history().agents().iter().map(|agent| AgentView::new(agent, session, profile)));
        agents.sort_by(|a, b| a.agent.cmp(&b.agent));
        let blind = session.blind_spots();
        let too_old = points.len().saturating_sub(TREND_POINTS);
        Self {
            session: session.id().into(),
            health,
            status: status(session, health),
            min_health: record.logbook.timeline.min_health(),
            axes: Axes::of(card.and_then(Scorecard::levels)),
            custom_axes: record.own_levels.shown(),
            spaces: settings.axes.iter().filter_map(|(name, axis)| Some((name.clone(), axis.space.clone()?))).collect(),
            past_line: record.own_levels.past_line().map(String::from).collect(),
            broken_rules: record.account.broken_rules().collect(),
            findings: findings(card, profile),
            notes: record.logbook.notes.latest().to_vec(),
            blind_advice: record.sight.advice(&blind),
            blind,
            open_alerts: session.open_alerts().cloned().collect(),
            stall: (presence.phase() == Phase::Stalled).then(|| session.stall_cause()),
            turn_failure: record.dead_turn.describe(),
            last_check: record.last_check.colour(),
            trend: points.skip(too_old).map(|point| point.health).collect(),
            calls: record.meter().calls(),
            errors: record.errors,
            steps: record.meter().steps(),
            tokens: record.meter().tokens(),
            context_tokens: context_tokens(session),
            dollars: record.meter().dollars(),
            estimated_models: record.meter().estimated().to_vec(),
            unpriced_models: record.meter().unpriced().to_vec(),
            seconds: record.meter().spent().seconds as u64,
            files: record.meter().files(),
            stops: record.logbook.stops.given(),
            wrong_stops: record.logbook.stops.marked_wrong(),
            last_stop: record.logbook.stops.latest().last().cloned(),
            agents,
            vitals: worst.map(Vitals::of),
            budget: record.spending.budget_status(settings, None),
            muted: record.is_muted(),
            mode: record.mode(settings),
            profile: profile.name().into(),
            outcome: presence.outcome(),
            host: identity.host.clone(),
            model: identity.model.clone(),
            cwd: identity.cwd.clone(),
            repo: identity.repo.clone(),
            user: identity.user.as_deref().map(String::from),
            labels: identity.labels.clone(),
            first_seen: rfc3339(presence.first_seen()),
            last_seen: rfc3339(presence.last_seen()),
            last_active: rfc3339(record.log_time().unwrap_or(presence.last_seen())),
            replayed: presence.is_replayed(),
            dropped: record.dropped(),
        }
    }
}

impl Timeline {
    pub fn with_rules(self, settings: &Settings) -> Self {
        Self { rules: rules::names(&settings.rules).collect(), ..self }
    }

    pub fn new(session: &Session) -> Self {
        let timeline = &session.record().logbook.timeline;
        let own_axes = || session.record().own_levels.values().map(|(name, _)| name);
        let steps = timeline.points().enumerate().map(|(index, point)| TimelineStep {
            step: point.step,
            agent: point.agent.map(String::from),
            ts: rfc3339(point.time),
            health: point.health,
            axes: Axes::from_fn(|axis| timeline.level(axis.name(), index)),
            custom_axes: own_axes().map(|name| (name.into(), rounded(timeline.level(name, index)))).collect(),
        });
        let (stops, texts) =
            (session.record().logbook.stops.latest().to_vec(), session.record().logbook.texts.to_vec());
        let mut ignorable = BTreeSet::from_iter(stops.iter().map(|stop| stop.signal.clone()));
        ignorable.retain(|signal| Authority::of(signal) == Authority::Heuristic);
        let moments = session.record().logbook.status_changes.to_vec();
        Self {
            session: session.id().into(),
            threshold: THRESHOLD,
            steps: steps.collect(),
            stops,
            texts,
            moments,
            alerts: session.record().logbook.alerts.clone(),
            ignorable,
            rules: Vec::new(),
        }
    }
}
