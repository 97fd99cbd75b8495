//! Whether a session is at work, and when it was heard.
//!
//! Its agents come and go apart: one may wait for the user while another works, and subagents may outlast the main
//! agent's turn. So the phase is worked out from who is at work and who is asking.

use serde::{Deserialize, Serialize};

use crate::engine::event::{Decision, Outcome};
use crate::engine::facts::Facts;
use crate::engine::history::{Agent, Update};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::Fingerprint;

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
    /// The latest event came from a log.
    replayed: bool,
    /// Only subagents keep the turn open.
    main_is_done: bool,
    working_subagents: Vec<String>,
    questions: Vec<Question>,
}

/// An approval that the user has not answered.
#[apply(stored)]
struct Question {
    agent: Option<String>,
    call: Option<Fingerprint>,
}

impl Question {
    /// Few hosts report the answer, so it is mostly known from the agent going on. A parallel call's result is no sign.
    fn is_settled_by(&self, fact: &Fact, update: &Update, agent: &Agent) -> bool {
        match fact {
            Fact::TurnEnd | Fact::Request(_) => true,
            Fact::Approval { decision: Decision::Requested, id, .. } => *id == self.call,
            Fact::Approval { id, .. } => id.is_none() || self.call.is_none() || *id == self.call,
            Fact::Result { id, .. } if id.is_some() && *id == self.call => true,
            Fact::Result { .. } => update.new_step || agent.open_calls().next().is_none(),
            _ => update.new_step,
        }
    }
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

    pub fn is_replayed(&self) -> bool {
        self.replayed
    }

    pub(super) fn hear(&mut self, facts: &Facts, now: u64) {
        (self.last_seen, self.replayed) = (now, facts.replayed);
        if self.events == 0 {
            self.first_seen = now;
        }
        self.events += 1;
    }

    /// Moves the phase on, once history has taken the event in and so knows whether it was news.
    pub(super) fn follow(&mut self, facts: &Facts, update: &Update, agent: &Agent, has_steps: bool) {
        let mut main_works = self.is_in_turn() && !self.main_is_done;
        match (&facts.fact, &facts.agent) {
            (Fact::Start { .. }, _) if self.phase == Phase::Ended => return self.phase = Phase::Idle,
            (Fact::Start { .. } | Fact::Compaction | Fact::Poll | Fact::Lost, _) => return,
            (Fact::End(outcome), _) => {
                self.forget_agents();
                (self.phase, self.outcome, main_works) = (Phase::Ended, outcome.or(self.outcome), false);
            }
            // A subagent's end may never be told, as when the user breaks the turn off. One that goes on is heard again.
            (Fact::TurnEnd | Fact::Request(_), None) => {
                if !facts.hints.subagents_go_on {
                    self.forget_agents();
                }
                main_works = facts.fact != Fact::TurnEnd;
            }
            (_, None) => main_works |= !(has_steps && is_late(facts, update)),
            (_, Some(id)) if agent.is_turn_over() => self.working_subagents.retain(|known| known != id),
            (_, Some(id)) if self.phase == Phase::Ended || self.working_subagents.contains(id) => {}
            (_, Some(id)) => _ = push_capped(&mut self.working_subagents, id.clone(), limits::AGENTS),
        }
        self.questions.retain(|asked| asked.agent != facts.agent || !asked.is_settled_by(&facts.fact, update, agent));
        if let Fact::Approval { decision: Decision::Requested, id, .. } = facts.fact {
            push_capped(&mut self.questions, Question { agent: facts.agent.clone(), call: id }, limits::AGENTS);
        }
        self.phase = match self.phase {
            Phase::Ended if !main_works => Phase::Ended,
            _ if !self.questions.is_empty() => Phase::Asking,
            _ if main_works || !self.working_subagents.is_empty() => Phase::Working,
            _ => Phase::Idle,
        };
        self.main_is_done = self.is_in_turn() && !main_works;
    }

    fn forget_agents(&mut self) {
        self.working_subagents.clear();
        self.questions.clear();
    }

    pub(super) fn die(&mut self) {
        if self.is_in_turn() {
            self.forget_agents();
            self.phase = Phase::Idle;
        }
    }

    pub(super) fn stall(&mut self) {
        self.phase = Phase::Stalled;
    }
}

/// A host's late word on a finished turn does not open it again. A new call does: a stop hook may resume a turn.
fn is_late(facts: &Facts, update: &Update) -> bool {
    match facts.fact {
        Fact::Call { .. } if update.calls_in_step.is_some() => false,
        Fact::Approval { decision: Decision::Requested, .. } => false,
        _ => facts.hints.hosted && (facts.step.is_some() || facts.hints.supplement),
    }
}
