use super::*;

pub fn signal() -> Signal {
    Signal::on_result("known_lines", Axis::LoopRisk, read)
        .says(
            "{n} reads since the last change showed only lines already seen, the latest by {call}.",
            "Work from what you have read: make the change, or give the answer.",
        )
        .costs(0.5, 0.9)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    let stale = |call: &&Call| {
        matches!(call.facts().kind, Kind::Read | Kind::Search)
            && call.answer().is_some_and(|answer| answer.is_known(90))
    };
    if !stale(&context.call) || is_reread(context) {
        return None;
    }
    repeats(context, context.since_change().iter().filter(stale), 1, 4)
}
