//! Whether a session is at work, and when it was heard.

use serde::{Deserialize, Serialize};

use crate::engine::event::{Decision, Outcome};
use crate::engine::facts::{Fact, Facts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// Between turns.
    #[default]
    Idle,
    Working,
    /// An approval has been asked for.
    Asking,
    Stalled,
    Ended,
}

#[apply(stored)]
pub struct Presence {
    phase: Phase,
    outcome: Option<Outcome>,
    events: u64,
    /// Milliseconds on the server's clock.
    first_seen: u64,
    last_seen: u64,
}

impl Presence {
    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    pub fn events(&self) -> u64 {
        self.events
    }

    pub fn first_seen(&self) -> u64 {
        self.first_seen
    }

    pub fn last_seen(&self) -> u64 {
        self.last_seen
    }

    pub fn is_in_turn(&self) -> bool {
        !matches!(self.phase, Phase::Idle | Phase::Ended)
    }

    pub(super) fn hear(&mut self, facts: &Facts, now: u64, has_steps: bool) {
        self.last_seen = now;
        if self.events == 0 {
            self.first_seen = now;
        }
        self.events += 1;
        let is_main = facts.agent.is_none();
        // A host's late word on a finished turn, or a subagent left running, does not open the turn again.
        let is_late = has_steps && (!is_main || facts.hints.hosted && facts.step.is_some());
        self.phase = match (&facts.fact, self.phase) {
            (Fact::End(outcome), _) => {
                self.outcome = outcome.or(self.outcome);
                Phase::Ended
            }
            (Fact::Start { .. }, Phase::Ended) => Phase::Idle,
            (Fact::TurnEnd, phase) if is_main && phase != Phase::Ended => Phase::Idle,
            (Fact::Start { .. } | Fact::TurnEnd | Fact::Compaction | Fact::Poll | Fact::Lost, phase) => phase,
            (Fact::Approval { decision: Decision::Requested, .. }, _) => Phase::Asking,
            (Fact::Request(_), _) => Phase::Working,
            (_, phase @ (Phase::Idle | Phase::Ended)) if is_late => phase,
            _ => Phase::Working,
        };
    }

    pub(super) fn stall(&mut self) {
        self.phase = Phase::Stalled;
    }
}
