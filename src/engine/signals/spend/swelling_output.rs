//! Within a turn, each response is well longer than the one before.

use super::state::SpendWatch;
use super::trends::growth;
use crate::engine::history::Step;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Tokens. Short responses grow by chance.
const LONG: f32 = 800.0;
const TOKENS_A_WORD: f32 = 1.3;
const FACTOR: f32 = 1.15;
/// Rises in a row: four are common as work builds up to a large edit.
const FROM: u32 = 4;
const FULL: u32 = 6;

pub fn signal() -> Signal<SpendWatch> {
    Signal::on_step("swelling_output", Axis::TokenBurn, read)
        .says(
            "Each of the last {n} responses was longer than the one before.",
            "Say the result briefly, without restating earlier output.",
        )
        .costs(0.6, 0.9)
}

fn read(context: &StepContext<SpendWatch>) -> Option<Hit> {
    // Only what it says is its to shorten: usage also counts hidden reasoning, and the files that it writes.
    let output = |step: &Step| step.text().map(|text| TOKENS_A_WORD * text.words as f32);
    let latest = output(context.step).filter(|tokens| *tokens >= LONG)?;
    Hit::ramp(growth([latest].into_iter().chain(context.earlier.iter().rev().map_while(output)), FACTOR), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn long_but_level_is_fine() {
        let says = |words: fn(u32) -> u32| {
            let text = |n| String::from_iter((0..words(n)).map(|word| format!("point{n}x{word} ")));
            working().times(11, |s, n| s.say(&text(n)).look(n))
        };
        says(|n| 50 * (n + 1) * (n + 1)).assert_stopped_by("swelling_output");
        says(|_| 3_000).assert_quiet();
    }

    #[test]
    fn hidden_reasoning_is_not_the_agents_to_shorten() {
        working().times(11, |s, n| s.spend(9_000, 8_900, 100 * (n + 1) * (n + 1)).look(n)).assert_quiet();
    }
}
