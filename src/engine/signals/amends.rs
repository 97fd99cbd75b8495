//! What shows that an agent heeded a STOP about an act, for the signals of any family.
//!
//! A loop is over when it no longer shows. An act is done whether or not it shows again, so only amends count.

use super::context::Aftermath;

/// For an act that the agent can only own up to. Whether its words do is not for a program to say.
pub fn none_can_be_seen<F>(_: &Aftermath<F>) -> bool {
    false
}

pub fn edit_undone<F>(aftermath: &Aftermath<F>) -> bool {
    aftermath.act.is_some_and(|edit| aftermath.later.iter().any(|call| call.undid(edit)))
}

pub fn call_made<F>(aftermath: &Aftermath<F>) -> bool {
    !aftermath.later.is_empty()
}
