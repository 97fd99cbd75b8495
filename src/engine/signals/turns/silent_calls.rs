//! `classic`'s trigger: three calls in a row with no text.

use super::state::Turns;
use crate::engine::signals::{Axis, Hit, Signal, StepContext};

pub fn signal() -> Signal<Turns> {
    Signal::on_step("silent_calls", Axis::ToolSpam, read).says("{n} consecutive tool calls.", "Pause and report.")
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    Hit::when(context.step.silence().calls >= 3 && !context.calls.is_empty(), context.step.silence().calls)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn any_text_resets_the_count() {
        working().classic().say("On it.").times(3, |s, n| s.look(n)).assert_stopped_by("silent_calls");
        working().classic().times(5, |s, n| s.say("Next.").look(n)).assert_quiet();
    }
}
