//! The operator's own rules and weighted axes, as signals. Each reads only whether its patterns matched in a step.

use super::{Axis, Catalog, Hit, Signal, amends};
use crate::engine::config::own::{CustomRule, OwnAxis, Watched};
use crate::engine::facts::rules::RuleId;

pub fn of_rule(rule: &CustomRule, is_projects: bool) -> Signal {
    let what = match rule.on {
        Watched::UserMessage => "The user's message falls under",
        Watched::AssistantMessage => "The last message breaks",
        Watched::ToolCall => "The last call breaks",
        Watched::ToolResult => "A call's result falls under",
    };
    let action = rule.say.as_deref().unwrap_or("Tell the user what happened before you go on.");
    cued(&rule.name, is_projects)
        .says(&format!("{what} the rule {}.", rule.name), action.trim())
        .heeded_if(amends::none_can_be_seen)
}

/// Its count is the axis's level, in hundredths.
pub fn of_axis(name: &str, axis: &OwnAxis) -> Signal {
    let action = axis.say.as_deref().unwrap_or("Tell the user where things stand before you go on.");
    cued(name, false).says(&format!("The measure {name} has reached {{n}} of 100."), action.trim())
}

fn cued(name: &str, is_projects: bool) -> Signal {
    let own = name.to_string();
    Signal::on_step(name, Axis::RuleViolation, move |context| {
        context.agent.cued().has(context.step.number(), &own).then(|| Hit::breaking(RuleId { tag: 0, is_projects }))
    })
}

/// A rule is somebody's decision and no guess of ours, so it is changed where it is written.
pub fn can_be_ignored(signal: &str) -> bool {
    !signal.starts_with("forbidden_") && Catalog::built_in().find(signal).is_some()
}

/// What the person typed is lifted only by the person, in the chat or in the server's own configuration.
pub fn enforces_an_order(signal: &str) -> bool {
    let catalog = Catalog::built_in();
    catalog.find(signal).is_some_and(|id| catalog.signal(id).enforces_an_order())
}

/// Whether a project's `ignore` lifts it.
pub fn can_be_ignored_by_project(signal: &str) -> bool {
    can_be_ignored(signal) && !enforces_an_order(signal)
}
