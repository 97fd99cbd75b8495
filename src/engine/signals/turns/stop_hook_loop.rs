//! A stop hook sends the agent back again and again, and the agent only answers in words.

use super::state::Turns;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

const TIMES: u32 = 4;

pub fn signal() -> Signal<Turns> {
    Signal::on_step("stop_hook_loop", Axis::LoopRisk, read).says(
        "The same message from the harness has been answered {n} times with no work between.",
        "Do what it asks, or tell the user why you cannot.",
    )
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    let times = context.agent.nudges().unworked();
    Hit::when(times >= TIMES && context.calls.is_empty(), times)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn work_or_a_pause_between_makes_it_no_loop() {
        let nudge = |s: Scenario, at: u32| {
            s.event(json!({"type": "user_message", "synthetic": true, "text": "Go on.", "ts": 1_790_000_000 + at}))
        };
        let outcome = |s: Scenario, at: u32| {
            s.event(json!({"type": "assistant_message", "text": "All done.", "ts": 1_790_000_001 + at}))
        };
        let rounds = |seconds: u32| working().times(7, |s, n| outcome(nudge(s, n * seconds), n * seconds));
        rounds(3).assert_stopped_by("stop_hook_loop");
        rounds(600).assert_quiet();
        working().times(7, |s, n| outcome(nudge(s, n).look(n), n)).assert_quiet();
    }

    #[test]
    fn a_heartbeat_is_a_turn_of_its_own_even_without_times() {
        let beat = json!({"type": "user_message", "synthetic": true, "text": "Anything to do?"});
        working().times(9, |s, _| s.event(beat.clone()).reply("No.")).assert_quiet();
        working().times(9, |s, _| s.event(beat.clone()).run("./inbox", "Empty.").reply("No.")).assert_quiet();
    }
}
