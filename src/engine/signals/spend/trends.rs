//! Rows of steps, and growing series, for the signals that read spending.

use super::state::SpendWatch;
use crate::engine::history::Step;
use crate::engine::signals::StepContext;

impl StepContext<'_, SpendWatch> {
    /// How many steps in a row, ending with this one, are `such`. A step that may find the cache cold ends the row.
    pub fn warm_streak(&self, such: impl Fn(&Step) -> bool) -> u32 {
        let latest_first = [self.step].into_iter().chain(self.before.iter().rev());
        latest_first.take_while(|step| such(step) && !self.agent.may_find_cache_cold(step)).count() as u32
    }
}

/// How many times in a row a series, given latest first, grew by more than a factor.
pub fn growth(mut latest_first: impl Iterator<Item = f32>, factor: f32) -> u32 {
    let Some(mut later) = latest_first.next() else { return 0 };
    latest_first.take_while(|earlier| std::mem::replace(&mut later, *earlier) > factor * earlier).count() as u32
}
