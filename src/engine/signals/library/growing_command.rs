//! Longer each time with no new words. A pipeline built up stage by stage gains words.

use super::*;

pub fn signal() -> Signal {
    Signal::on_call("growing_command", Axis::LoopRisk, read)
        .says(
            "{call} has grown {n} times by repeating its own parts.",
            "It has already run: use its result and move on.",
        )
        .costs(0.8, 1.2)
}

fn read(context: &CallContext) -> Option<Hit> {
    let mut later = (context.call.facts().size, context.call.facts().sketch);
    let grew_from = |call: &&Call| {
        let (size, sketch) = std::mem::replace(&mut later, (call.facts().size, call.facts().sketch));
        call.facts().size < size.saturating_sub(4) && call.facts().sketch.similarity(&sketch) >= 0.9
    };
    let same_tool = context.earlier.iter().rev().filter(|call| call.facts().tool == context.call.facts().tool);
    Hit::ramp(count_steps(same_tool.take_while(grew_from)) + 1, 2, 4)
}
