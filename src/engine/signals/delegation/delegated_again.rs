//! `classic`'s trigger: a second delegation with no new task from the user.

use super::state::Delegations;
use crate::engine::config::Kind;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

pub fn signal() -> Signal<Delegations> {
    Signal::on_call("delegated_again", Axis::RuleViolation, read)
        .says("{n} delegations with no new task from the user.", "Report the result you have, and wait for a new task.")
}

fn read(context: &CallContext<Delegations>) -> Option<Hit> {
    let earlier = context.family.since_prompt().filter(|earlier| earlier.serial != context.serial).count() as u32;
    Hit::when(
        context.call.facts().kind == Kind::Delegate && earlier > u32::from(context.call.facts().allowance),
        earlier + 1,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn a_new_request_allows_another() {
        let delegate = |s: Scenario| {
            s.say("Handing it over.").call(
                "Task",
                json!({"prompt": "Find out why the nightly export drops rows with empty dates."}),
                "No idea.",
                false,
            )
        };
        delegate(delegate(working().classic())).assert_stopped_by("delegated_again");
        delegate(delegate(working().classic()).user("Go on.")).assert_quiet();
    }
}
