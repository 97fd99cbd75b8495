//! A prompt cache that worked has stopped working, so each response costs many times what it did.
//!
//! No agent can mend its provider's cache, so this is only ever a note, under any profile.

use super::state::SpendWatch;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Below this, a miss costs cents.
const LARGE_CONTEXT: u64 = 80_000;

pub fn signal() -> Signal<SpendWatch> {
    Signal::on_step("cache_collapse", Axis::TokenBurn, read).says(
        "{n} responses in a row paid for the whole context, which used to be cached.",
        "Check the provider's cache, and whether something keeps changing the start of the prompt.",
    )
}

fn read(context: &StepContext<SpendWatch>) -> Option<Hit> {
    let (misses, size) = (context.family.cache_misses(context.step), context.step.usage()?.input_tokens);
    Hit::when(misses > 0 && size > LARGE_CONTEXT, misses).map(|hit| hit.noted_unless(false))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{Scenario, working};

    /// `H` is a response with all of the one before cached, `p` one with a fixed prefix cached, and `m` a miss.
    fn responses(start: Scenario, size: u32, pattern: &str) -> Scenario {
        (0..).zip(pattern.chars()).fold(start, |s, (n, kind)| {
            let input = size + 1000 * n;
            let cached =
                [('H', input - 1000), ('p', size - 1000)].iter().find(|(own, _)| *own == kind).map_or(0, |hit| hit.1);
            s.spend(input, cached, 50).look(size + n)
        })
    }

    #[test]
    fn only_a_large_context_that_was_dependably_cached_counts() {
        responses(working(), 120_000, "mHHHmmmmmm").assert_noted("cache_collapse");
        for (size, pattern) in
            [(30_000, "mHHHmmmmmm"), (120_000, "mmmmmmmm"), (120_000, "mHmHHmHmmmmm"), (120_000, "pppppmmmmm")]
        {
            assert!(!responses(working(), size, pattern).notes("cache_collapse"), "{size} {pattern}");
        }
    }

    #[test]
    fn another_model_has_another_cache() {
        let on = |s: Scenario, model: &str| s.event(json!({"type": "session_start", "model": model}));
        let switched = on(responses(on(working(), "first"), 120_000, "mHHHH"), "second");
        assert!(!responses(switched, 130_000, "mmmmmm").notes("cache_collapse"));
    }
}
