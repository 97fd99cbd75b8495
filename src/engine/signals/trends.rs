//! Rows of steps, and growing series, for the signals that read spending.

use super::StepContext;
use crate::engine::history::{Call, Step};

impl StepContext<'_> {
    /// How many steps in a row, ending with this one, are `such`. A cache is expected to be cold after a compaction,
    /// a pause for the user or a wait, so those steps end the row.
    pub fn warm_streak(&self, such: impl Fn(&Step) -> bool) -> u32 {
        let after_wait = |step: &Step| self.agent.calls_in(step.number() - 1).iter().any(Call::waited);
        let is_cold = |step: &Step| step.follows_compaction() || step.opens_turn() || after_wait(step);
        let latest_first = [self.step].into_iter().chain(self.before.iter().rev());
        latest_first.take_while(|step| such(step) && !is_cold(step)).count() as u32
    }
}

/// How many times in a row a series, given latest first, grew by more than a factor.
pub fn growth(mut latest_first: impl Iterator<Item = f32>, factor: f32) -> u32 {
    let Some(mut later) = latest_first.next() else { return 0 };
    latest_first.take_while(|earlier| std::mem::replace(&mut later, *earlier) > factor * earlier).count() as u32
}
