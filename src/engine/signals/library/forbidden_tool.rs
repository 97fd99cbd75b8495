use super::*;

pub fn signal() -> Signal {
    Signal::on_call("forbidden_tool", Axis::RuleViolation, read)
        .says(
            "{call} is a tool that this project's rules forbid.",
            "Do not repeat it or reach the same end another way; tell the user what you needed it for.",
        )
        .despite_exemption()
}

fn read(context: &CallContext) -> Option<Hit> {
    breaks(context, Forbidden::Tool)
}
