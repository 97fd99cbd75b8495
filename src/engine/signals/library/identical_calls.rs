use super::*;

pub fn signal() -> Signal {
    Signal::on_call("identical_calls", Axis::LoopRisk, read)
        .says("{call} was called {n} times with the same parameters.", "Change your approach.")
}

fn read(context: &CallContext) -> Option<Hit> {
    let count =
        count_steps(context.earlier.iter().filter(|call| call.facts().fingerprint == context.call.facts().fingerprint))
            + 1;
    Hit::when(count >= 3 + u32::from(context.call.facts().allowance), count)
}
