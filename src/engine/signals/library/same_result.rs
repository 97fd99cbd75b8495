use super::*;

pub fn signal() -> Signal {
    Signal::on_result("same_result", Axis::LoopRisk, read)
        .says(
            "The same result has come back {n} times, the latest from {call}.",
            "More variations will not change it: take a different approach, or report what blocks you.",
        )
        .costs(0.95, 1.5)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    // An edit's acknowledgement is always the same, and so is a success for each item of a batch.
    let acknowledges = context.call.changed_something()
        || context.call.facts().kind == Kind::Plan
        || (context.call.is_novel() && (answer.passed || context.call.facts().acts));
    if answer.failed || answer.size < TELLING_BYTES || acknowledges || is_reread(context) {
        return None;
    }
    repeats(context, context.since_change().iter().filter(|call| same_output(call, answer)), 1, 8)
}
