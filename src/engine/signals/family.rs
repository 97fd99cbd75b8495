//! A family of signals owns what it takes from an event, what it remembers, and its signals.

use crate::engine::alert_kind::AlertKind;
use crate::engine::event::Usage;
use crate::engine::history::{Agent, Call, Denial, Step, Turn};
use crate::engine::read::call::{CallContent, Targets};
use crate::engine::read::conditions::Cue;
use crate::engine::read::fingerprint::{Key, Tag};
use crate::engine::read::output::OutputContent;
use crate::engine::read::prompt::{Prompt, Request};

/// The type is the family's stored state.
///
/// The `take_` functions see content, and run before any lock is taken. What they put in `Taken` is journalled, so it
/// must hold none.
pub trait Family: 'static {
    type Taken: Default;

    fn take_prompt(_: &mut Self::Taken, _: &Prompt) {}

    /// What a prompt says of things that the family remembers. It is read only while [`Self::wants_content`].
    fn take_follow_up(_: &mut Self::Taken, _: &Prompt) {}

    /// Words from the harness or another agent.
    fn take_nudge(_: &mut Self::Taken, _text: &str) {}

    fn take_reply(_: &mut Self::Taken, _text: &str, _: Key) {}

    /// Where a project's settings could hide something from the server's, a call is shown twice, as each reads it.
    fn take_call(_: &mut Self::Taken, _: &CallContent) {}

    fn take_output(_: &mut Self::Taken, _: &OutputContent) {}

    /// What the event means for the written rules. It may be told in several parts.
    fn take_cues(_: &mut Self::Taken, _: &[Cue]) {}

    /// While this is false, calls and replies may go unread, so what was taken from one must then make no difference.
    /// Only a prompt or a result may make it true.
    fn wants_content(&self) -> bool {
        true
    }

    /// Takes in what history has made of an event, before any signal is read.
    fn follow(&mut self, _: &Occasion, _: &Self::Taken, _: &mut Consequences) {}
}

pub struct Occasion<'a> {
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    pub happening: Happening<'a>,
}

/// One event may bring several, as a result does that also tells of its call.
pub enum Happening<'a> {
    /// The session says which model it uses.
    Model(&'a str),
    /// The user has prompted the main agent.
    Request(&'a Request),
    /// A timer or another agent has, after so many of the session's steps.
    Wake(u32),
    Response(Response<'a>),
    Call(&'a Call, &'a Targets),
    Result(&'a Call),
    Denial(&'a Call, Denial),
    Consent(&'a Call),
    /// The pattern of one of the operator's rules or axes has matched in this step of the agent.
    Match {
        name: &'a str,
        step: u32,
        /// It counts only if this call is of the tool that the rule names.
        narrowed_to: Option<u32>,
    },
}

/// Hosts tell of a response in pieces, and again and again.
pub struct Response<'a> {
    pub step: &'a Step,
    pub has_new_text: bool,
    pub model: Option<&'a str>,
    /// Only when it is first told.
    pub usage: Option<Usage>,
    /// What that usage cost.
    pub dollars: f64,
}

#[derive(Default)]
pub struct Consequences {
    /// For the operator. Each text goes on from the session's name: "has lost its prompt cache".
    pub alerts: Vec<(AlertKind, String)>,
    /// The agent's steps that have to be scored again, though history has not changed them.
    pub changed_steps: Vec<u32>,
    /// If the event is the result of tests or another check.
    pub check: Option<CheckResult>,
    /// The written rules that the event has broken.
    pub broken: Vec<Tag>,
}

#[derive(Clone, Copy)]
pub enum CheckResult {
    Green,
    /// The tag is equal for runs that fail in the same way.
    Red(Tag),
}
