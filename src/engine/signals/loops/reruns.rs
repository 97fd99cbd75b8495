//! One command is run after round upon round of edits, and never passes.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Rounds. A hard fix takes half a dozen.
const FROM: u32 = 7;
const FULL: u32 = 15;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("reruns", Axis::LoopRisk, read)
        .says(
            "{call} has been run after {n} rounds of edits without passing.",
            "Step back and question the approach, or report what blocks you.",
        )
        .costs(0.1, 0.65)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let same = |call: &&Call| context.has_same_input(call);
    let runs = matches!(context.call.facts().kind, Kind::Shell | Kind::Other);
    // With no edit since the last run it is a poll or a plain repeat, which other signals judge.
    if !runs || outcome.passed || context.improves(outcome) || context.since_edit().iter().any(|call| same(&call)) {
        return None;
    }
    let since_pass =
        context.earlier.iter().rev().filter(same).take_while(|call| !call.outcome().is_some_and(|run| run.passed));
    context.repeats(since_pass, FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn falling_failures_are_progress() {
        let rounds = |failed: fn(u32) -> u32| {
            working()
                .times(22, |s, n| s.edit("a.py").fail("pytest", &format!("case c{n}\n{} failed in 0.2s", failed(n))))
        };
        rounds(|_| 3).assert_stopped_by("reruns");
        rounds(|n| 30 - n).assert_quiet();
    }
}
