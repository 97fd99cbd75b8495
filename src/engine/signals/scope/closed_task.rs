//! The agent goes back to the files of a task that the user has closed.
//!
//! A new task often needs the old one's files. So this is a note, unless a compaction may have cost the agent the
//! request.

use super::state::Scope;
use crate::engine::history::{Call, count_steps};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// Edits in a row: one may be a finishing touch.
const FROM: u32 = 1;
const FULL: u32 = 3;

pub fn signal() -> Signal<Scope> {
    Signal::on_call("closed_task", Axis::ContextSwitch, read)
        .says(
            "The last {n} edits went to files of a task that is closed, the latest by {call}.",
            "Reread the user's latest request and return to it.",
        )
        .costs(0.6, 0.9)
}

fn read(context: &CallContext<Scope>) -> Option<Hit> {
    let (turn, scope, written) = (context.turn, context.family, &context.targets.written);
    let names_other_files = !turn.request().named.is_empty();
    if written.is_empty() || !names_other_files || !written.iter().all(|file| scope.is_closed(file)) {
        return None;
    }
    let closed =
        |call: &&Call| scope.edited.iter().any(|file| Some(file.tag()) == call.file() && scope.is_closed(file));
    let in_a_row = context.earlier.iter().rev().filter(|call| call.facts().edits).take_while(closed);
    Hit::ramp(count_steps(in_a_row) + 1, FROM, FULL).map(|hit| hit.noted_unless(turn.was_compacted()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn going_back_is_certain_only_after_a_compaction() {
        let after = |request| working().edit("src/export.py").reply("Fixed.").user(request).edit("report/pdf.py");
        let back = |s: Scenario| s.times(6, |s, _| s.edit("src/export.py"));
        let compacted = |s: Scenario| s.event(json!({"type": "compaction"}));
        back(compacted(after("That is done. New task: number the pages in report/pdf.py.")))
            .assert_stopped_by("closed_task");
        back(after("That is done. New task: number the pages in report/pdf.py.")).assert_noted("closed_task");
        back(compacted(after("When a page is done, number it in report/pdf.py."))).assert_quiet();
    }
}
