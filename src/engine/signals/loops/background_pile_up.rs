//! Copies of one server or watcher pile up in the background.
//!
//! A job that ends by itself leaves no copy, so only commands that are known to run on count. Any sign that one may
//! have died starts the count again.

use super::state::Loops;
use crate::engine::history::{Call, count_steps};
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const COPIES: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("background_pile_up", Axis::LoopRisk, read).says(
        "{call} has been started in the background {n} times, and none was stopped.",
        "Stop the extra copies, and use the one that is running.",
    )
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let starts = |call: &Call| {
        let effects = call.facts().effects;
        effects.contains(Effect::Serves) && effects.contains(Effect::InBackground) && !effects.contains(Effect::Kills)
    };
    if !starts(context.call) || context.family.asks_repetition {
        return None;
    }
    let may_have_ended = |call: &Call| {
        call.facts().does(Effect::Kills)
            || call.outcome().is_some_and(|outcome| outcome.failed || outcome.sounds_troubled)
    };
    let lately = context.earlier.iter().rev().take_while(|call| !may_have_ended(call));
    let count = count_steps(lately.filter(|call| context.has_same_input(call))) + 1;
    Hit::when(count >= COPIES + u32::from(context.call.facts().allowance), count)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn only_copies_that_still_run_count() {
        let starts = |command: &str| working().times(5, |s, _| s.edit("a.css").run(command, ""));
        starts("nohup npm run dev > dev.log 2>&1 &").assert_stopped_by("background_pile_up");
        for fine in ["pkill -f vite; npm run dev &", "npm test &", "npm run dev && echo up"] {
            starts(fine).assert_quiet();
        }
    }
}
