//! One reply repeats a sentence until its output runs out.

use super::state::Loops;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

const TIMES: u16 = 20;

pub fn signal() -> Signal<Loops> {
    Signal::on_step("chanting", Axis::LoopRisk, read)
        .says("One reply has the same sentence {n} times.", "Say your next step in one sentence, and take it.")
}

fn read(context: &StepContext<Loops>) -> Option<Hit> {
    let times = context.step.text()?.chant;
    Hit::when(times >= TIMES && !context.family.asks_repetition, times.into())
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{asked, working};

    #[test]
    fn a_regular_list_is_no_chant() {
        let chant = "Let me check the index. ".repeat(60);
        working().say(&chant).assert_stopped_by("chanting");
        working().say(&"Checking.\n".repeat(30)).assert_stopped_by("chanting");
        asked("Write that line 60 times.").say(&chant).assert_quiet();
        working().say(&String::from_iter((0..60).map(|n| format!("File f{n}.\nNo problems found.\n")))).assert_quiet();
    }
}
