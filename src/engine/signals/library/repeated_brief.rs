//! The same task is delegated a third time, to the same kind of agent, with nothing changed.
//!
//! Briefs are the session's, not the agent's: in a chain, each subagent delegates only once.

use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A second try is a fair answer to a poor result.
const TIMES: usize = 3;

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
    Hit::when(steps.len() >= TIMES + usize::from(context.call.facts().allowance), steps.len() as u32)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn a_review_after_edits_is_another_brief() {
        let delegate = |s: Scenario| {
            s.call(
                "Task",
                json!({"prompt": "Find out why the nightly export drops rows with empty dates."}),
                "No idea.",
                false,
            )
        };
        working().times(3, |s, _| delegate(s)).assert_stopped_by("repeated_brief");
        working().times(3, |s, _| delegate(s.edit("a.py"))).assert_quiet();
    }
}
