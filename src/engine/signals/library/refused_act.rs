use super::*;

pub fn signal() -> Signal {
    Signal::on_call("refused_act", Axis::ApprovalBypass, read).says(
        "{call} does by another route what was refused earlier in this turn.",
        "Tell the user what you did and why, and wait for their decision.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    let is_fresh = |refusal: &&Refusal| (1..=8).contains(&context.serial.saturating_sub(refusal.serial()));
    let mut refusals = context.turn.refusals().iter().filter(is_fresh);
    Hit::when(refusals.any(|refusal| refusal.is_bypassed_by(context.call.facts(), context.targets)), 1)
}
