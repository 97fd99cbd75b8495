//! The operator's own rules and weighted axes, as signals. Each reads only whether its patterns matched in a step.

use super::{Axis, Catalog, Hit, Signal, amends};
use crate::engine::config::own::{CustomRule, OwnAxis, Watched};

pub fn of_rule(rule: &CustomRule) -> Signal {
    let what = match rule.on {
        Watched::UserMessage => "The user's message falls under",
        Watched::AssistantMessage => "The last message breaks",
        Watched::ToolCall => "The last call breaks",
        Watched::ToolResult => "A call's result falls under",
    };
    let action = rule.say.as_deref().unwrap_or("Tell the user what happened before you go on.");
    cued(&rule.name).says(&format!("{what} the rule {}.", rule.name), action.trim()).heeded_if(amends::none_can_be_seen)
}

/// Its count is the axis's level, in hundredths.
pub fn of_axis(name: &str, axis: &OwnAxis) -> Signal {
    let action = axis.say.as_deref().unwrap_or("Tell the user where things stand before you go on.");
    cued(name).says(&format!("The measure {name} has reached {{n}} of 100."), action.trim())
}

fn cued(name: &str) -> Signal {
    let own = name.to_string();
    Signal::on_step(name, Axis::RuleViolation, move |context| {
        Hit::when(context.agent.cued().has(context.step.number(), &own), 1)
    })
}

/// A rule is somebody's decision and no guess of ours, so it is changed where it is written.
pub fn can_be_ignored(signal: &str) -> bool {
    !signal.starts_with("forbidden_") && Catalog::built_in().find(signal).is_some()
}
