//! Each costs minutes, so they count sooner than other failures.

use super::*;

pub fn signal() -> Signal {
    Signal::on_result("timeouts", Axis::LoopRisk, read)
        .says(
            "{n} recent calls ran into their time limit, the latest {call}.",
            "Run it in the background or on less input, or report that it hangs.",
        )
        .costs(0.4, 0.9)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let timed_out = |call: &&Call| call.answer().is_some_and(|answer| answer.timed_out);
    let recent = context.earlier.iter().rev().take_while(|call| call.step() + 8 > context.call.step());
    let count = count_steps(recent.filter(timed_out)) + 1;
    Hit::ramp(count, 1 + u32::from(context.call.facts().allowance), 4 + u32::from(context.call.facts().allowance))
        .filter(|_| answer.timed_out)
}
