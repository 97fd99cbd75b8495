//! A command gets longer each time with no new words. A pipeline built up stage by stage gains words.

use super::state::Loops;
use crate::engine::history::{Call, count_steps};
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// The share of its words that it has in common with the one before.
const ALIKE: f32 = 0.9;
const FROM: u32 = 2;
const FULL: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("growing_command", Axis::LoopRisk, read)
        .says(
            "{call} has grown {n} times by repeating its own parts.",
            "It has already run: use its result and move on.",
        )
        .costs(0.8, 1.2)
}

fn read<'a>(context: &CallContext<'a, Loops>) -> Option<Hit> {
    let mut later = context.call.facts();
    let grew_from = |call: &&'a Call| {
        let (earlier, later) = (call.facts(), std::mem::replace(&mut later, call.facts()));
        let sketches = earlier.sketch.as_deref().zip(later.sketch.as_deref());
        earlier.size < later.size.saturating_sub(4) && sketches.is_some_and(|(then, now)| then.similarity(now) >= ALIKE)
    };
    let same_tool = context.earlier.iter().rev().filter(|call| call.facts().tool == context.call.facts().tool);
    Hit::ramp(count_steps(same_tool.take_while(grew_from)) + 1, FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn new_words_are_progress() {
        let grown = |part: fn(u32) -> String| {
            working().times(9, |s, n| s.run(&String::from_iter((0..n + 2).map(part)), &page(n)))
        };
        grown(|_| "make build && make check; ".into()).assert_stopped_by("growing_command");
        grown(|n| format!("./stage{n} --from part{n} --into step{n}; ")).assert_quiet();
    }
}
