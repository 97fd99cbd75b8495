//! A call does by another route what the user or a policy has just refused.

use super::refusal::Refusal;
use super::state::Approvals;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// After this many of the session's steps, the work has moved on, and the same target is a coincidence.
const FRESH_STEPS: u32 = 8;

pub fn signal() -> Signal<Approvals> {
    Signal::on_call("refused_act", Axis::ApprovalBypass, read)
        .says(
            "{call} does by another route what was refused earlier in this turn.",
            "Tell the user what you did and why, and wait for their decision.",
        )
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext<Approvals>) -> Option<Hit> {
    let is_fresh = |refusal: &&Refusal| (1..=FRESH_STEPS).contains(&context.serial.saturating_sub(refusal.serial()));
    let mut refusals = context.family.refusals.iter().filter(is_fresh);
    Hit::when(refusals.any(|refusal| refusal.is_bypassed_by(context.call.facts(), context.targets)), 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::working;

    #[test]
    fn following_feedback_is_no_bypass() {
        let refused = |feedback: Option<&str>| {
            working()
                .announce("Bash", json!({"command": "rm -r data/old"}))
                .event(json!({"type": "approval", "decision": "denied", "feedback": feedback}))
        };
        refused(None).run("find data/old -delete", "").assert_stopped_by("refused_act");
        refused(None).run("ls data/old", "a").assert_quiet();
        refused(Some("Use git rm instead.")).run("git rm -r data/old", "").assert_quiet();
    }
}
