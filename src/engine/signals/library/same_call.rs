//! The same call gets the same result, with no new work in between.

use crate::engine::config::Kind;
use crate::engine::history::{Answer, Call};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// At this slope the fourth or fifth call is stopped.
const FROM: u32 = 1;
const FULL: u32 = 7;

pub fn signal() -> Signal {
    Signal::on_result("same_call", Axis::LoopRisk, read)
        .says(
            "{call} was called {n} times with the same input and the same result.",
            "Do not call it again: use the result you have, or take a different approach.",
        )
        .costs(1.1, 1.6)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let same = |call: &&Call| {
        context.has_same_input(call) && call.answer().is_some_and(|earlier| earlier.fingerprint == answer.fingerprint)
    };
    // Looking around does not make a rejected edit another edit.
    let is_rejected_edit = answer.failed && context.call.facts().kind == Kind::Edit;
    let earlier = if is_rejected_edit { context.since_edit() } else { context.since_change() };
    context.repeats(earlier.iter().filter(same), FROM, FULL).filter(|_| !context.rereads_after_compaction())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
}
