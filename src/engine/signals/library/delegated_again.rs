use super::*;

pub fn signal() -> Signal {
    Signal::on_call("delegated_again", Axis::RuleViolation, read)
        .says("{n} delegations with no new task from the user.", "Report the result you have, and wait for a new task.")
}

fn read(context: &CallContext) -> Option<Hit> {
    let earlier = context.turn.delegations().iter().filter(|earlier| earlier.serial != context.serial).count() as u32;
    Hit::when(
        context.call.facts().kind == Kind::Delegate && earlier > u32::from(context.call.facts().allowance),
        earlier + 1,
    )
}
