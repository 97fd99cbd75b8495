//! An event without its content, as it is journalled.

use std::sync::Arc;

use super::event::run::RunTerms;
use super::event::{Ending, Hints, Labels};
use super::read::fact::{Fact, Occurrence};
use super::read::fingerprint::{Fingerprint, Tag};
use super::read::matches::PatternMatch;
use super::signals::Taken;

#[apply(stored)]
pub struct Facts {
    pub agent: Option<String>,
    pub ts: Option<f64>,
    pub id: Option<Fingerprint>,
    pub step: Option<Fingerprint>,
    pub can_inject: bool,
    pub replayed: bool,
    pub labels: Labels,
    pub hints: Hints,
    pub fact: Fact,
    /// Of a turn's end.
    pub ending: Ending,
    /// Of a prompt: what it has in common with its repeats.
    pub gist: Option<Tag>,
    /// What the families of signals have taken from it, if anything.
    pub taken: Option<Box<Taken>>,
    #[serde(rename = "cues")]
    pub matches: Vec<PatternMatch>,
    /// The project's lessons, which the server adds to a session's first `session_start`.
    pub lessons: Option<Box<[Lesson]>>,
    /// A project's settings, as JSON.
    pub settings: Option<Arc<str>>,
    /// The server adds this when a hook sends other settings than the last did.
    pub offer: Option<Offer>,
    /// The server adds this to the last event of a hook's payload, so as to know the payload if it comes again.
    pub payload: Option<u64>,
    /// The server adds this for an event that came with a member's token: the token's name.
    pub member: Option<Arc<str>>,
    /// The server adds this for a session in a run.
    pub run: Option<Box<RunTerms>>,
}

/// A project's files as a hook found them. What the session takes of them is in [`Facts::settings`].
#[apply(stored)]
#[derive(Copy)]
pub struct Offer {
    pub hash: u64,
    /// The agent's own call has changed them, which its words did not make plain.
    pub is_unreported_edit: bool,
}

/// A line that a session is given of what went wrong before in its project.
#[apply(stored)]
pub struct Lesson {
    pub text: String,
    /// The program or call that, by working, shows the lesson to be out of date.
    pub subject: Option<String>,
}

impl Facts {
    pub fn occurrence(&self) -> Occurrence<'_> {
        Occurrence { agent: self.agent.as_deref(), ts: self.ts, step: self.step, hints: self.hints, fact: &self.fact }
    }
}
