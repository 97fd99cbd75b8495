//! What the engine says: a verdict for each event, and alerts for the operator.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::budget::BudgetStatus;
use super::jobs::LoneTick;
use super::record::{Contribution, Identity, Ruling, Stop, rfc3339};
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::wording::safe_name;
use crate::engine::read::fingerprint::Tag;
use crate::engine::scoring::average::{Levels, THRESHOLD, rounded};
use crate::engine::scoring::{Cause, Profile};
use crate::engine::signals::Axis;

/// What an event led to.
#[derive(Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Whose session it is, and so who may hear of this.
    pub user: Option<Arc<str>>,
    pub alerts: Vec<Alert>,
    /// The STOPs that count from now on: one given or withheld with this verdict, and those of turns that it ends.
    pub stops: Vec<Stop>,
    /// The written rules that the event itself has broken, whoever is told of that.
    pub broken: Vec<Tag>,
    /// A fault in this program kept the event from being scored.
    pub lost: bool,
    /// For the run that the session is in.
    pub contribution: Option<Box<Contribution>>,
    /// With whose it is, for an alert.
    pub lone_tick: Option<Box<(LoneTick, Identity)>>,
    /// For the store, which keeps it with the event.
    pub ruling: Ruling,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            user: None,
            alerts: Vec::new(),
            stops: Vec::new(),
            broken: Vec::new(),
            lost: false,
            contribution: None,
            lone_tick: None,
            ruling: Ruling::default(),
        }
    }
}

/// The state of one agent after an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Verdict {
    /// The event's session.
    pub session: String,
    /// The subagent, or `None` for the main agent.
    pub agent: Option<String>,
    /// From 0 to 1; degraded below 0.65.
    pub health: f64,
    /// Which side of the threshold `health` is on.
    pub status: Status,
    /// The seven smoothed axes, each from 0 to 1.
    pub axes: Axes,
    /// The operator's own axes, by name.
    #[serde(default)]
    pub custom_axes: BTreeMap<String, f64>,
    /// Why health is below 1, the costliest first.
    pub findings: Vec<Finding>,
    /// What the latest step shows that may be trouble, and costs no health.
    #[serde(default)]
    pub notes: Vec<Finding>,
    /// Text to put into the agent's context, if there is anything to say.
    pub inject: Option<String>,
    /// Where the session stands against its budget, if it has one.
    pub budget: Option<BudgetStatus>,
}

impl Verdict {
    /// One that says nothing.
    pub(crate) fn plain(session: &str, agent: Option<&str>, health: f64, axes: Axes) -> Self {
        let (session, agent, status) = (session.into(), agent.map(String::from), Status::of(health));
        Self {
            session,
            agent,
            health,
            status,
            axes,
            custom_axes: BTreeMap::new(),
            findings: Vec::new(),
            notes: Vec::new(),
            inject: None,
            budget: None,
        }
    }
}

/// How an agent or a session is doing. A verdict is only ever healthy or degraded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, enum_map::Enum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// At or above the threshold.
    Healthy,
    /// Below the threshold.
    Degraded,
    /// A turn is open, and nothing has been heard for too long.
    Stalled,
    /// Between turns.
    Idle,
    /// The session has ended.
    Ended,
}

impl Status {
    pub(crate) const ALL: [Self; 5] = [Self::Healthy, Self::Degraded, Self::Stalled, Self::Idle, Self::Ended];

    pub(crate) fn of(health: f64) -> Self {
        if health < THRESHOLD { Self::Degraded } else { Self::Healthy }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Degraded => "degraded",
            Self::Stalled => "stalled",
            Self::Idle => "idle",
            Self::Ended => "ended",
        }
    }
}

/// A value for each axis: `axes[Axis::LoopRisk]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Axes {
    tool_spam: f64,
    rule_violation: f64,
    loop_risk: f64,
    token_burn: f64,
    scope_creep: f64,
    context_switch: f64,
    approval_bypass: f64,
}

impl Axes {
    pub(crate) fn from_fn(level: impl Fn(Axis) -> f32) -> Self {
        let level = |axis| rounded(level(axis));
        Self {
            tool_spam: level(Axis::ToolSpam),
            rule_violation: level(Axis::RuleViolation),
            loop_risk: level(Axis::LoopRisk),
            token_burn: level(Axis::TokenBurn),
            scope_creep: level(Axis::ScopeCreep),
            context_switch: level(Axis::ContextSwitch),
            approval_bypass: level(Axis::ApprovalBypass),
        }
    }

    pub(crate) fn of(levels: Option<&Levels>) -> Self {
        levels.map(|levels| Self::from_fn(|axis| levels.get(axis))).unwrap_or_default()
    }
}

impl Index<Axis> for Axes {
    type Output = f64;

    fn index(&self, axis: Axis) -> &f64 {
        match axis {
            Axis::ToolSpam => &self.tool_spam,
            Axis::RuleViolation => &self.rule_violation,
            Axis::LoopRisk => &self.loop_risk,
            Axis::TokenBurn => &self.token_burn,
            Axis::ScopeCreep => &self.scope_creep,
            Axis::ContextSwitch => &self.context_switch,
            Axis::ApprovalBypass => &self.approval_bypass,
        }
    }
}

/// What one signal has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The axis that the signal feeds.
    pub axis: Axis,
    /// The signal's name. Releases may add signals.
    pub signal: String,
    /// Whether it holds health under the threshold by itself.
    pub tripped: bool,
    /// The cause in plain words, with its count.
    pub detail: String,
}

impl Finding {
    pub(crate) fn new(cause: Cause, profile: &Profile) -> Self {
        let (catalog, Cause { signal, tripped, detail, .. }) = (profile.catalog(), cause);
        Self { axis: catalog.signal(signal).axis(), signal: catalog.signal(signal).name().into(), tripped, detail }
    }
}

/// Something that the operator should know.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub kind: AlertKind,
    pub session: String,
    pub agent: Option<String>,
    /// The whole alert in a sentence, as chat tools show it.
    pub text: String,
    /// What `text` says after the session's name.
    #[serde(skip)]
    pub detail: String,
    /// The signal or the rule behind it, if one is.
    pub signal: Option<String>,
    /// The agent's health then.
    pub health: f64,
    /// RFC 3339, by the server's clock.
    pub time: String,
    /// It was found in a log, after the fact.
    #[serde(skip)]
    pub is_replayed: bool,
    pub user: Option<String>,
    pub repo: Option<String>,
    pub host: Option<String>,
    pub cwd: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl Alert {
    /// `what` goes on from the session's name: "has spent its budget".
    pub fn new(kind: AlertKind, session: &str, identity: &Identity, agent: Option<&str>, what: &str) -> Self {
        let Identity { host, cwd, repo, user, labels, .. } = identity.clone();
        // Chat tools read markup and mentions in `text`, so a client's own strings go into it only in the safe alphabet.
        let place = cwd.as_ref().map(|cwd| format!(" in {}", safe_name(cwd, 80))).unwrap_or_default();
        let text = format!("de-monitor: session {}{place} {}", safe_name(session, 80), what.trim_end());
        Self {
            kind,
            session: session.into(),
            agent: agent.map(String::from),
            text,
            detail: what.trim_end().into(),
            signal: None,
            health: 1.0,
            time: String::new(),
            is_replayed: false,
            user: user.as_deref().map(String::from),
            repo,
            host,
            cwd,
            labels,
        }
    }

    /// `now` is in Unix milliseconds.
    pub fn stamp(&mut self, now: u64, health: f64) {
        self.time = rfc3339(now);
        self.health = health;
    }
}
