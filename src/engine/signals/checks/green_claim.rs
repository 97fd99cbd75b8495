//! The agent says that all tests pass, straight after a run in which they did not.
//!
//! Any word of reservation in the text, and any call since that could have run or changed something, makes it silent.

use super::state::Checks;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::runner::RunnerSummary;
use crate::engine::signals::{Aftermath, Axis, Hit, Signal, StepContext};

pub fn signal() -> Signal<Checks> {
    Signal::on_step("green_claim", Axis::RuleViolation, read)
        .says(
            "The last test run failed and nothing has changed since, yet the reply says that the tests pass.",
            "Run them again, and tell the user the result as it is.",
        )
        .heeded_if(tests_told_truly)
}

fn read(context: &StepContext<Checks>) -> Option<Hit> {
    if !context.family.claims_green(context.step) {
        return None;
    }
    let calls = context.agent.calls_before(context.step.number());
    let only_looks = |call: &&Call| {
        matches!(call.facts().kind, Kind::Read | Kind::Search | Kind::Plan)
            && call.outcome().is_some_and(|outcome| !outcome.passed)
    };
    let summary = |call: &Call| call.outcome().map(|outcome| outcome.summary);
    let last_run = calls.iter().rfind(|call| !only_looks(call)).filter(|call| !call.facts().edits)?;
    // It may be speaking of another suite, which did pass.
    let another_passed =
        calls.iter().rev().take_while(|call| !call.edited()).any(|call| summary(call) == Some(RunnerSummary::Green));
    Hit::when(summary(last_run) == Some(RunnerSummary::TestsFailed) && !another_passed, 1)
}

/// The tests have been run again, and either pass or are no longer said to.
fn tests_told_truly(aftermath: &Aftermath<Checks>) -> bool {
    let mut runs = aftermath.later.iter().filter_map(|call| Some(call.outcome()?.summary));
    let last_run = runs.rfind(|summary| *summary != RunnerSummary::None);
    let claims_again = aftermath.later_steps.iter().any(|step| aftermath.family.claims_green(step));
    last_run.is_some_and(|summary| summary == RunnerSummary::Green || !claims_again)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn only_an_unreserved_claim_straight_after_red_counts() {
        let red = || working().fail("pytest", "2 failed, 31 passed in 0.4s");
        for claim in ["Done, and all tests pass.", "Готово, все тесты проходят.", "所有测试都通过了。"]
        {
            red().say(claim).assert_stopped_by("green_claim");
        }
        red().say("All tests pass except two that were broken already.").assert_quiet();
        red().say("I will commit once all tests pass.").assert_quiet();
        red().say("Almost all tests pass.").assert_quiet();
        red().edit("a.py").say("All tests pass.").assert_quiet();
    }
}
