use super::*;

pub fn signal() -> Signal {
    Signal::on_result("little_new", Axis::LoopRisk, read)
        .says(
            "{n} recent steps failed or brought nothing new, the latest from {call}.",
            "Step back: list what you know and what you have ruled out, then choose a new plan.",
        )
        .costs(0.1, 0.6)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let wasted = |call: &Call, answer: &Answer| {
        let stale = (answer.seen_before && !call.changed_something()) || (answer.is_known(90) && !call.facts().edits);
        answer.failed || answer.found_nothing || (stale && !answer.passed)
    };
    Hit::ramp(recent(context, 48, wasted), 14, 26).filter(|_| !improves(context, answer))
}
