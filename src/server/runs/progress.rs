//! Whether a run's sessions keep ending on the same failure.

use crate::engine::read::fingerprint::hash;
use crate::engine::session::streak::{Setback, Streak};

/// The next session is told after so many, so that it has its chance before the run counts as stuck.
const TO_TELL: u32 = 2;

#[derive(Default)]
pub struct Progress {
    streak: Streak,
    latest: Option<(String, Option<Setback>)>,
}

impl Progress {
    /// A session ends its turn and then itself, and may be heard of again later. Only its first ending has a place in
    /// the order, which `is_first` says.
    pub fn note_ending(&mut self, session: &str, setback: Option<&Setback>, is_first: bool) {
        if is_first || self.latest.as_ref().is_some_and(|(latest, _)| latest == session) {
            self.streak.note(hash(session.as_bytes()), setback.map(|setback| setback.tag));
            self.latest = Some((session.into(), setback.cloned()));
        }
    }

    /// For a session that joins. An error of the provider is nothing that an agent could mend.
    pub fn note_for_agent(&self) -> Option<String> {
        let is_agents = self.setback().is_some_and(|setback| !setback.is_providers());
        let what = self.describe().filter(|_| is_agents && self.streak.length() >= TO_TELL)?;
        Some(format!(
            "In this run, {what}. Do not guess at another change: find the cause first, and if you cannot, say what \
             blocks you."
        ))
    }

    /// What keeps failing, once that is for the operator to hear.
    pub fn stuck_on(&self) -> Option<String> {
        self.describe().filter(|_| self.streak.is_long())
    }

    pub fn take_alert(&mut self) -> Option<String> {
        self.stuck_on().filter(|_| self.streak.take_alert())
    }

    fn setback(&self) -> Option<&Setback> {
        self.latest.as_ref()?.1.as_ref()
    }

    fn describe(&self) -> Option<String> {
        Some(format!("the last {} sessions ended on {}", self.streak.length(), self.setback()?.what))
    }
}
