use super::*;

pub fn signal() -> Signal {
    Signal::on_result("fruitless_searches", Axis::LoopRisk, read)
        .says(
            "{n} recent searches found nothing of use, the latest by {call}.",
            "It is probably not there: work without it, or ask the user.",
        )
        .costs(0.1, 0.48)
}

fn read(context: &CallContext, _: &Answer) -> Option<Hit> {
    let fruitless =
        |call: &Call, answer: &Answer| call.facts().kind == Kind::Search && (answer.found_nothing || answer.error);
    // One search among failures is a symptom, and a handful in a row may be a check that something is absent.
    let count = recent(context, 16, fruitless);
    Hit::graded(count, if count <= 5 { count as f32 } else { 5.0 + (count - 5) as f32 / 4.0 }, 2, 7)
}
