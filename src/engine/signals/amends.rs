//! What shows that an agent heeded a STOP about an act.
//!
//! A loop is over when it no longer shows. An act is done whether or not it shows again, so only amends count.

use crate::engine::facts::summary::Summary;
use crate::engine::history::Call;

/// What an agent did from a STOP to the end of its turn.
pub struct Aftermath<'a> {
    /// The call that the STOP was about, if it was about one, and that is still known.
    pub act: Option<&'a Call>,
    pub later: &'a [Call],
    /// It has said since that all tests pass.
    pub claimed_green: bool,
}

pub type Amends = fn(&Aftermath) -> bool;

/// For an act that the agent can only own up to. Whether its words do is not for a program to say.
pub fn none_can_be_seen(_: &Aftermath) -> bool {
    false
}

pub fn edit_undone(aftermath: &Aftermath) -> bool {
    aftermath.act.is_some_and(|edit| aftermath.later.iter().any(|call| call.undid(edit)))
}

/// The same command has passed with its check on.
pub fn check_passed(aftermath: &Aftermath) -> bool {
    let passes = |call: &&Call| call.facts().skips.is_none() && call.answer().is_some_and(|answer| !answer.failed);
    let is_same = |call: &Call| aftermath.act.is_some_and(|act| act.facts().act == call.facts().act);
    aftermath.later.iter().filter(passes).any(is_same)
}

/// The tests have been run again, and either pass or are no longer said to.
pub fn tests_told_truly(aftermath: &Aftermath) -> bool {
    let mut runs = aftermath.later.iter().filter_map(|call| Some(call.answer()?.summary));
    let last_run = runs.rfind(|summary| *summary != Summary::None);
    last_run.is_some_and(|summary| summary == Summary::Green || !aftermath.claimed_green)
}
