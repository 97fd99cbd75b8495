//! The event: what every client, host adapter and log reader reports.

mod amounts;
mod ending;
mod field;
mod flatten;
pub mod json;
pub mod repo;
pub mod run;
pub mod text;
mod usage;
pub mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

pub use self::amounts::{Budget, BudgetPatch, Resource, span_seconds};
pub use self::ending::{Ending, TurnError};
pub use self::field::Field;
pub use self::json::Json;
pub use self::usage::{Tier, Usage};

pub type Labels = BTreeMap<String, String>;
/// Samples for the operator's own axes, by name.
pub type Scores = BTreeMap<String, f32>;

/// Serialises to the form that `POST /events` takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub session: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Unix seconds on the client's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub can_inject: bool,
    /// It is from a log, so no agent will see what is said to it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "Scores::is_empty")]
    pub scores: Scores,
    /// A project's settings, as a JSON object. They hold from this event on.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_written")]
    pub settings: Option<Arc<str>>,
    #[serde(flatten)]
    pub body: Body,
    #[serde(skip)]
    pub hints: Hints,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    SessionStart(Start),
    UserMessage {
        text: String,
        synthetic: bool,
    },
    AssistantMessage {
        text: String,
        usage: Option<Usage>,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    ToolCall {
        call_id: Option<String>,
        tool: String,
        input: Json,
    },
    ToolResult {
        call_id: Option<String>,
        tool: Option<String>,
        input: Json,
        /// `None` if the client sent none, which is not the same as an empty one.
        output: Option<String>,
        error: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
    },
    Approval {
        call_id: Option<String>,
        decision: Decision,
        /// What the user wrote with it.
        #[serde(skip_serializing_if = "Option::is_none")]
        feedback: Option<String>,
    },
    Compaction,
    TurnEnd(Ending),
    SessionEnd {
        outcome: Option<Outcome>,
    },
    /// Reports nothing, and collects a pending STOP. For adapters whose host injects between events.
    Poll,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    pub host: Option<String>,
    pub model: Option<String>,
    pub profile: Option<String>,
    pub mode: Option<Mode>,
    pub budget: Option<Budget>,
    /// What an adapter knows would mend a blind spot. No client sends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// Whether STOPs reach the agent or are only recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Inject,
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Granted,
    Denied,
    /// The user has been asked and has not answered, which is no stall.
    Requested,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Success,
    Failure,
}

/// What an adapter knows of its host's ways, and the public event has no words for.
#[apply(stored)]
#[derive(Copy)]
pub struct Hints {
    /// The host reports no responses, so calls with no result between them are parallel; and it never reuses an id.
    pub hosted: bool,
    /// The host runs edits one at a time and never reports one that fails, so an open edit is no parallel call.
    pub edits_alone: bool,
    /// The event may add to a known call or step, but must not make one.
    pub supplement: bool,
    /// The host does not mark subagents: a call made while a delegation is open is the subagent's.
    pub unmarked: bool,
    /// The main agent's turn ends while subagents still run in the background.
    pub subagents_go_on: bool,
    /// It is from a trace. No later event will reach the agent either, so a STOP is withheld and does not wait for one.
    pub traced: bool,
    /// Its place among the agent's steps is lost. It adds to the totals, and no signal reads it.
    pub only_counts: bool,
    /// What the response said was not recorded, which is not silence.
    pub text_unknown: bool,
    /// It is a copy of a response that gives only its cost. Another log may have the whole.
    pub only_cost: bool,
    /// A timer sent the prompt.
    pub scheduled: bool,
    /// The turn that ends was begun by a stop hook, whose message the host passed on as a prompt.
    pub follows_stop_hook: bool,
}

impl Event {
    pub fn new(session: impl Into<String>, body: Body) -> Self {
        Self {
            session: session.into(),
            agent: None,
            ts: None,
            id: None,
            step: None,
            can_inject: true,
            replayed: false,
            labels: Labels::new(),
            scores: Scores::new(),
            settings: None,
            body,
            hints: Hints::default(),
        }
    }
}

impl Body {
    pub fn user(text: impl Into<String>) -> Self {
        Self::UserMessage { text: text.into(), synthetic: false }
    }

    pub fn assistant(text: impl Into<String>, usage: Option<Usage>) -> Self {
        Self::AssistantMessage { text: text.into(), usage, model: None }
    }

    /// The agent has ended its turn, and cannot be sent back.
    pub fn turn_end() -> Self {
        Self::TurnEnd(Ending::default())
    }

    pub fn aborted() -> Self {
        Self::TurnEnd(Ending::ABORTED)
    }

    pub fn failed(error: &str) -> Self {
        Self::TurnEnd(Ending::failed(error))
    }

    pub fn approval_requested() -> Self {
        Self::Approval { call_id: None, decision: Decision::Requested, feedback: None }
    }

    pub fn denied(call_id: Option<String>, feedback: Option<String>) -> Self {
        Self::Approval { call_id, decision: Decision::Denied, feedback }
    }

    pub fn result(call_id: Option<String>, output: Option<String>, error: Option<bool>) -> Self {
        Self::ToolResult { call_id, tool: None, input: Json::default(), output, error, exit_code: None }
    }
}

fn as_written<S: Serializer>(json: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    json.as_deref().and_then(|json| text::parse::<Json>(json).ok()).serialize(serializer)
}

/// RFC 3339, or Unix seconds or milliseconds as a number or a string, in Unix seconds.
pub fn timestamp(value: &Value) -> Option<f64> {
    let number = match value {
        Value::Number(number) => number.as_f64()?,
        Value::String(text) => match text.parse::<jiff::Timestamp>() {
            Ok(time) => return Some(time.as_millisecond() as f64 / 1e3),
            // Python's `isoformat()` leaves the zone out. Only differences matter, so any one zone will do.
            Err(_) => text
                .parse()
                .ok()
                .or_else(|| Some(format!("{text}Z").parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64 / 1e3))?,
        },
        _ => return None,
    };
    // 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973.
    (0.0..1e14).contains(&number).then(|| if number < 1e11 { number } else { number / 1e3 })
}
