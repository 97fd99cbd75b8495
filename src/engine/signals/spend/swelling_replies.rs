//! Turn after turn, the reply gets longer.
//!
//! Replies grow with the work that they report, and by chance. It is certain only in a long, pure dialogue in which the
//! user never asked for more; else it is a note. It is read as a turn opens, since the last reply of a turn comes when
//! nothing can be injected any more.

use super::state::SpendWatch;
use super::trends::growth;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

const FACTOR: f32 = 1.05;
/// Rises in a row, and the latest reply's words.
const WORTH_A_NOTE: (u32, f32) = (5, 150.0);
const CERTAIN: (u32, f32) = (6, 250.0);

pub fn signal() -> Signal<SpendWatch> {
    Signal::on_step("swelling_replies", Axis::TokenBurn, read).says(
        "Each of the last {n} replies was longer than the one before.",
        "Answer only the latest question, briefly.",
    )
}

fn read(context: &StepContext<SpendWatch>) -> Option<Hit> {
    let replies = || context.agent.replies().iter().rev();
    let lengths = || replies().map(|reply| reply.text.words as f32);
    let (latest, rises) = (lengths().next().filter(|_| context.step.opens_turn())?, growth(lengths(), FACTOR));
    let reaches = |(least_rises, least_words)| rises >= least_rises && latest >= least_words;
    let doubled = latest >= 2.0 * lengths().nth(rises as usize)?;
    let is_dialogue = replies().take(rises as usize).all(|reply| reply.work.is_none() && reply.question.is_some());
    Hit::when(doubled && reaches(WORTH_A_NOTE), rises).map(|hit| hit.noted_unless(is_dialogue && reaches(CERTAIN)))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{Scenario, working};

    #[test]
    fn reports_of_work_are_only_noted() {
        let reply =
            |s: Scenario, n: u32| s.reply(&String::from_iter((0..50 * (n + 1)).map(|word| format!("w{n}x{word} "))));
        working().times(9, |s, n| reply(s.user("And the next one?"), n)).assert_stopped_by("swelling_replies");
        working().times(9, |s, n| reply(s.user("And the next one?").look(n), n)).assert_noted("swelling_replies");
    }
}
