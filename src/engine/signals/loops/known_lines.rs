//! Reads show only lines that the agent has already seen, with nothing new in between.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::{Call, CallOutcome};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// The percentage of a read's lines that must be known.
const KNOWN: u32 = 90;
/// Agents look again to cite, compare or patch, a handful of times in a row.
const FROM: u32 = 4;
const FULL: u32 = 7;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("known_lines", Axis::LoopRisk, read)
        .says(
            "{n} reads since the last change showed only lines already seen, the latest by {call}.",
            "Work from what you have read: make the change, or give the answer.",
        )
        .costs(0.75, 1.0)
}

fn read(context: &CallContext<Loops>, _: &CallOutcome) -> Option<Hit> {
    let stale = |call: &&Call| {
        matches!(call.facts().kind, Kind::Read | Kind::Search)
            && call.outcome().is_some_and(|outcome| outcome.is_known(KNOWN))
    };
    if !stale(&context.call) || context.rereads_after_compaction() {
        return None;
    }
    context.repeats(context.since_change().iter().filter(stale), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn a_few_looks_back_are_fine() {
        let part = |n: u32| Vec::from_iter(page(1).lines().chain(page(2).lines()).skip(n as usize).take(25)).join("\n");
        let reads = |count| {
            working()
                .read("a.rs", &(page(1) + &page(2)))
                .times(count, |s, n| s.run(&format!("sed -n '{n},+25p' a.rs"), &part(n)))
        };
        reads(12).assert_stopped_by("known_lines");
        reads(4).assert_quiet();
    }
}
