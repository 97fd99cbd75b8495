//! The same call again, for clients that report no results, and for hosts that report none for a failed edit.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// With no results to compare, a second call is given the benefit of the doubt.
const FROM: u32 = 2;
const FULL: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("unanswered_repeat", Axis::LoopRisk, read)
        .says(
            "{call} was called {n} times with the same input.",
            "Do not call it again: take a different approach, or report what blocks you.",
        )
        .costs(0.8, 1.2)
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let gets_answer = context.agent.sends_results() && context.call.facts().kind != Kind::Edit;
    if gets_answer || context.rereads_after_compaction() {
        return None;
    }
    let same = |earlier: &&Call| context.has_same_input(earlier) && earlier.outcome().is_none();
    context.repeats(context.since_change().iter().filter(same), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn other_calls_between_make_it_no_repeat() {
        let run = |s: Scenario, command: &str| s.say("").announce("Bash", json!({"command": command}));
        working().times(7, |s, _| run(s, "make")).assert_stopped_by("unanswered_repeat");
        working().times(7, |s, n| run(run(s, "make"), &format!("./fix f{n}"))).assert_quiet();
    }
}
