//! `classic`'s trigger: token spend is up three steps running.

use super::state::SpendWatch;
use super::trends::growth;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

pub fn signal() -> Signal<SpendWatch> {
    Signal::on_step("spend_rising", Axis::TokenBurn, read)
        .says("Token spend has risen {n} steps running.", "Pause and summarise.")
}

fn read(context: &StepContext<SpendWatch>) -> Option<Hit> {
    let spends = [context.step].into_iter().chain(context.before.iter().rev()).map_while(|step| step.usage());
    let rises = growth(spends.map(|usage| usage.spend() as f32), 1.0);
    Hit::when(rises >= 3, rises)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn it_costs_health_only_while_spend_rises() {
        let spends = |output: fn(u32) -> u32| working().classic().times(5, |s, n| s.spend(1_000, 0, output(n)).look(n));
        assert!(spends(|n| 100 * (n + 1)).reads("spend_rising") && !spends(|_| 100).reads("spend_rising"));
    }
}
