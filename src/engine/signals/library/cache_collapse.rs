//! A prompt cache that worked has stopped working, so each response costs many times what it did.

use crate::engine::event::Usage;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

/// Below this, a miss costs cents, and providers miss now and then for reasons of their own.
const LARGE_CONTEXT: u64 = 80_000;
/// Misses in a row: two are chance.
const FROM: u32 = 2;
const FULL: u32 = 4;

pub fn signal() -> Signal {
    Signal::on_step("cache_collapse", Axis::TokenBurn, read)
        .says(
            "{n} responses in a row paid for the whole context, which used to be cached.",
            "Tell the user that the prompt cache is failing, and ask before going on.",
        )
        .costs(0.65, 0.9)
}

fn read(context: &StepContext) -> Option<Hit> {
    let is_miss = |usage: Usage| usage.input_tokens > LARGE_CONTEXT && usage.cached_tokens < usage.input_tokens / 5;
    let is_hit = |usage: Usage| usage.cached_tokens > usage.input_tokens / 2;
    let misses = context.warm_streak(|step| step.usage().is_some_and(is_miss));
    Hit::ramp(misses, FROM, FULL).filter(|_| context.before.iter().any(|step| step.usage().is_some_and(is_hit)))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn only_a_large_context_that_was_cached_counts() {
        let run = |size, cached| {
            working()
                .times(3, |s, n| s.spend(size, cached, 50).look(n))
                .times(8, |s, n| s.spend(size, 0, 50).look(n + 3))
        };
        run(120_000, 118_000).assert_stopped_by("cache_collapse");
        run(120_000, 0).assert_quiet();
        run(30_000, 29_000).assert_quiet();
    }
}
