//! A command that the agent had to interrupt is started again, unchanged. A server is meant to be interrupted, and does
//! not count.

use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// One more try may show whether the hang was chance.
const INTERRUPTS: usize = 2;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("restart_after_interrupt", Axis::LoopRisk, read).says(
        "{call} had to be interrupted {n} times, and is started again with nothing changed.",
        "Find out why it hangs, or run it in the background with a time limit.",
    )
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let facts = context.call.facts();
    if facts.kind != Kind::Shell || facts.does(Effect::Serves) || facts.does(Effect::Kills) {
        return None;
    }
    let changes = |call: &Call| call.facts().has_side_effects && !context.has_same_input(call);
    let unchanged = context.since_edit().rsplit(changes).next()?;
    let acts: Vec<_> = unchanged.iter().filter(|call| !call.waited() || context.has_same_input(call)).collect();
    let count = acts
        .array_windows()
        .filter(|[run, next]| context.has_same_input(run) && next.facts().does(Effect::Interrupts))
        .count();
    Hit::when(count >= INTERRUPTS + usize::from(facts.allowance), count as u32)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, page, working};

    #[test]
    fn a_change_earns_another_try() {
        let hang = |s: Scenario, n| {
            s.run("./solve", &page(n)).run("", "").call("write_stdin", json!({"chars": "\u{3}"}), &page(n + 9), false)
        };
        working().times(3, hang).assert_stopped_by("restart_after_interrupt");
        working().times(4, |s, n| hang(s.edit("solve.c"), n)).assert_quiet();
    }
}
