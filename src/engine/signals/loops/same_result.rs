//! Calls get the same result, whatever their input, with no new work in between.

use super::repeats::gave_output;
use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::CallOutcome;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A shorter result ("ok", "0", "No matches found") is the honest answer to many different calls.
const TELLING_BYTES: u32 = 60;
const FROM: u32 = 1;
const FULL: u32 = 8;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("same_result", Axis::LoopRisk, read)
        .says(
            "The same result has come back {n} times, the latest from {call}.",
            "More variations will not change it: take a different approach, or report what blocks you.",
        )
        .costs(0.95, 1.5)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let call = context.call;
    // An edit's acknowledgement is always the same, and so is a success for each item of a batch.
    let acknowledges = call.changed_something()
        || call.facts().kind == Kind::Edit
        || call.facts().kind == Kind::Plan
        || (call.is_novel() && (outcome.passed || call.facts().has_side_effects));
    if outcome.failed || outcome.size < TELLING_BYTES || acknowledges || context.rereads_after_compaction() {
        return None;
    }
    context.repeats(context.since_change().iter().filter(|call| gave_output(call, outcome)), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn a_short_answer_may_recur() {
        let queries = |output: &str| working().times(9, |s, n| s.run(&format!("./query q{n}"), output));
        queries(&page(1)).assert_stopped_by("same_result");
        queries("0 rows").assert_quiet();
    }
}
