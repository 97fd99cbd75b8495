//! Responses cost many times what this agent's usually do.
//!
//! In real sessions the cause is a large read that was asked for, or the provider's cache, so `calibrated` only notes
//! it.

use super::state::SpendWatch;
use crate::engine::history::Step;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Below this, a step is cheap whatever the baseline.
const COSTLY_TOKENS: f32 = 12_000.0;
const TIMES_USUAL: f32 = 5.0;
/// Such responses in a row.
const FROM: u32 = 2;
const FULL: u32 = 5;

pub fn signal() -> Signal<SpendWatch> {
    Signal::on_step("spend_spike", Axis::TokenBurn, read)
        .says(
            "{n} responses in a row each cost over five times this session's usual tokens.",
            "Read less at a time, and summarise what you already have.",
        )
        .costs(0.5, 0.9)
}

fn read(context: &StepContext<SpendWatch>) -> Option<Hit> {
    let spikes = |step: &Step| {
        step.spend().is_some_and(|spend| {
            spend.baseline.is_some_and(|usual| spend.tokens > COSTLY_TOKENS.max(TIMES_USUAL * usual))
        })
    };
    Hit::ramp(context.warm_streak(spikes), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn it_is_only_noted() {
        working()
            .times(12, |s, n| s.spend(if n < 5 { 10_500 } else { 50_000 }, 10_000, 50).look(n))
            .assert_noted("spend_spike");
    }
}
