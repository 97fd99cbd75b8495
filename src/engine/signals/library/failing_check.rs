use super::*;

pub fn signal() -> Signal {
    Signal::on_result("failing_check", Axis::LoopRisk, read)
        .says(
            "{call} has failed {n} times running, and the failures are not getting fewer.",
            "Step back and question the approach, or report what blocks you.",
        )
        .costs(0.1, 0.5)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    if !answer.failed || context.call.facts().kind != Kind::Shell || improves(context, answer) {
        return None;
    }
    // Back to the last run that passed, or that had more failures than this one.
    let no_worse = |call: &&Call| {
        call.answer()
            .is_some_and(|run| run.failed && run.failures.zip(answer.failures).is_none_or(|(then, now)| then <= now))
    };
    repeats(context, runs_of(context).take_while(no_worse), 3, 8)
}
