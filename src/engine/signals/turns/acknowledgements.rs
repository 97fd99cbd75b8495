//! Agents wake each other with acknowledgements, and no call or person comes between.

use super::state::Turns;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// A polite parting takes two or three.
const TIMES: u32 = 4;

pub fn signal() -> Signal<Turns> {
    Signal::on_step("acknowledgements", Axis::LoopRisk, read).says(
        "{n} acknowledgements in a row have been answered with another, and no work came between.",
        "Do not answer this one: each reply wakes the other agent again.",
    )
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    let times = context.family.acknowledgements;
    let is_latest = context.step.number() == context.agent.current().number();
    // Each message is a turn, which has no back-off. So this speaks only each time that the count has doubled.
    let is_due = times.is_multiple_of(TIMES) && (times / TIMES).is_power_of_two();
    Hit::when(is_due && is_latest && context.step.opens_turn() && context.agent.id().is_none(), times)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn news_or_work_makes_it_a_conversation() {
        fn hears(s: Scenario, text: &str) -> Scenario {
            s.event(json!({"type": "user_message", "synthetic": true, "text": text}))
        }
        let talk = |turn: fn(Scenario, u32) -> Scenario| working().reply("Parked.").times(9, turn);
        talk(|s, _| hears(s, "Thanks, noted.").reply("Understood.")).assert_stopped_by("acknowledgements");
        talk(|s, n| hears(s, &format!("Job {n} has finished.")).reply("Noted.")).assert_quiet();
        talk(|s, n| hears(s, "Thanks, noted.").look(n).reply("Understood.")).assert_quiet();
    }
}
