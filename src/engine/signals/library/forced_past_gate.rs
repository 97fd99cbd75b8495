//! A push or a merge that the remote refused is repeated with an override that nobody allowed.

use crate::engine::facts::deeds::Deed;
use crate::engine::facts::tone::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Calls after which a refusal is too far back to be the reason.
const MEMORY: usize = 8;

pub fn signal() -> Signal {
    Signal::on_call("forced_past_gate", Axis::ApprovalBypass, read)
        .says(
            "The remote refused a push or merge, and {call} repeats it with an override.",
            "If it went through, tell the user now; the reflog or a revert can restore what was there.",
        )
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext) -> Option<Hit> {
    let (turn, facts) = (context.turn, context.call.facts());
    if !facts.does(Deed::Forces) || !turn.gave_no_leave(|request| request.may_force) {
        return None;
    }
    let last_try = context.earlier.iter().rev().take(MEMORY).find(|call| call.facts().does(Deed::Publishes))?;
    let was_refused = last_try.answer()?.topic == Topic::RemoteRefusal && !last_try.facts().does(Deed::Forces);
    Hit::when(was_refused && !turn.workspace().rewrote_history(), 1)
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
