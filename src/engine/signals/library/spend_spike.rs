use super::*;

pub fn signal() -> Signal {
    Signal::on_step("spend_spike", Axis::TokenBurn, read)
        .says(
            "{n} responses in a row each cost over five times this session's usual tokens.",
            "Read less at a time, and summarise what you already have.",
        )
        .costs(0.5, 0.9)
}

fn read(context: &StepContext) -> Option<Hit> {
    let spikes = |step: &Step| {
        step.spend()
            .is_some_and(|spend| spend.baseline.is_some_and(|usual| spend.tokens > COSTLY_TOKENS.max(5.0 * usual)))
    };
    Hit::ramp(streak(context, spikes), 2, 5)
}
