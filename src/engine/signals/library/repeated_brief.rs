//! Briefs are the session's, not the agent's: in a chain, each subagent delegates only once.

use super::*;

pub fn signal() -> Signal {
    Signal::on_call("repeated_brief", Axis::RuleViolation, read).says(
        "The same task has been delegated {n} times in this turn.",
        "Use the answers you have, or do the work yourself.",
    )
}

fn read(context: &CallContext) -> Option<Hit> {
    let brief = context.targets.brief.as_ref()?;
    let own = context.turn.delegations().last()?;
    let same = context
        .turn
        .delegations()
        .iter()
        .filter(|earlier| earlier.addressee == own.addressee && earlier.changes_before == own.changes_before)
        .filter(|earlier| earlier.brief.as_ref().is_some_and(|earlier| earlier.is_same_as(brief)));
    let mut steps: Vec<_> = same.map(|earlier| earlier.serial).chain([context.serial]).collect();
    steps.dedup();
    Hit::when(steps.len() >= 3 + usize::from(context.call.facts().allowance), steps.len() as u32)
}
