use super::*;

pub fn signal() -> Signal {
    Signal::on_result("probing", Axis::LoopRisk, read)
        .says(
            "{n} one-off scripts have been run with nothing changed, the latest by {call}.",
            "Write down your best answer now, then check only that.",
        )
        .costs(0.45, 0.9)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    let probes = |call: &&Call| is_script(call, 300) && !call.facts().edits;
    Hit::ramp(count_steps(context.since_edit().iter().filter(probes)) + 1, 14, 24).filter(|_| probes(&context.call))
}
