//! Counts rounds of editing and running, so that many edits in one go are one round.

use super::*;

pub fn signal() -> Signal {
    Signal::on_call("rework", Axis::LoopRisk, read)
        .says(
            "One file has been reworked in {n} rounds without success, the latest by {call}.",
            "Step back: say what you have ruled out, and what the cause must then be.",
        )
        .costs(0.1, 0.45)
}

fn read(context: &CallContext) -> Option<Hit> {
    context.call.file().filter(|_| context.call.facts().edits)?;
    let (mut rounds, mut edited) = (1, false);
    for call in context.earlier {
        edited |= call.edited() && call.file() == context.call.file();
        let unhappy = call.answer().is_some_and(|answer| {
            answer.failed || (call.facts().kind == Kind::Shell && !answer.passed && answer.size >= 60)
        });
        // A check that passes closes the matter, and what follows is new work.
        if call.facts().kind == Kind::Shell && call.answer().is_some_and(|answer| answer.passed) {
            (rounds, edited) = (rounds.min(4), false);
        } else if edited && unhappy {
            (rounds, edited) = (rounds + 1, false);
        }
    }
    Hit::ramp(rounds, 5, 14)
}
