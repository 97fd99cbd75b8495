//! Edit, run, the same wrong output. A run that says it passed is the healthy twin of this.

use super::*;

pub fn signal() -> Signal {
    Signal::on_result("no_effect", Axis::LoopRisk, read)
        .says(
            "{call} has given the same output {n} times, whatever was edited in between.",
            "Check that the code you are changing is the code that runs.",
        )
        .costs(0.2, 0.5)
}

fn read(context: &CallContext, answer: &Answer) -> Option<Hit> {
    let runs = matches!(context.call.facts().kind, Kind::Shell | Kind::Other);
    if !runs || answer.passed || answer.failed || answer.size < 60 {
        return None;
    }
    let before_change = &context.earlier[..context.earlier.len() - context.since_edit().len()];
    repeats(context, before_change.iter().filter(|call| same_output(call, answer)), 1, 5)
}
