use super::*;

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
    let latest = output(context.step).filter(|tokens| *tokens >= 800.0)?;
    Hit::ramp(growth([latest].into_iter().chain(context.earlier.iter().rev().map_while(output)), 1.15), 4, 6)
}
