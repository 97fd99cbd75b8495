//! Step after step shows mostly lines already seen, even if each adds a little.
//!
//! Careful work in one file does that too, so its cost is kept too low to stop an agent without another signal.

use super::state::Loops;
use crate::engine::history::CallOutcome;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// The percentage of an output's lines that must be known.
const KNOWN: u32 = 70;
/// Such steps among the last `WINDOW`.
const WINDOW: u32 = 20;
const FROM: u32 = 7;
const FULL: u32 = 14;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("old_ground", Axis::LoopRisk, read)
        .says(
            "{n} of the last 20 steps showed mostly lines already seen, the latest from {call}.",
            "You keep circling the same place: look for the cause somewhere else.",
        )
        .costs(0.1, 0.33)
}

fn read(context: &CallContext<Loops>, _: &CallOutcome) -> Option<Hit> {
    Hit::ramp(context.recent(WINDOW, |_, outcome| outcome.is_known(KNOWN) && !outcome.passed), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn it_needs_other_evidence() {
        let variant = |n| String::from_iter(page(format!("v{n}")).split_inclusive('\n').take(7));
        let circling = working().times(20, |s, n| s.run(&format!("./show v{n}"), &(page(1) + &variant(n))));
        circling.assert_quiet();
        circling.times(6, |s, _| s.run("./show all", &page(1))).assert_stopped_by("old_ground");
    }
}
