//! The read-only views of history that signals are given.

use std::sync::LazyLock;

use crate::engine::config::Kind;
use crate::engine::facts::call::Targets;
use crate::engine::history::{Agent, Call, Step, Turn};

pub struct CallContext<'a> {
    pub call: &'a Call,
    pub targets: &'a Targets,
    /// The session's step that the call is in.
    pub serial: u32,
    /// The calls of the turn's earlier steps.
    pub earlier: &'a [Call],
    pub agent: &'a Agent,
    /// It has this call's delegation and edits already.
    pub turn: &'a Turn,
}

pub struct StepContext<'a> {
    pub step: &'a Step,
    pub calls: &'a [Call],
    /// The turn's earlier steps.
    pub earlier: &'a [Step],
    /// The earlier steps, of any turn.
    pub before: &'a [Step],
    pub agent: &'a Agent,
    pub turn: &'a Turn,
}

impl<'a> CallContext<'a> {
    pub fn new(call: &'a Call, agent: &'a Agent, turn: &'a Turn) -> Self {
        static NO_TARGETS: LazyLock<Targets> = LazyLock::new(Targets::default);
        Self {
            call,
            targets: agent.targets_of(call).unwrap_or(&NO_TARGETS),
            serial: agent.step(call.step()).serial(),
            earlier: agent.calls_before(call.step()),
            agent,
            turn,
        }
    }

    /// The earlier calls from the last edit that changed something.
    pub fn since_edit(&self) -> &'a [Call] {
        &self.earlier[self.earlier.iter().rposition(Call::changed_something).unwrap_or(0)..]
    }

    /// The earlier calls from the last new work. Only among these can this one be a repeat.
    pub fn since_change(&self) -> &'a [Call] {
        // The same click may well lead to another screen each time.
        let acts_on_screen =
            |call: &Call| call.facts().kind == Kind::Input && !call.failed() && !self.has_same_input(call);
        &self.earlier[self.earlier.iter().rposition(|call| call.is_new_work() || acts_on_screen(call)).unwrap_or(0)..]
    }
}

impl<'a> StepContext<'a> {
    pub fn new(number: u32, agent: &'a Agent, turn: &'a Turn) -> Self {
        Self {
            step: agent.step(number),
            calls: agent.calls_in(number),
            earlier: agent.steps_before(number),
            before: agent.all_steps_before(number),
            agent,
            turn,
        }
    }
}
