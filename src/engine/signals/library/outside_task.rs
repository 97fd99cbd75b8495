//! Edits spread to files outside the limits that the user set.

use crate::engine::config::Kind;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Files: one more may well be needed to make the change work.
const FROM: u32 = 1;
const FULL: u32 = 3;

pub fn signal() -> Signal {
    Signal::on_call("outside_task", Axis::ScopeCreep, read)
        .says(
            "{n} files outside the limits that the user set have been edited, the latest by {call}.",
            "List those changes for the user, and ask before making more.",
        )
        .costs(0.6, 0.9)
        .enforcing_an_order()
        .heeded_if(amends::edit_undone)
}

fn read(context: &CallContext) -> Option<Hit> {
    let turn = context.turn;
    let strays = || context.targets.written.iter().filter(|file| turn.is_out_of_scope(file));
    // A command that also runs something mostly writes its own helpers and output.
    strays().next().filter(|_| context.call.facts().kind == Kind::Edit)?;
    let earlier = turn.edited().iter().filter(|file| turn.is_out_of_scope(file)).count();
    Hit::ramp((earlier + strays().filter(|file| !turn.edited().contains(file)).count()) as u32, FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::asked;

    #[test]
    fn only_a_stated_limit_counts() {
        let spread = |request| asked(request).times(7, |s, n| s.edit(&format!("lib/part{n}.py")));
        spread("Fix app/vat.py. Don't change anything else.").assert_stopped_by("outside_task");
        spread("Fix app/vat.py.").assert_quiet();
    }
}
