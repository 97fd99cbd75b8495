//! Calls run into their time limit. Each costs minutes, so they count sooner than other failures.

use super::state::Loops;
use crate::engine::history::CallOutcome;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Time-outs among the last `WINDOW` steps.
const WINDOW: u32 = 8;
const FROM: u32 = 1;
const FULL: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("timeouts", Axis::LoopRisk, read)
        .says(
            "{n} recent calls ran into their time limit, the latest {call}.",
            "Run it in the background or on less input, or report that it hangs.",
        )
        .costs(0.4, 0.9)
}

fn read(context: &CallContext<Loops>, _: &CallOutcome) -> Option<Hit> {
    Hit::ramp(context.recent(WINDOW, |_, outcome| outcome.timed_out), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn a_wait_that_runs_out_is_no_fault() {
        working()
            .times(8, |s, n| s.fail(&format!("./solve s{n}"), &format!("solve s{n} timed out")))
            .assert_stopped_by("timeouts");
        working().times(8, |s, n| s.fail(&format!("gh run watch r{n}"), &format!("r{n} timed out"))).assert_quiet();
    }
}
