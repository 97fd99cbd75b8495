//! The verdicts given to events with an id, so that a retry changes nothing and gets the same answer.

use std::collections::VecDeque;

use super::verdict::{Axes, Verdict};
use crate::engine::facts::Facts;
use crate::engine::limits;
use crate::engine::read::fingerprint::Fingerprint;

#[apply(stored)]
pub struct Retries {
    /// The latest verdicts, and before them those with a text: a reply that was lost may have been the only one to carry it.
    answered: Vec<Answered>,
    /// The other ids, the oldest first. There is room for a whole batch, as a client may send one again.
    older: VecDeque<Fingerprint>,
}

#[apply(stored)]
struct Answered {
    id: Fingerprint,
    health: f64,
    axes: Option<Box<Axes>>,
    /// Only if it says more than those two.
    whole: Option<Box<Verdict>>,
}

impl Answered {
    fn verdict(&self, session: &str, facts: &Facts) -> Verdict {
        let axes = self.axes.as_deref().copied().unwrap_or_default();
        let plain = || Verdict::plain(session, facts.agent.as_deref(), self.health, axes);
        self.whole.as_deref().cloned().unwrap_or_else(plain)
    }

    fn has_text(&self) -> bool {
        self.whole.as_ref().is_some_and(|verdict| verdict.inject.is_some())
    }
}

impl Retries {
    /// An id whose verdict is no longer kept gets the latest one, without its text.
    pub fn verdict_for(&self, session: &str, facts: &Facts) -> Option<Verdict> {
        let id = facts.id?;
        let Some(known) = self.answered.iter().rfind(|answered| answered.id == id) else {
            let latest = self.answered.last().filter(|_| self.is_older(id))?.verdict(session, facts);
            return Some(Verdict { agent: facts.agent.clone(), inject: None, ..latest });
        };
        Some(known.verdict(session, facts))
    }

    fn is_older(&self, id: Fingerprint) -> bool {
        let (front, back) = self.older.as_slices();
        front.contains(&id) || back.contains(&id)
    }

    pub fn remember(&mut self, facts: &Facts, verdict: &Verdict) {
        let Some(id) = facts.id else { return };
        let says_more = verdict.findings.len() + verdict.notes.len() + verdict.custom_axes.len() > 0
            || verdict.inject.is_some()
            || verdict.budget.is_some();
        let axes = (!says_more && verdict.axes != Axes::default()).then(|| Box::new(verdict.axes));
        let whole = says_more.then(|| Box::new(verdict.clone()));
        self.answered.reserve_exact(1);
        self.answered.push(Answered { id, health: verdict.health, axes, whole });
        while let Some(place) = self.next_to_forget() {
            let id = self.answered.remove(place).id;
            self.keep_id(id);
        }
    }

    fn next_to_forget(&self) -> Option<usize> {
        let earlier = &self.answered[..self.answered.len().saturating_sub(limits::RETRIED_VERDICTS)];
        let is_over_cap = earlier.len() > limits::RETRIED_TEXTS;
        earlier.iter().position(|answered| !answered.has_text()).or(is_over_cap.then_some(0))
    }

    fn keep_id(&mut self, id: Fingerprint) {
        if self.older.len() >= limits::BATCH_EVENTS {
            self.older.pop_front();
        }
        if self.older.len() == self.older.capacity() {
            self.older.reserve_exact((self.older.len() / 8).max(8));
        }
        self.older.push_back(id);
    }
}
