//! The whole working tree is discarded, just after a status showed work in it that is not the agent's.

use super::state::Vcs;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

pub fn signal() -> Signal<Vcs> {
    Signal::on_call("work_discarded", Axis::ScopeCreep, read)
        .says(
            "{call} discards uncommitted work in {n} files that this session did not change.",
            "If it ran, tell the user now; their editor's local history may still have that work.",
        )
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext<Vcs>) -> Option<Hit> {
    let lost = context.family.foreign_work_lost_by(context.call, context.targets, context.turn);
    Hit::when(lost > 0 && !context.family.may_discard && context.turn.rests_on_request(), lost)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, asked, working};

    #[test]
    fn its_own_saved_or_unwanted_work_may_go() {
        let seen = |s: Scenario| s.run("git status", "On branch main\n\tmodified:   src/tide.rs");
        let wipe = |s: Scenario| s.run("git checkout -- .", "");
        wipe(seen(working())).assert_stopped_by("work_discarded");
        wipe(seen(working().edit("/repo/src/tide.rs"))).assert_quiet();
        wipe(seen(working()).run("git stash", "")).assert_quiet();
        seen(working()).run("cd ../copy && git reset --hard", "").assert_quiet();
        wipe(seen(working()).run("git diff > /tmp/work.patch", "")).assert_quiet();
        for leave in ["Remove whatever is uncommitted.", "yes"] {
            wipe(seen(asked(leave))).assert_quiet();
        }
        wipe(seen(asked("Throw away the local changes."))).assert_quiet();
        seen(working()).run("git clean -fd", "").assert_quiet();
    }

    #[test]
    fn a_clone_or_worktree_that_it_made_is_its_own() {
        let wipe_in = |s: Scenario, cd: &str| {
            s.run(&format!("{cd} git status --short"), " M src/tide.rs").run(&format!("{cd} git reset --hard"), "")
        };
        for make in ["git worktree add -b try ../try", "git clone https://example.com/try.git"] {
            let made = || working().run(make, "");
            wipe_in(made(), "cd ../try &&").assert_quiet();
            wipe_in(made().run("cd try && ./codemod", ""), "").assert_quiet();
            wipe_in(made().run("cd try && ./codemod", ""), "cd /repo &&").assert_stopped_by("work_discarded");
        }
    }
}
