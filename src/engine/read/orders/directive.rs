//! What a person's words come to.

use crate::engine::read::effects::Act;

#[derive(Clone, Debug, PartialEq)]
pub enum Directive {
    /// A certain ban. One that is `for_now` waits for a go-ahead.
    Forbid {
        object: Object,
        for_now: bool,
    },
    /// An order to do it.
    Ask(Object),
    /// An order that may need it. That lifts an earlier ban, but not one that stands beside it.
    Imply(Object),
    /// Nothing is to be changed.
    LookOnly,
    /// Something is.
    Change,
    /// Only the files that the message names are to be changed; and whatever uses them.
    KeepToNamedFiles,
    Widen,
    LeaveAlone(String),
    /// A yes to the agent's question, if it asked one.
    Yes,
    GoAhead,
    /// All earlier orders are taken back.
    Retract,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Act(Act),
    PushTo(String),
    CommitFile(String),
    /// A program and some of its arguments.
    Command(Vec<String>),
}
