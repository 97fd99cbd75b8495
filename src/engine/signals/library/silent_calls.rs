use super::*;

pub fn signal() -> Signal {
    Signal::on_step("silent_calls", Axis::ToolSpam, read).says("{n} consecutive tool calls.", "Pause and report.")
}

fn read(context: &StepContext) -> Option<Hit> {
    Hit::when(context.step.silence().calls >= 3 && !context.calls.is_empty(), context.step.silence().calls)
}
