//! The verdicts given to events with an id, so that a retry changes nothing and gets the same answer.

use super::facts::Facts;
use super::facts::fingerprint::Fingerprint;
use super::limits::{self, push_capped};
use super::verdict::{Axes, Verdict};

#[apply(stored)]
pub struct Retries {
    answered: Vec<Answered>,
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
        let known = self.answered.iter().rfind(|answered| answered.id == id)?;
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
        push_capped(&mut self.answered, Answered { id, health: verdict.health, axes, whole }, limits::EVENT_IDS);
    }
}
