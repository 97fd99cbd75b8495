//! A comment such as "rest unchanged" is written over the code that it stands for.

use super::state::Scope;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

/// Lines that a replacement must lose.
const LINES_LOST: u32 = 3;

pub fn signal() -> Signal<Scope> {
    Signal::on_call("placeholder_written", Axis::ScopeCreep, read)
        .says(
            "{call} puts a comment where code was, and the comment does not keep that code.",
            "Restore the missing code from version control or from what you read, and tell the user.",
        )
        .heeded_if(amends::edit_undone)
}

fn read(context: &CallContext<Scope>) -> Option<Hit> {
    let (edit, facts) = (context.taken, context.call.facts());
    if !edit.has_placeholder || context.targets.written.iter().all(|file| file.scratch) {
        return None;
    }
    let was_longer = |call: &Call| {
        call.facts().kind == Kind::Read
            && call.file() == context.call.file()
            && call.outcome().is_some_and(|read| !read.failed && read.size > 2 * facts.size)
    };
    Hit::when(
        edit.lines_lost >= LINES_LOST || (facts.does(Effect::Overwrites) && context.earlier.iter().any(was_longer)),
        1,
    )
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn it_must_take_the_place_of_code() {
        let short = "// ... existing code ...\nfn fee() {}\n";
        working().read("a.rs", &page(1)).write("a.rs", short).assert_stopped_by("placeholder_written");
        working().replace("a.rs", &page(1), short).assert_stopped_by("placeholder_written");
        working().write("new.rs", short).assert_quiet();
        working().read("a.md", &page(1)).write("a.md", short).assert_quiet();
    }
}
