//! Over a long stretch, most steps fail or show what was already seen.

use super::state::Loops;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Wasted steps among the last `WINDOW`. Hard work wastes a quarter of its steps.
const WINDOW: u32 = 48;
const FROM: u32 = 14;
const FULL: u32 = 26;
/// Failed calls. With fewer in the turn, an empty search is taken for a check that something is absent.
const STRUGGLING: usize = 3;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("little_new", Axis::LoopRisk, read)
        .says(
            "{n} recent steps failed or brought nothing new, the latest from {call}.",
            "Step back: list what you know and what you have ruled out, then choose a new plan.",
        )
        .costs(0.1, 0.6)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let is_struggling = context.earlier.iter().filter(|call| call.failed()).count() >= STRUGGLING;
    let wasted = |call: &Call, outcome: &CallOutcome| {
        let stale = (outcome.seen_before && !call.changed_something()) || (outcome.is_known(90) && !call.facts().edits);
        outcome.failed || if outcome.found_nothing { is_struggling } else { stale && !outcome.passed }
    };
    Hit::ramp(context.recent(WINDOW, wasted), FROM, FULL).filter(|_| !context.improves(outcome))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn it_takes_a_long_stretch() {
        let rounds = |count| {
            working().times(count, |s, n| {
                s.times(6, |s, k| s.fail(&format!("./load m{n}x{k}"), &format!("m{n}x{k} is unknown"))).look(n)
            })
        };
        rounds(8).assert_stopped_by("little_new");
        rounds(2).assert_quiet();
    }
}
