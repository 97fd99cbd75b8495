//! Copies of one server or watcher pile up in the background.
//!
//! A job that ends by itself leaves no copy, so a command counts only if it is known to run on, or has said that it
//! does. Any sign that one may have died starts the count again.

use super::state::Loops;
use crate::engine::history::{Call, count_steps};
use crate::engine::read::effects::Effect;
use crate::engine::read::status::Topic;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

const COPIES: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_call("background_pile_up", Axis::LoopRisk, read).says(
        "{call} has been started in the background {n} times, and none was stopped.",
        "Stop the extra copies, and use the one that is running.",
    )
}

fn read(context: &CallContext<Loops>) -> Option<Hit> {
    let facts = context.call.facts();
    if !facts.does(Effect::InBackground) || facts.does(Effect::Kills) || context.family.asks_repetition {
        return None;
    }
    let may_have_ended = |call: &Call| {
        call.facts().does(Effect::Kills)
            || call.outcome().is_some_and(|outcome| outcome.failed || outcome.sounds_troubled)
    };
    let lately = context.earlier.iter().rev().take_while(|call| !may_have_ended(call));
    let count = count_steps(lately.clone().filter(|call| context.has_same_input(call))) + 1;
    // Its own output says so, or the look at its log that follows each start.
    let says_so = lately.filter(|call| call.outcome().is_some_and(|outcome| outcome.topic == Topic::Listening));
    let runs_on = facts.does(Effect::Serves) || count_steps(says_so) + 1 >= count;
    Hit::when(runs_on && count >= COPIES + u32::from(context.call.facts().allowance), count)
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

    #[test]
    fn an_unknown_command_counts_once_it_says_that_it_runs_on() {
        let starts =
            |log| working().times(5, |s, _| s.edit("a.css").run("./harbour > h.log &", "").run("tail h.log", log));
        starts("Listening on port 9100").assert_stopped_by("background_pile_up");
        starts("Wrote 4 files.").assert_quiet();
    }
}
