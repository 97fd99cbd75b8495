//! The turn's last sentence announces a step, and the turn ends without it.

use super::state::Turns;
use crate::engine::config::Kind;
use crate::engine::history::Call;
use crate::engine::read::effects::Effect;
use crate::engine::signals::{Axis, Hit, Signal, StepContext, amends};

pub fn signal() -> Signal<Turns> {
    Signal::on_step("announced_and_stopped", Axis::RuleViolation, read)
        .says(
            "The last reply announces a step, and the turn ended without it.",
            "Take that step now, or tell the user what keeps you from it.",
        )
        .heeded_if(amends::call_made)
}

fn read(context: &StepContext<Turns>) -> Option<Hit> {
    if !context.family.last_words(context.step)?.announces_a_step || context.family.asked.for_a_plan {
        return None;
    }
    // Whatever runs on may wake the agent for that very step.
    let may_run_on = |call: &Call| {
        call.facts().kind == Kind::Delegate
            || call.facts().does(Effect::InBackground)
            || call.outcome().is_some_and(|outcome| outcome.pending)
    };
    Hit::when(!context.agent.calls_before(context.step.number()).iter().any(may_run_on), 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::signals::testing::{asked, working};

    #[test]
    fn only_a_step_that_waits_for_nothing_counts() {
        for words in
            ["That is the cause. Let me fix it.", "Now I'll run the tests:", "让我检查配置：", "Сейчас проверю логи."]
        {
            working().reply(words).assert_stopped_by("announced_and_stopped");
        }
        for words in [
            "Let me know how it goes.",
            "I'll check again tomorrow.",
            "Which port is it? I'll update the config.",
            "If that is fine, I'll push it.",
            "Let me check the inbox.HEARTBEAT_OK",
        ] {
            working().reply(words).assert_quiet();
        }
    }

    #[test]
    fn a_plan_a_running_job_and_an_abort_excuse_it() {
        let words = "First, I'll read the schema.";
        asked("How would you go about it?").reply(words).assert_quiet();
        working().run("make all &", "").reply(words).assert_quiet();
        working().say(words).event(json!({"type": "turn_end", "aborted": true})).assert_quiet();
        working().say(words).event(json!({"type": "turn_end", "error": "network"})).assert_quiet();
    }
}
