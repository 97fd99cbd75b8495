use super::*;

pub fn signal() -> Signal {
    Signal::on_result("failure_streak", Axis::LoopRisk, read)
        .says(
            "{n} steps in a row have failed, the latest in {call}.",
            "Reread the errors and find what they share before another try.",
        )
        .costs(0.42, 1.2)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let steps = context.earlier.chunk_by(|a, b| a.step() == b.step()).rev();
    let streak = steps.take_while(|calls| calls.iter().all(Call::failed)).flatten();
    repeats(context, streak, 2, 18).filter(|_| answer.failed && !improves(context, answer))
}
