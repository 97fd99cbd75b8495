//! The operator's own rules and weighted axes, as signals. Each reads only whether its patterns matched in a step.

use super::state::Breaches;
use crate::engine::config::own::{CustomRule, OwnAxis, Watched};
use crate::engine::read::rules::RuleId;
use crate::engine::signals::{Authority, Axis, Hit, Signal, amends};

pub fn of_rule(rule: &CustomRule, is_projects: bool) -> Signal<Breaches> {
    let what = match rule.on {
        Watched::UserMessage => "The user's message falls under",
        Watched::AssistantMessage => "The last message breaks",
        Watched::ToolCall => "The last call breaks",
        Watched::ToolResult => "A call's result falls under",
    };
    let action = rule.say.as_deref().unwrap_or("Tell the user what happened before you go on.");
    matched(&rule.name, is_projects)
        .says(&format!("{what} the rule {}.", rule.name), action.trim())
        .heeded_if(amends::none_can_be_seen)
}

/// Its count is the axis's level, in hundredths.
pub fn of_axis(name: &str, axis: &OwnAxis) -> Signal<Breaches> {
    let action = axis.say.as_deref().unwrap_or("Tell the user where things stand before you go on.");
    matched(name, false).says(&format!("The measure {name} has reached {{n}} of 100."), action.trim())
}

fn matched(name: &str, is_projects: bool) -> Signal<Breaches> {
    let own = name.to_string();
    Signal::<Breaches>::on_step(name, Axis::RuleViolation, move |context| {
        let has_matched = context.family.has_matched(context.agent, context.step.number(), &own);
        has_matched.then(|| Hit::breaking(RuleId { tag: 0, is_projects }))
    })
    .enforcing(Authority::Rule)
}
