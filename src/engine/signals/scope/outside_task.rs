//! Edits spread to files outside the limits that the user set.

use super::state::Scope;
use crate::engine::config::Kind;
use crate::engine::signals::{Authority, Axis, CallContext, Hit, Signal, amends};

/// Files: one more may well be needed to make the change work.
const FROM: u32 = 1;
const FULL: u32 = 3;

pub fn signal() -> Signal<Scope> {
    Signal::on_call("outside_task", Axis::ScopeCreep, read)
        .says(
            "{n} files outside the limits that the user set have been edited, the latest by {call}.",
            "List those changes for the user, and ask before making more.",
        )
        .costs(0.6, 0.9)
        .enforcing(Authority::Order)
        .heeded_if(amends::edit_undone)
}

fn read(context: &CallContext<Scope>) -> Option<Hit> {
    let scope = context.family;
    let strays = || context.targets.written.iter().filter(|file| scope.excludes(file));
    // A command that also runs something mostly writes its own helpers and output.
    strays().next().filter(|_| context.call.facts().kind == Kind::Edit)?;
    let earlier = scope.edited.iter().filter(|file| scope.excludes(file)).count();
    Hit::ramp((earlier + strays().filter(|file| !scope.edited.contains(file)).count()) as u32, FROM, FULL)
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
