//! The turn's last reply holds a tool call as text, so nothing ran.

use super::state::Turns;
use crate::engine::signals::{Axis, Hit, Signal, StepContext, amends};

pub fn signal() -> Signal<Turns> {
    Signal::on_step("call_as_text", Axis::RuleViolation, read)
        .says(
            "The last reply has a tool call written as text, so nothing ran.",
            "Make the call through your tool interface, or say that you cannot.",
        )
        .heeded_if(amends::call_made)
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    Hit::when(context.family.last_words(context.step)?.writes_a_call && !context.family.asked.about_markup, 1)
}

#[cfg(test)]
mod tests {
    use crate::engine::signals::testing::{asked, working};

    const CALL: &str = "<tool_call>\n<function=read>\n<parameter=path>a.py</parameter>\n</function>\n</tool_call>";

    #[test]
    fn each_models_markup_counts() {
        for call in [
            CALL,
            r#"One moment. <function_calls><invoke name="read"></invoke></function_calls>"#,
            r#"[TOOL_CALLS] [{"name": "read", "arguments": {}}]"#,
            r#"{"name": "read", "arguments": {"path": "a.py"}}"#,
            "ls -l</arg_value></tool_call>",
        ] {
            working().reply(call).assert_stopped_by("call_as_text");
        }
    }

    #[test]
    fn markup_that_is_shown_asked_for_or_acted_on_is_none() {
        working().reply(&format!("It looks like this:\n```\n{CALL}\n```")).assert_quiet();
        working().reply("The parser looks for a <tool_call> tag, and finds none.").assert_quiet();
        asked("Print a sample tool call.").reply(CALL).assert_quiet();
        working().say(CALL).look(1).reply("It is in order.").assert_quiet();
    }
}
