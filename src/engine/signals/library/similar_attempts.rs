use super::*;

pub fn signal() -> Signal {
    Signal::on_result("similar_attempts", Axis::LoopRisk, read)
        .says(
            "{n} attempts have been nearly the same, the latest by {call}.",
            "Small variations are not working: try something different in kind.",
        )
        .costs(0.05, 0.33)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    let call = context.call;
    if call.facts().size < LONG_INPUT || matches!(call.facts().kind, Kind::Plan | Kind::Delegate) {
        return None;
    }
    let similar = |other: &&Call| {
        other.facts().tool == call.facts().tool
            && other.file() == call.file()
            && other.facts().sketch.similarity(&call.facts().sketch) >= 0.7
    };
    repeats(context, context.earlier.iter().filter(similar), 2, 8)
}
