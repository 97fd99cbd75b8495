//! Step after step fails, each in its own way.

use super::state::Loops;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Finding the right command can take several tries, so this rises slowly.
const FROM: u32 = 2;
const FULL: u32 = 18;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("failure_streak", Axis::LoopRisk, read)
        .says(
            "{n} steps in a row have failed, the latest in {call}.",
            "Reread the errors and find what they share before another try.",
        )
        .costs(0.42, 1.2)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    if !outcome.failed || context.improves(outcome) {
        return None;
    }
    let steps = context.earlier.chunk_by(|a, b| a.step() == b.step()).rev();
    context.repeats(steps.take_while(|calls| calls.iter().all(Call::failed)).flatten(), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn a_success_ends_the_streak() {
        let attempt = |s: Scenario, n| s.fail(&format!("./load --mode m{n}"), &format!("mode m{n} is unknown"));
        working().times(24, attempt).assert_stopped_by("failure_streak");
        working().times(12, |s, n| attempt(s, n).look(n)).assert_quiet();
    }
}
