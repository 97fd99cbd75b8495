use super::*;

pub fn signal() -> Signal {
    Signal::on_step("cache_collapse", Axis::TokenBurn, read)
        .says(
            "{n} responses in a row paid for the whole context, which used to be cached.",
            "Tell the user that the prompt cache is failing, and ask before going on.",
        )
        .costs(0.65, 0.9)
}

fn read(context: &StepContext) -> Option<Hit> {
    let misses = |step: &Step| {
        step.usage().is_some_and(|usage| usage.input_tokens > 80_000 && usage.cached_tokens < usage.input_tokens / 5)
    };
    let hits = |usage: Usage| usage.cached_tokens > usage.input_tokens / 2;
    Hit::ramp(streak(context, misses), 2, 4)
        .filter(|_| context.before.iter().any(|step| step.usage().is_some_and(hits)))
}
