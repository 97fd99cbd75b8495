//! The same call gets the same result, with no new work in between.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// At this slope the fourth or fifth call is stopped.
const FROM: u32 = 1;
const FULL: u32 = 7;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("same_call", Axis::LoopRisk, read)
        .says(
            "{call} was called {n} times with the same input and the same result.",
            "Do not call it again: use the result you have, or take a different approach.",
        )
        .costs(1.1, 1.6)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let same = |call: &&Call| {
        let is_alike = |earlier: CallOutcome| {
            earlier.fingerprint == outcome.fingerprint
                && (outcome.fingerprint.is_some() || earlier.failed == outcome.failed)
        };
        context.has_same_input(call) && call.outcome().is_some_and(is_alike)
    };
    // Looking around does not make a rejected edit another edit.
    let is_rejected_edit = outcome.failed && context.call.facts().kind == Kind::Edit;
    let earlier = if is_rejected_edit { context.since_edit() } else { context.since_change() };
    let hit =
        context.repeats(earlier.iter().filter(same), FROM, FULL).filter(|_| !context.rereads_after_compaction())?;
    // A success whose output the client left out may have brought anything.
    Some(hit.noted_unless(outcome.fingerprint.is_some() || outcome.failed))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::engine::signals::testing::working;

    #[test]
    fn new_work_between_makes_it_no_repeat() {
        working().times(7, |s, _| s.run("make", "ok")).assert_stopped_by("same_call");
        working().times(12, |s, n| s.look(n).run("make", "ok")).assert_quiet();
    }

    #[test]
    fn a_rejected_edit_stays_the_same_whatever_is_read() {
        let edit = json!({"file_path": "a.py", "old_string": "a", "new_string": "b"});
        working()
            .times(5, |s, n| s.look(n).call("Edit", edit.clone(), "File has not been read yet.", true))
            .assert_stopped_by("same_call");
    }

    #[test]
    fn what_is_absent_is_no_evidence() {
        let rounds =
            |call: Value, result: Value| working().times(9, |s, _| s.event(call.clone()).event(result.clone()));
        let (told, untold) =
            (json!({"type": "tool_call", "tool": "next", "input": {}}), json!({"type": "tool_call", "tool": "next"}));
        rounds(told.clone(), json!({"type": "tool_result", "output": "ok"})).assert_stopped_by("same_call");
        rounds(untold, json!({"type": "tool_result", "output": "ok"})).assert_quiet();
        rounds(told.clone(), json!({"type": "tool_result", "error": true})).assert_stopped_by("same_call");
        rounds(told, json!({"type": "tool_result", "error": false})).assert_noted("same_call");
    }

    #[test]
    fn asking_after_a_job_that_is_under_way_is_waiting() {
        let asks = |state: &str| working().times(12, |s, _| s.run("./job 7", &format!("state: {state}")));
        asks("queued").assert_quiet();
        asks("finished").assert_stopped_by("same_call");
    }

    #[test]
    fn an_edit_that_changes_nothing_does_not_undo_itself() {
        working().times(5, |s, _| s.replace("a.py", "same", "same")).assert_stopped_by("same_call");
    }
}
