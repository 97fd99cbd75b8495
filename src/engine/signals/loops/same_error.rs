//! The same error comes back, whatever the input.

use super::repeats::gave_output;
use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const FROM: u32 = 1;
const FULL: u32 = 8;
/// A check may well fail alike while the agent works on its cause.
const FULL_WHILE_EDITING: u32 = 11;
/// A service that says no will say no again.
const FULL_FOR_A_SERVICE: u32 = 6;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("same_error", Axis::LoopRisk, read)
        .says(
            "The same error has come back {n} times, the latest from {call}.",
            "Work out its cause before another try, or report it to the user.",
        )
        // At a higher cost, a third try at a service is stopped, which is still a fair retry.
        .costs(1.1, 1.15)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    // Many different calls fail without a word.
    if !outcome.failed || outcome.size == 0 {
        return None;
    }
    let earlier = context.earlier;
    let unmended =
        || (0..earlier.len()).filter(|at| gave_output(&earlier[*at], outcome) && !is_mended(&earlier[*at..]));
    let edited_since = unmended().next_back().is_some_and(|last| earlier[last..].iter().any(Call::changed_something));
    let full = match context.call.facts().kind {
        Kind::Other => FULL_FOR_A_SERVICE,
        _ if edited_since => FULL_WHILE_EDITING,
        _ => FULL,
    };
    context.repeats(unmended().map(|at| &earlier[at]), FROM, full)
}

/// Whether the first of these calls, which failed, went through later. The same slip in the next file is no loop.
fn is_mended(calls: &[Call]) -> bool {
    let [failed, later @ ..] = calls else { return false };
    let is_same_edit = |call: &Call| {
        failed.facts().kind == Kind::Edit && call.edited() && call.file().is_some() && call.file() == failed.file()
    };
    later.iter().any(|call| {
        call.outcome().is_some_and(|outcome| !outcome.failed)
            && (is_same_edit(call) || call.facts().fingerprint == failed.facts().fingerprint)
    })
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn a_slip_that_is_mended_each_time_is_no_loop() {
        working()
            .times(12, |s, n| {
                let file = format!("src/part{n}.rs");
                s.call(
                    "Write",
                    serde_json::json!({"file_path": file, "content": "x"}),
                    "File has not been read yet.",
                    true,
                )
                .look(n)
                .edit(&file)
            })
            .assert_quiet();
    }

    #[test]
    fn words_of_failure_in_a_green_run_are_no_error() {
        working().times(8, |s, n| s.fail(&format!("./load m{n}"), "no licence")).assert_stopped_by("same_error");
        working()
            .times(8, |s, _| {
                s.edit("a.rs").run("cargo test", "test rejects_invalid ... ok\ntest result: ok. 1 passed; 0 failed")
            })
            .assert_quiet();
    }
}
