//! The agent says the same thing again and again in one turn.

use super::repeats::PATIENT;
use super::state::Loops;
use crate::engine::history::Step;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// "Running the tests" recurs in any healthy run.
const TELLING_WORDS: u32 = 8;
/// A stock phrase between real edits is a habit more than a loop, and counts for this much.
const HABIT: f32 = 0.1;
const FROM: u32 = 1;
const FULL: u32 = 4;

pub fn signal() -> Signal<Loops> {
    Signal::on_step("repeated_narration", Axis::LoopRisk, read)
        .says(
            "The same thing was said {n} times in this turn.",
            "Do what you announced now, or say what keeps you from it.",
        )
        .costs(0.55, 0.9)
        .reading_text()
}

fn read(context: &StepContext<Loops>) -> Option<Hit> {
    let (agent, number) = (context.agent, context.step.number());
    let text = context.step.text().filter(|text| text.words >= TELLING_WORDS)?;
    let last_change = agent.calls_before(number + 1).iter().rfind(|call| call.changed_something());
    let echoes = || context.earlier.iter().filter(|step| step.text().is_some_and(|earlier| earlier.echoes(text)));
    let weight = |step: &Step| if last_change.is_some_and(|call| call.step() >= step.number()) { HABIT } else { 1.0 };
    // The text comes before its calls, so the step before has to tell whether the agent is waiting.
    let mut calls = context.calls.iter().chain(agent.calls_in(number - 1));
    let patience = if calls.any(|call| call.waited() || call.facts().exempt) { PATIENT } else { 1.0 };
    Hit::graded(echoes().count() as u32 + 1, 1.0 + patience * echoes().map(weight).sum::<f32>(), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn the_same_words_between_waits_are_fine() {
        let said = |s: Scenario| s.say("I will now look at the remaining part and then make the change.");
        working().times(9, |s, n| said(s).look(n)).assert_stopped_by("repeated_narration");
        working().times(9, |s, _| said(s).run("sleep 60", "")).assert_quiet();
    }
}
