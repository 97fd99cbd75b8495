use super::*;

pub fn signal() -> Signal {
    Signal::on_result("same_error", Axis::LoopRisk, read)
        .says(
            "The same error has come back {n} times, the latest from {call}.",
            "Work out its cause before another try, or report it to the user.",
        )
        .costs(1.1, 1.6)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    // Many different calls fail without a word.
    if !answer.failed || answer.size == 0 {
        return None;
    }
    // A command or an edit may well fail alike while the agent works on it. A service that says no will say no again.
    let full = if context.call.facts().kind == Kind::Other { 6 } else { 8 };
    repeats(context, context.earlier.iter().filter(|call| same_output(call, answer)), 1, full)
}
