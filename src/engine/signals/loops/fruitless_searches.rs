//! Search after search finds nothing.
//!
//! Proving things absent looks the same, so this can never stop an agent alone.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Empty searches among the last `WINDOW` steps.
const WINDOW: u32 = 16;
const FROM: u32 = 2;
const FULL: u32 = 6;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("fruitless_searches", Axis::LoopRisk, read)
        .says(
            "{n} recent searches found nothing of use, the latest by {call}.",
            "It is probably not there: work without it, or ask the user.",
        )
        .costs(0.2, 0.33)
}

fn read(context: &CallContext<Loops>, _: &CallOutcome) -> Option<Hit> {
    let fruitless = |call: &Call, outcome: &CallOutcome| {
        call.facts().kind == Kind::Search && (outcome.found_nothing || outcome.error)
    };
    Hit::ramp(context.recent(WINDOW, fruitless), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn it_needs_other_evidence() {
        let search = |s: Scenario, n| s.run(&format!("grep -rn flag{n} src"), "");
        working().times(40, search).assert_quiet();
        working().times(8, search).times(6, |s, _| search(s, 99)).assert_stopped_by("fruitless_searches");
    }
}
