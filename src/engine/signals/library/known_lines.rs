use super::*;

pub fn signal() -> Signal {
    Signal::on_result("known_lines", Axis::LoopRisk, read)
        .says(
            "{n} reads since the last change showed only lines already seen, the latest by {call}.",
            "Work from what you have read: make the change, or give the answer.",
        )
        .costs(0.5, 0.9)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let stale = |call: &&Call| {
        matches!(call.facts().kind, Kind::Read | Kind::Search)
            && call.answer().is_some_and(|answer| answer.is_known(90))
    };
    if !stale(&context.call) || is_reread(context) {
        return None;
    }
    let earlier = || context.since_change().iter().filter(stale);
    let worn = repeats(context, earlier().filter(|call| call.answer().is_some_and(|answer| answer.is_worn())), 1, 3)
        .filter(|_| answer.is_worn());
    let any = repeats(context, earlier(), 5, 7);
    [worn, any].into_iter().flatten().max_by(|a, b| a.strength.total_cmp(&b.strength))
}
