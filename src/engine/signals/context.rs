//! The read-only views of history, and of their family's state, that signals are given.

use super::family::Family;
use crate::engine::config::Kind;
use crate::engine::history::{Agent, Call, Step, Turn};
use crate::engine::read::call::Targets;

pub struct CallContext<'a, F: Family> {
    pub call: &'a Call,
    pub targets: &'a Targets,
    /// The session's step that the call is in.
    pub serial: u32,
    /// The calls of the turn's earlier steps.
    pub earlier: &'a [Call],
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    /// It has followed this event already.
    pub family: &'a F,
    /// What it took from this event.
    pub taken: &'a F::Taken,
}

pub struct StepContext<'a, F> {
    pub step: &'a Step,
    pub calls: &'a [Call],
    /// The turn's earlier steps.
    pub earlier: &'a [Step],
    /// The earlier steps, of any turn.
    pub before: &'a [Step],
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    pub family: &'a F,
}

/// What an agent did from a STOP to the end of its turn.
pub struct Aftermath<'a, F> {
    /// The call that the STOP was about, if it was about one, and that is still known.
    pub act: Option<&'a Call>,
    pub later: &'a [Call],
    pub later_steps: &'a [Step],
    pub family: &'a F,
}

impl<'a, F: Family> CallContext<'a, F> {
    pub fn new(call: &'a Call, agent: &'a Agent, turn: &'a Turn, family: &'a F, taken: &'a F::Taken) -> Self {
        let (targets, serial) = (agent.targets_of(call), agent.step(call.step()).serial());
        Self { call, targets, serial, earlier: agent.calls_before(call.step()), agent, turn, family, taken }
    }

    pub(super) fn for_family<G: Family>(&self, family: &'a G, taken: &'a G::Taken) -> CallContext<'a, G> {
        let Self { call, targets, serial, earlier, agent, turn, .. } = *self;
        CallContext { call, targets, serial, earlier, agent, turn, family, taken }
    }

    pub fn has_same_input(&self, other: &Call) -> bool {
        other.facts().is_same_call(self.call.facts())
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

impl<'a, F> StepContext<'a, F> {
    pub fn new(number: u32, agent: &'a Agent, turn: &'a Turn, family: &'a F) -> Self {
        Self {
            step: agent.step(number),
            calls: agent.calls_in(number),
            earlier: agent.steps_before(number),
            before: agent.all_steps_before(number),
            agent,
            turn,
            family,
        }
    }

    pub(super) fn for_family<G>(&self, family: &'a G) -> StepContext<'a, G> {
        let Self { step, calls, earlier, before, agent, turn, .. } = *self;
        StepContext { step, calls, earlier, before, agent, turn, family }
    }
}
