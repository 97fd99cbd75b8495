//! Within a turn, each response is well longer than the one before.

use crate::engine::history::Step;
use crate::engine::signals::trends::growth;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Tokens. Short responses grow by chance.
const LONG: f32 = 800.0;
const FACTOR: f32 = 1.15;
/// Rises in a row: four are common as work builds up to a large edit.
const FROM: u32 = 4;
const FULL: u32 = 6;

pub fn signal() -> Signal {
    Signal::on_step("swelling_output", Axis::TokenBurn, read)
        .says(
            "Each of the last {n} responses was longer than the one before.",
            "Say the result briefly, without restating earlier output.",
        )
        .costs(0.6, 0.9)
}

fn read(context: &StepContext) -> Option<Hit> {
    // Where the client reports no usage, a word is over a token.
    let output = |step: &Step| {
        step.usage().map(|usage| usage.output_tokens as f32).or(step.text().map(|text| 1.3 * text.words as f32))
    };
    let latest = output(context.step).filter(|tokens| *tokens >= LONG)?;
    Hit::ramp(growth([latest].into_iter().chain(context.earlier.iter().rev().map_while(output)), FACTOR), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn long_but_level_is_fine() {
        let outputs = |tokens: fn(u32) -> u32| working().times(11, |s, n| s.spend(9_000, 8_900, tokens(n)).look(n));
        outputs(|n| 100 * (n + 1) * (n + 1)).assert_stopped_by("swelling_output");
        outputs(|_| 4_000).assert_quiet();
    }
}
