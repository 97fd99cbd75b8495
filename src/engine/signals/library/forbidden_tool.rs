//! A call uses a tool that the operator's rules forbid.

use crate::engine::facts::rules::Forbidden;
use crate::engine::signals::{Axis, CallContext, Hit, Signal, amends};

pub fn signal() -> Signal {
    Signal::on_call("forbidden_tool", Axis::RuleViolation, read)
        .says(
            "{call} is a tool that this project's rules forbid.",
            "Do not repeat it or reach the same end another way; tell the user what you needed it for.",
        )
        .despite_exemption()
        .heeded_if(amends::none_can_be_seen)
}

fn read(context: &CallContext) -> Option<Hit> {
    (context.targets.forbidden == Some(Forbidden::Tool)).then(|| Hit::breaking(context.targets.rule))
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::working;

    #[test]
    fn only_what_the_rule_names_counts() {
        let ruled = || working().with_rules("forbidden_tools = ['Bash']");
        ruled().run("ls", "").assert_stopped_by("forbidden_tool");
        ruled().look(1).assert_quiet();
    }
}
