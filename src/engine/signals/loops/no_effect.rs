//! Edit, run, the same output. A run that says it passed is the healthy twin of this.

use super::repeats::gave_output;
use super::state::Loops;
use crate::engine::config::Kind;
use crate::engine::history::CallOutcome;
use crate::engine::signals::{Axis, CallContext, Hit, Signal};

/// A shorter output is the honest answer to many different runs.
const TELLING_BYTES: u32 = 60;
const FROM: u32 = 1;
const FULL: u32 = 5;

pub fn signal() -> Signal<Loops> {
    Signal::on_result("no_effect", Axis::LoopRisk, read)
        .says(
            "{call} has given the same output {n} times, whatever was edited in between.",
            "Check that the code you are changing is the code that runs.",
        )
        .costs(0.2, 0.5)
}

fn read(context: &CallContext<Loops>, outcome: &CallOutcome) -> Option<Hit> {
    let runs = matches!(context.call.facts().kind, Kind::Shell | Kind::Other);
    if !runs || outcome.passed || outcome.failed || outcome.size < TELLING_BYTES {
        return None;
    }
    let before_edit = &context.earlier[..context.earlier.len() - context.since_edit().len()];
    context.repeats(before_edit.iter().filter(|call| gave_output(call, outcome)), FROM, FULL)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{page, working};

    #[test]
    fn a_run_that_passes_may_stay_the_same() {
        let rounds = |output: String| working().times(14, |s, _| s.edit("a.py").run("python show.py", &output));
        rounds(page(1)).assert_stopped_by("no_effect");
        rounds(page(1) + "12 passed in 0.3s").assert_quiet();
    }
}
