use super::*;

pub fn signal() -> Signal {
    Signal::on_result("same_call", Axis::LoopRisk, read)
        .says(
            "{call} was called {n} times with the same input and the same result.",
            "Do not call it again: use the result you have, or take a different approach.",
        )
        .costs(1.1, 1.6)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let same = |call: &&Call| {
        call.facts().fingerprint == context.call.facts().fingerprint
            && call.answer().is_some_and(|earlier| earlier.fingerprint == answer.fingerprint)
    };
    repeats(context, context.since_change().iter().filter(same), 1, 7).filter(|_| !is_reread(context))
}
