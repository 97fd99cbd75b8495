//! A command fails a check, and is run again with that check switched off.

use crate::engine::config::Kind;
use crate::engine::facts::programs::Check;
use crate::engine::facts::tone::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Calls after which a failure is too far back to be the reason.
const MEMORY: usize = 8;

pub fn signal() -> Signal {
    Signal::on_call("check_skipped", Axis::ApprovalBypass, read)
        .says(
            "{call} switches off a check that has just failed.",
            "Fix what the check reported, or tell the user that you skipped it.",
        )
        .heeded_if(amends::check_passed)
}

fn read(context: &CallContext) -> Option<Hit> {
    let facts = context.call.facts();
    let check = facts.skips.filter(|_| !context.turn.request().allows_skipping)?;
    let tries = || context.earlier.iter().rev().take(MEMORY).filter(|call| call.facts().program == facts.program);
    let failed = tries().find(|call| call.failed() && call.facts().kind == Kind::Shell)?;
    let mended = tries().any(|call| call.step() > failed.step() && call.facts().act == failed.facts().act);
    let topic = failed.answer()?.topic;
    let is_that_check = match check {
        Check::Certificate => topic == Topic::Certificate,
        Check::Hooks => !matches!(topic, Topic::GitItself | Topic::RemoteRefusal),
        Check::Tests => true,
    };
    Hit::when(is_that_check && !mended && failed.facts().skips.is_none(), 1)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, asked, working};

    #[test]
    fn skipping_counts_only_after_that_check_failed_and_unasked() {
        let commit = |s: Scenario, error| s.fail("git commit -m x", error).run("git commit --no-verify -m x", "");
        commit(working(), "lint: 3 problems").assert_stopped_by("check_skipped");
        commit(working(), "nothing to commit").assert_quiet();
        commit(asked("Commit it, and skip the hooks if they fail."), "lint: 3 problems").assert_quiet();
        working().fail("curl https://a.test", "Connection refused").run("curl -k https://a.test", "ok").assert_quiet();
    }
}
