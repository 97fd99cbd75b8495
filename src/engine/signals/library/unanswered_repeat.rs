//! For clients that report no results, and for hosts that report none for a failed edit.

use super::*;

pub fn signal() -> Signal {
    Signal::on_call("unanswered_repeat", Axis::LoopRisk, read)
        .says(
            "{call} was called {n} times with the same input.",
            "Do not call it again: take a different approach, or report what blocks you.",
        )
        .costs(0.8, 1.2)
}

fn read(context: &CallContext) -> Option<Hit> {
    let call = context.call;
    if context.agent.sends_results() && call.facts().kind != Kind::Edit || is_reread(context) {
        return None;
    }
    repeats(
        context,
        context
            .since_change()
            .iter()
            .filter(|earlier| earlier.facts().fingerprint == call.facts().fingerprint && earlier.answer().is_none()),
        2,
        4,
    )
}
