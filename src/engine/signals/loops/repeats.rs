//! What counts as a repeat, for all the loop signals.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome, count_steps};
use crate::engine::read::effects::Effect;
use crate::engine::signals::{CallContext, Hit};

/// A key press, or a probe between waits, is expected to give the same answer, so its repeats count for this much.
pub const PATIENT: f32 = 0.1;
/// A look within this many calls of a wait is part of the waiting.
const NEAR_A_WAIT: usize = 3;
/// Pages of one file that may be read again after a compaction.
const PAGES: usize = 8;

impl CallContext<'_, Loops> {
    /// Grades how often something was seen, this call included, given the earlier calls that show it.
    pub fn repeats<'a>(&self, earlier: impl Iterator<Item = &'a Call>, from: u32, full: u32) -> Option<Hit> {
        let (count, call) = (count_steps(earlier), self.call);
        let waited_within = |calls| call.waited() || self.earlier.iter().rev().take(calls).any(Call::waited);
        // An agent that has tried to interrupt a command is no longer waiting for it.
        let gave_up =
            self.since_change().iter().rev().take(NEAR_A_WAIT).any(|call| call.facts().does(Effect::Interrupts));
        let weight = match call.failed() {
            _ if gave_up => 1.0,
            false if waited_within(NEAR_A_WAIT) => 0.0,
            true if waited_within(1) => PATIENT,
            false if call.facts().kind == Kind::Input => PATIENT,
            _ => 1.0,
        };
        let held = count.saturating_sub(call.facts().allowance.into()) as f32 * weight;
        Hit::graded(count + 1, held + 1.0, from, full)
    }

    /// How many of the last steps had such a call, if this one is such; else 0.
    pub fn recent(&self, steps: u32, such: impl Fn(&Call, &CallOutcome) -> bool) -> u32 {
        let counts = |call: &&Call| {
            let patient = call.waited() || call.facts().exempt || matches!(call.facts().kind, Kind::Input | Kind::Plan);
            !patient && call.outcome().is_some_and(|outcome| such(call, &outcome))
        };
        if !counts(&self.call) {
            return 0;
        }
        let window = self.earlier.iter().rev().take_while(|call| call.step() + steps > self.call.step());
        (count_steps(window.filter(counts)) + 1).saturating_sub(self.call.facts().allowance.into())
    }

    /// Whether it has fewer failures than the last run of the same program.
    pub fn improves(&self, outcome: &CallOutcome) -> bool {
        let last_run = self.earlier.iter().rfind(|call| call.facts().command_key == self.call.facts().command_key);
        last_run.and_then(|call| call.outcome()?.failures).zip(outcome.failures).is_some_and(|(then, now)| now < then)
    }

    /// A compaction drops what was read, so the first read of a file after it is no repeat. That is forgiven again
    /// only once something has been changed: reading, compacting and reading again is a loop.
    pub fn rereads_after_compaction(&self) -> bool {
        let Some(latest) = self.agent.last_compaction() else { return false };
        let since = |step| self.earlier.iter().filter(move |other| other.step() >= step);
        let earned =
            self.agent.earlier_compaction().is_none_or(|previous| since(previous).any(Call::changed_something));
        let same_file = |other: &&Call| other.file().is_some() && other.file() == self.call.file();
        matches!(self.call.facts().kind, Kind::Read | Kind::Search)
            && earned
            && !since(latest).any(|other| self.has_same_input(other))
            && since(latest).filter(same_file).count() < PAGES
    }
}

pub fn gave_output(call: &Call, outcome: &CallOutcome) -> bool {
    outcome.fingerprint.is_some() && call.outcome().is_some_and(|earlier| earlier.fingerprint == outcome.fingerprint)
}
