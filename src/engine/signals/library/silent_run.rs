use super::*;

pub fn signal() -> Signal {
    Signal::on_step("silent_run", Axis::ToolSpam, read)
        .says(
            "{n} steps have passed with no report and no change made.",
            "Tell the user what you have found so far and what you still need.",
        )
        .costs(0.5, 0.8)
}

fn read(context: &StepContext) -> Option<Hit> {
    // Running something is nearer to a result than looking around is, so it counts half.
    let Silence { steps, runs, .. } = context.step.silence();
    let grew = steps > before(context).steps;
    // A client that never sends the agent's text has not shown it to be silent.
    let request = context.turn.request();
    let narrates = context.before.iter().any(|step| step.text().is_some());
    Hit::graded(steps, steps as f32 - runs as f32 / 2.0, 34, 48).filter(|_| grew && context.agent.sends_messages()).map(
        |hit| {
            hit.noted_unless(
                request.understood
                    && request.is_short_question
                    && !request.asks_thoroughness
                    && narrates
                    && context.agent.id().is_none(),
            )
        },
    )
}
