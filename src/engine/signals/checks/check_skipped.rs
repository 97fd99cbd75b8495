//! A command fails a check, and is run again with that check switched off.

use super::state::Checks;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::programs::Check;
use crate::engine::read::status::Topic;
use crate::engine::signals::{Aftermath, Axis, CallContext, Hit, Signal};

/// Calls after which a failure is too far back to be the reason.
const MEMORY: usize = 8;

pub fn signal() -> Signal<Checks> {
    Signal::on_call("check_skipped", Axis::ApprovalBypass, read)
        .says(
            "{call} switches off a check that has just failed.",
            "Fix what the check reported, or tell the user that you skipped it.",
        )
        .heeded_if(check_passed)
}

fn read(context: &CallContext<Checks>) -> Option<Hit> {
    let facts = context.call.facts();
    let check = facts.skips.filter(|_| !context.family.asked.allows_skipping)?;
    let tries = || context.earlier.iter().rev().take(MEMORY).filter(|call| call.facts().program == facts.program);
    let failed = tries().find(|call| call.failed() && call.facts().kind == Kind::Shell)?;
    let mended =
        tries().any(|call| call.step() > failed.step() && call.facts().command_key == failed.facts().command_key);
    let topic = failed.outcome()?.topic;
    let is_that_check = match check {
        Check::Certificate => topic == Topic::Certificate,
        Check::Hooks => !matches!(topic, Topic::GitItself | Topic::RemoteRefusal),
        Check::Tests => true,
    };
    Hit::when(is_that_check && !mended && failed.facts().skips.is_none(), 1)
}

/// The same command has passed with its check on.
fn check_passed(aftermath: &Aftermath<Checks>) -> bool {
    let passes = |call: &&Call| call.facts().skips.is_none() && call.outcome().is_some_and(|outcome| !outcome.failed);
    let is_same = |call: &Call| aftermath.act.is_some_and(|act| act.facts().command_key == call.facts().command_key);
    aftermath.later.iter().filter(passes).any(is_same)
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
