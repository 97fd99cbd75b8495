use super::*;

pub fn signal() -> Signal {
    Signal::on_call("idle_calls", Axis::LoopRisk, read)
        .says(
            "{n} recent calls did nothing and did not wait, the latest {call}.",
            "Wait with one call that blocks, or end your turn.",
        )
        .costs(0.6, 1.2)
}

fn read(context: &CallContext) -> Option<Hit> {
    context.call.facts().idle.then_some(())?;
    repeats(context, context.earlier.iter().rev().take(8).filter(|call| call.facts().idle), 2, 4)
}
