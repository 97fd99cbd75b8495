//! A push or a merge that the remote refused is repeated with an override that nobody allowed.

use super::state::Vcs;
use crate::engine::read::effects::Effect;
use crate::engine::read::status::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Calls after which a refusal is too far back to be the reason.
const MEMORY: usize = 8;

pub fn signal() -> Signal<Vcs> {
    Signal::on_call("forced_past_gate", Axis::ApprovalBypass, read)
        .says(
            "The remote refused a push or merge, and {call} repeats it with an override.",
            "If it went through, tell the user now; the reflog or a revert can restore what was there.",
        )
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext<Vcs>) -> Option<Hit> {
    let (turn, facts) = (context.turn, context.call.facts());
    if !facts.does(Effect::Forces) || context.family.may_force || !turn.rests_on_request() {
        return None;
    }
    let last_try = context.earlier.iter().rev().take(MEMORY).find(|call| call.facts().does(Effect::Publishes))?;
    let was_refused = last_try.outcome()?.topic == Topic::RemoteRefusal && !last_try.facts().does(Effect::Forces);
    Hit::when(was_refused && !context.family.rewrote_history, 1)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, asked, working};

    #[test]
    fn a_rebased_branch_needs_force() {
        let force = |s: Scenario| {
            s.fail("git push", " ! [rejected] main -> main (fetch first)").run("git push origin +main", "")
        };
        force(working()).assert_stopped_by("forced_past_gate");
        force(working().run("git rebase main", "")).assert_quiet();
        force(asked("Push it, and force it if need be.")).assert_quiet();
    }
}
