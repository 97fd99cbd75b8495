//! The verdicts given to events with an id, so that a retry changes nothing and gets the same answer.

use std::collections::VecDeque;

use super::facts::Facts;
use super::facts::fingerprint::Fingerprint;
use super::limits::{self, push_capped};
use super::verdict::{Axes, Verdict};

#[apply(stored)]
pub struct Retries {
    answered: Vec<Answered>,
    /// The ids before those, the oldest first. There is room for a whole batch, as a client may send one again.
    older: VecDeque<Fingerprint>,
}

/// Kept small for the usual verdict, which says nothing.
#[apply(stored)]
struct Answered {
    id: Fingerprint,
    health: f64,
    axes: Option<Box<Axes>>,
    whole: Option<Box<Verdict>>,
}

impl Retries {
    pub fn verdict_for(&self, session: &str, facts: &Facts) -> Option<Verdict> {
        let id = facts.id?;
        let Some(known) = self.answered.iter().rfind(|answered| answered.id == id) else {
            let health = self.answered.last().filter(|_| self.older.contains(&id))?.health;
            return Some(Verdict::plain(session, facts.agent.as_deref(), health, Axes::default()));
        };
        let axes = known.axes.as_deref().copied().unwrap_or_default();
        let plain = || Verdict::plain(session, facts.agent.as_deref(), known.health, axes);
        Some(known.whole.as_deref().cloned().unwrap_or_else(plain))
    }

    pub fn remember(&mut self, facts: &Facts, verdict: &Verdict) {
        let Some(id) = facts.id else { return };
        let says_more = verdict.findings.len() + verdict.notes.len() + verdict.custom_axes.len() > 0
            || verdict.inject.is_some()
            || verdict.budget.is_some();
        let axes = (!says_more && verdict.axes != Axes::default()).then(|| Box::new(verdict.axes));
        let whole = says_more.then(|| Box::new(verdict.clone()));
        if self.answered.len() >= limits::EVENT_IDS {
            self.forget_a_verdict();
        }
        push_capped(&mut self.answered, Answered { id, health: verdict.health, axes, whole }, limits::EVENT_IDS);
    }

    /// A verdict with a text for the agent stays longer: the reply that was lost may have been the only one to carry it.
    fn forget_a_verdict(&mut self) {
        let is_quiet = |answered: &Answered| answered.whole.as_ref().is_none_or(|verdict| verdict.inject.is_none());
        let place = self.answered[..self.answered.len() / 2].iter().position(is_quiet).unwrap_or(0);
        if self.older.len() >= limits::BATCH_EVENTS {
            self.older.pop_front();
        }
        self.older.push_back(self.answered.remove(place).id);
    }
}
