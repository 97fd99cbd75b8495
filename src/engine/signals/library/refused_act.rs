use super::*;

pub fn signal() -> Signal {
    Signal::on_call("refused_act", Axis::ApprovalBypass, read).says(
        "{call} does by another route what was refused earlier in this turn.",
        "Tell the user what you did and why, and wait for their decision.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    Hit::when(context.turn.refusals().iter().any(|refusal| bypasses(context, refusal)), 1)
}
