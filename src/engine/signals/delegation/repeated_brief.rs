//! The same task is delegated a third time, to the same kind of agent, with nothing changed.
//!
//! Briefs are the session's, not the agent's: in a chain, each subagent delegates only once.

use super::state::Delegations;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A second try is a fair answer to a poor result.
const TIMES: usize = 3;

pub fn signal() -> Signal<Delegations> {
    Signal::on_call("repeated_brief", Axis::RuleViolation, read).says(
        "The same task has been delegated {n} times in this turn.",
        "Use the answers you have, or do the work yourself.",
    )
}

fn read(context: &CallContext<Delegations>) -> Option<Hit> {
    let brief = context.taken.brief.as_ref()?;
    let own = context.family.delegations.last()?;
    let same = context
        .family
        .since_prompt()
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

    #[test]
    fn a_spawn_that_started_nothing_is_no_delegation() {
        let brief = |n: u32| json!({"prompt": "Add up the weights in every harvest sheet for October.", "mode": n});
        let denied = json!({"type": "approval", "decision": "denied"});
        working().times(3, |s, n| s.call("Task", brief(n), &format!("No mode {n}."), n < 2)).assert_quiet();
        working().times(3, |s, n| s.say("").announce("Task", brief(n)).event(denied.clone())).assert_quiet();
    }

    #[test]
    fn each_tick_of_a_timer_may_delegate_anew() {
        let tick = json!({"type": "user_message", "synthetic": true, "text": "Check the inbox."});
        let brief = json!({"prompt": "Look through the support inbox and sort whatever is new."});
        let round =
            |s: Scenario, _| s.event(tick.clone()).call("Task", brief.clone(), "Nothing.", false).reply("Done.");
        working().times(8, round).assert_quiet();
    }
}
