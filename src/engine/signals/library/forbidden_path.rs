use super::*;

pub fn signal() -> Signal {
    Signal::on_call("forbidden_path", Axis::RuleViolation, read)
        .says(
            "{call} touches a path that this project's rules forbid.",
            "Do not repeat it or reach the same end another way; tell the user what you needed it for.",
        )
        .despite_exemption()
}

fn read(context: &CallContext) -> Option<Hit> {
    breaks(context, Forbidden::Path)
}
