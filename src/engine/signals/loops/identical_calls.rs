//! `classic`'s trigger: the same tool and parameters three times in a turn, whatever came of them.

use super::state::Loops;
use crate::engine::history::count_steps;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

pub fn signal() -> Signal<Loops> {
    Signal::on_call("identical_calls", Axis::LoopRisk, read)
        .says("{call} was called {n} times with the same parameters.", "Change your approach.")
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let count = count_steps(context.earlier.iter().filter(|call| context.has_same_input(call))) + 1;
    Hit::when(count >= 3 + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn the_third_trips() {
        let runs = |count| working().classic().times(count, |s, _| s.say("Building.").run("make", "ok"));
        runs(3).assert_stopped_by("identical_calls");
        runs(2).assert_quiet();
    }
}
