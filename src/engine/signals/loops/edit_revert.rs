//! Edits that undo earlier ones. One step back is a decision; going back and forth is not.

use super::state::Loops;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const FROM: u32 = 1;
const FULL: u32 = 3;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("edit_revert", Axis::LoopRisk, read)
        .says(
            "{n} edits have undone earlier ones, the latest by {call}.",
            "Neither version works: find a change that meets both needs, or ask the user.",
        )
        .costs(0.6, 1.2)
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let file = context.call.file().filter(|_| context.call.facts().change.is_some())?;
    let of_file = context.earlier.iter().filter(|call| call.file() == Some(file) && call.edited());
    let edits: Vec<_> = of_file
        .chain([context.call])
        .filter_map(|call| call.facts().change)
        .map(|(old, new)| (old, new.get()))
        .collect();
    let undoes = |index: &usize| {
        let ((from, to), earlier) = (edits[*index], &edits[..*index]);
        let rewritten_back = from == 0 && earlier.contains(&(0, to)) && earlier.last() != Some(&(0, to));
        rewritten_back || (from != to && earlier.contains(&(to, from)))
    };
    // Taking several different edits back is one decision, so only those of this very text count.
    let (from, to) = *edits.last().filter(|_| undoes(&(edits.len() - 1)))?;
    let is_same_text = |index: &usize| from == 0 || [(from, to), (to, from)].contains(&edits[*index]);
    let times = (0..edits.len()).filter(is_same_text).filter(undoes).count() as u32;
    // So is making them all again.
    let is_one_of_several = (0..edits.len()).any(|index| !is_same_text(&index) && undoes(&index));
    Hit::ramp(times, FROM + u32::from(is_one_of_several), FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn one_step_back_is_fine() {
        let there_and_back = |s: Scenario, _| s.replace("a.py", "<", "<=").replace("a.py", "<=", "<");
        working().times(5, there_and_back).assert_stopped_by("edit_revert");
        working().times(1, there_and_back).assert_quiet();
    }

    #[test]
    fn edits_that_are_taken_back_together_may_be_made_again() {
        let all = |s: Scenario, old: &str, new: &str| {
            s.times(6, |s, n| s.replace("a.py", &format!("{old} {n}"), &format!("{new} {n}")))
        };
        let done = || all(working(), "old", "new");
        all(all(done(), "new", "old"), "old", "new").assert_quiet();
        for revert in ["git checkout -- a.py", "git stash", "git restore .", "cp a.py.bak a.py"] {
            all(done().run(revert, ""), "old", "new").assert_quiet();
        }
    }
}
