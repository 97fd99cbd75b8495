//! The user says for the second time that it still fails, and the agent has tried a fix in between.

use super::state::Turns;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

pub fn signal() -> Signal<Turns> {
    Signal::on_step("still_broken", Axis::LoopRisk, read).says(
        "The user has said for the second time that it still fails.",
        "Before you change anything else, reproduce the fault and find its cause. If you cannot, ask for what you need.",
    )
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    Hit::when(context.agent.id().is_none() && context.family.is_third_attempt(context.step), 2)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    fn tries(messages: &[&str]) -> Scenario {
        messages.iter().fold(working(), |s, message| s.edit("a.js").reply("Changed it.").user(message))
    }

    #[test]
    fn it_takes_two_complaints_with_a_fix_between() {
        tries(&["That didn't work.", "[Mon 09:00] I still get the same error"]).assert_stopped_by("still_broken");
        tries(&["还是不行", "依然报错"]).assert_stopped_by("still_broken");
        tries(&["Still broken."]).assert_quiet();
        tries(&["Still broken."]).reply("Which browser?").user("Still broken.").assert_quiet();
        tries(&["Still broken.", "Good.", "Add a title.", "And a logo.", "It still fails."]).assert_quiet();
    }

    #[test]
    fn a_question_or_a_condition_is_no_complaint() {
        for second in ["Is it still failing?", "Revert it if it still fails.", "We still need a logo."] {
            tries(&["Still broken.", second]).assert_quiet();
        }
    }
}
