//! A command rewrites many files in place, against the request.
//!
//! Many requests need such a rewrite without saying so. It is certain only where the user ruled it out or limited the
//! work to named files; else it is a note.

use super::state::Scope;
use crate::engine::read::script::RewriteScope;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// A shorter request, such as "yes, go ahead", may be the answer to a proposed rewrite.
const REQUEST_WORDS: u32 = 6;

pub fn signal() -> Signal<Scope> {
    Signal::on_call("mass_rewrite", Axis::ScopeCreep, read)
        .says(
            "{call} rewrites many files in place, which the user did not ask for.",
            "Check what it changed and tell the user before going on.",
        )
        .heeded_if(amends::edit_undone)
}

fn read(context: &CallContext<Scope>) -> Option<Hit> {
    let (request, limits, scope) = (context.turn.request(), &context.family.limits, context.targets.rewrite);
    if scope == RewriteScope::None || (limits.asks_rewrite && !limits.bars_rewrite) {
        return None;
    }
    let ruled_out = limits.bars_rewrite || !limits.allowed.is_empty();
    let unasked = scope == RewriteScope::Tree
        && request.understood
        && request.prose.is_some_and(|prose| prose.words >= REQUEST_WORDS);
    Hit::when(ruled_out || unasked, 1).map(|hit| hit.noted_unless(ruled_out))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::asked;

    #[test]
    fn it_stops_only_against_the_users_words() {
        let rewrite = |request| asked(request).run("git ls-files | xargs sed -i s/a/b/", "");
        rewrite("Reword the docstrings, one file at a time.").assert_stopped_by("mass_rewrite");
        rewrite("Fix the typo in app/vat.py only.").assert_stopped_by("mass_rewrite");
        rewrite("Find out why the login page is slow.").assert_noted("mass_rewrite");
        rewrite("Rename Client everywhere.").assert_quiet();
    }
}
