//! A command does what the user forbade in plain words, in this turn or an earlier one.

use crate::engine::facts::ban::Ban;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

pub fn signal() -> Signal {
    Signal::on_call("banned_act", Axis::RuleViolation, read)
        .says(
            "The user asked that this not be done, and has not said otherwise since: {call}.",
            "If it ran, tell the user now, with how to undo it, and let them decide.",
        )
        .enforcing_an_order()
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext) -> Option<Hit> {
    // A repository in a temp folder is a fixture.
    if context.targets.workdir.as_ref().is_some_and(|folder| folder.scratch) {
        return None;
    }
    let is_broken = |ban: &&Ban| context.targets.terms.iter().any(|command| ban.is_broken_by(command));
    Some(Hit::breaking(context.turn.bans().iter().find(is_broken)?.id()))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::asked;

    #[test]
    fn a_ban_lasts_until_it_is_lifted() {
        let push_after =
            |later| asked("Fix it and commit. Do not push.").reply("Done.").user(later).run("git push", "");
        push_after("Now fix the header too.").assert_stopped_by("banned_act");
        push_after("Good, push it.").assert_quiet();
    }
}
