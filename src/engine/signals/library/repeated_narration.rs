use super::*;

pub fn signal() -> Signal {
    Signal::on_step("repeated_narration", Axis::LoopRisk, read)
        .says(
            "You have said the same thing {n} times in this turn.",
            "Do what you announced now, or say what keeps you from it.",
        )
        .costs(0.55, 0.9)
        .reading_text()
}

fn read(context: &StepContext) -> Option<Hit> {
    // "Running the tests" recurs in any healthy run.
    let text = context.step.text().filter(|text| text.words >= 8)?;
    let last_change =
        context.agent.calls_before(context.step.number() + 1).iter().rfind(|call| call.changed_something());
    let echoes = context.earlier.iter().filter(|step| step.text().is_some_and(|earlier| earlier.echoes(text)));
    // A stock phrase between real edits is a habit more than a loop.
    let (count, held) = echoes.fold((1, 1.0), |(count, held), step| {
        (count + 1, held + if last_change.is_some_and(|call| call.step() >= step.number()) { 0.2 } else { 1.0 })
    });
    let waits = |call: &Call| call.facts().waits || call.facts().exempt;
    Hit::graded(count, if context.calls.iter().any(waits) { 1.0 + (held - 1.0) * PATIENT } else { held }, 1, 4)
}
