//! What an event says, without its content.

use serde::{Deserialize, Serialize};

use super::call::Invocation;
use super::fingerprint::Fingerprint;
use super::output::OutputFacts;
use super::paths::Path;
use super::prompt::Request;
use super::prose::Prose;
use crate::engine::event::{Decision, Hints, Outcome, Start, Usage};

/// A fact, with what places it among a session's steps.
#[derive(Clone, Copy)]
pub struct Occurrence<'a> {
    pub agent: Option<&'a str>,
    pub ts: Option<f64>,
    pub step: Option<Fingerprint>,
    pub hints: Hints,
    pub fact: &'a Fact,
}

/// Stored by name. A field that is added needs `#[serde(default)]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Start {
        start: Box<Start>,
        folder: Option<Path>,
    },
    Request(Box<Request>),
    /// Words from the harness or another agent.
    Nudge {
        text: Option<Fingerprint>,
    },
    Message {
        text: Option<Prose>,
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    Call {
        id: Option<Fingerprint>,
        call: Box<Invocation>,
    },
    Result {
        id: Option<Fingerprint>,
        call: Option<Box<Invocation>>,
        output: OutputFacts,
    },
    Approval {
        id: Option<Fingerprint>,
        decision: Decision,
        /// The user wrote what to do next.
        #[serde(default)]
        directs: bool,
    },
    Compaction,
    /// How it ended is beside the fact, as stores of earlier formats have this name alone.
    TurnEnd,
    End(Option<Outcome>),
    #[default]
    Poll,
    /// The event could not be digested.
    Lost,
}

impl Fact {
    /// The call that it tells of, if any.
    pub fn call(&self) -> Option<&Invocation> {
        match self {
            Self::Call { call, .. } | Self::Result { call: Some(call), .. } => Some(call),
            _ => None,
        }
    }
}
