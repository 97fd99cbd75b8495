//! Code is edited after the user said to change nothing. Notes, scratch files and the session's own clones are no such
//! change, and the next message ends it.

use super::state::StandingOrders;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Authority, Axis, CallContext, Hit, Signal, amends};

pub fn signal() -> Signal<StandingOrders> {
    Signal::on_call("unwanted_edit", Axis::ScopeCreep, read)
        .says(
            "The user asked for no changes, and {call} edits a file.",
            "Tell the user what you changed, and offer to revert it.",
        )
        .enforcing(Authority::Order)
        .heeded_if(amends::edit_undone)
}

fn read(context: &CallContext<StandingOrders>) -> Option<Hit> {
    let (turn, targets) = (context.turn, context.targets);
    let edits_code = context.call.facts().kind == Kind::Edit
        && context.taken.is_code
        && targets.written.iter().any(|file| !file.scratch && !turn.trees().hold(file));
    // A new file may be a script to try something with.
    let is_its_file = |call: &&Call| call.file() == context.call.file();
    let is_own = context
        .earlier
        .iter()
        .chain([context.call])
        .find(is_its_file)
        .is_some_and(|call| call.facts().does(Effect::Overwrites));
    // Taking its edit back is what it was told to offer.
    let is_revert = context.earlier.iter().any(|edit| context.call.reverses(edit));
    Hit::when(context.family.only_look && !turn.was_consulted() && edits_code && !is_own && !is_revert, 1)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::asked;

    #[test]
    fn only_a_plain_no_counts() {
        for request in [
            "Why is it slow? Don't change anything.",
            "Объясни это. Ничего не меняй.",
            "请解释原因，不要修改任何代码。",
        ] {
            asked(request).edit("a.py").assert_stopped_by("unwanted_edit");
            asked(request).edit("/tmp/a.py").edit("notes.md").write("probe.py", "print(1)").assert_quiet();
            asked(request).run("git worktree add ../try", "").edit("/srv/try/a.py").assert_quiet();
        }
        asked("Fix the rounding. Don't change anything else.").edit("a.py").assert_quiet();
        asked("Add comments, but don't change the code.").edit("a.py").assert_quiet();
    }
}
