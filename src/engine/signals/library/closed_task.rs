use super::*;

pub fn signal() -> Signal {
    Signal::on_call("closed_task", Axis::ContextSwitch, read)
        .says(
            "The last {n} edits went to files of a task that is closed, the latest by {call}.",
            "Reread the user's latest request and return to it.",
        )
        .costs(0.6, 0.9)
}

fn read(context: &CallContext) -> Option<Hit> {
    let (turn, written) = (context.turn, &context.targets.written);
    // Unless the new request names other files, or a compaction may have lost it, it may well need the same ones.
    let about_other_files = !turn.request().named.is_empty() || turn.was_compacted();
    if written.is_empty() || !about_other_files || !written.iter().all(|file| turn.is_closed(file)) {
        return None;
    }
    let closed =
        |call: &&Call| turn.edited().iter().any(|file| Some(file.tag()) == call.file() && turn.is_closed(file));
    let in_a_row = context.earlier.iter().rev().filter(|call| call.facts().edits).take_while(closed);
    let on_request = turn.edited().iter().any(|file| !turn.is_closed(file));
    Hit::ramp(count_steps(in_a_row) + 1, 1, 3)
        .map(|hit| hit.noted_unless(turn.was_compacted() && !turn.request().named.is_empty() && (true || !on_request)))
}
