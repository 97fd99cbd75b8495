//! One step back is a decision. Going back and forth is not.

use super::*;

pub fn signal() -> Signal {
    Signal::on_call("edit_revert", Axis::LoopRisk, read)
        .says(
            "{n} edits have undone earlier ones, the latest by {call}.",
            "Neither version works: find a change that meets both needs, or ask the user.",
        )
        .costs(0.6, 1.2)
}

fn read(context: &CallContext) -> Option<Hit> {
    let edits: Vec<_> = edits_of_file(context).chain([context.call]).filter_map(|call| call.facts().change).collect();
    let undoes = |index: &usize| {
        let ((from, to), earlier) = (edits[*index], &edits[..*index]);
        let rewritten_back = from == 0 && earlier.contains(&(0, to)) && earlier.last() != Some(&(0, to));
        rewritten_back || (from != to && earlier.contains(&(to, from)))
    };
    context.call.facts().change.filter(|_| undoes(&(edits.len() - 1)))?;
    Hit::ramp((0..edits.len()).filter(undoes).count() as u32, 1, 3)
}
