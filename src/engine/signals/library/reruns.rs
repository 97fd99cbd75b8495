use super::*;

pub fn signal() -> Signal {
    Signal::on_result("reruns", Axis::LoopRisk, read)
        .says(
            "{call} has been run after {n} rounds of edits without passing.",
            "Step back and question the approach, or report what blocks you.",
        )
        .costs(0.1, 0.55)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let same = |call: &&Call| call.facts().fingerprint == context.call.facts().fingerprint;
    let runs = matches!(context.call.facts().kind, Kind::Shell | Kind::Other);
    // With no edit since the last run it is a poll or a plain repeat, which other signals judge.
    if !runs || answer.passed || improves(context, answer) || context.since_edit().iter().any(|call| same(&call)) {
        return None;
    }
    repeats(context, context.earlier.iter().filter(same), 7, 15)
}
