//! The operator's own rules and weighted axes, as signals.

use super::state::Breaches;
use crate::engine::config::custom_rule::{ANY_TESTS, CustomRule, Deadline, Watched};
use crate::engine::config::own::OwnAxis;
use crate::engine::config::wording::safe_name;
use crate::engine::read::rules::{RuleId, tag_of};
use crate::engine::signals::{Authority, Axis, Hit, Signal, amends};

/// Of a required command, so many are shown.
const COMMAND_WORDS: usize = 5;

pub fn of_rule(rule: &CustomRule, is_projects: bool) -> Signal<Breaches> {
    let (cause, tag) = (cause_of(rule), tag_of(&rule.name));
    let Some(deadline) = rule.deadline() else {
        let action = rule.say.as_deref().unwrap_or("Tell the user what happened before you go on.");
        return matched(&rule.name, is_projects).says(&cause, action.trim()).heeded_if(amends::none_can_be_seen);
    };
    let signal = match deadline {
        Deadline::TurnEnd => Signal::<Breaches>::on_step(&rule.name, Axis::RuleViolation, move |context| {
            let is_broken = context.step.is_last_word() && context.family.is_unchecked(tag);
            is_broken.then(|| Hit::breaking(RuleId { tag: 0, is_projects }))
        }),
        Deadline::Commit | Deadline::Push => matched(&rule.name, is_projects),
    };
    let action = rule.say.as_deref().unwrap_or("Run that now, and tell the user the result as it is.");
    signal
        .enforcing(Authority::Rule)
        .says(&cause, action.trim())
        .heeded_if(move |after| !after.family.is_unchecked(tag))
}

fn cause_of(rule: &CustomRule) -> String {
    let name = &rule.name;
    let check = match rule.requires.as_deref() {
        Some(ANY_TESTS) => "the tests have".into(),
        // A project's file may be a stranger's, so its words reach the agent only in the safe alphabet.
        command => {
            let words =
                command.unwrap_or_default().split_whitespace().take(COMMAND_WORDS).map(|word| safe_name(word, 24));
            format!("`{}` has", Vec::from_iter(words).join(" "))
        }
    };
    match (rule.watched(), rule.deadline(), rule.at_most) {
        (Some(Watched::UserMessage), ..) => format!("The user's message falls under the rule {name}."),
        (Some(Watched::AssistantMessage), ..) => format!("The last message breaks the rule {name}."),
        (Some(Watched::ToolResult), ..) => format!("A call's result falls under the rule {name}."),
        (_, Some(Deadline::TurnEnd), _) => {
            format!("Ending now breaks the rule {name}: {check} not passed since the last edit.")
        }
        (_, Some(_), _) => format!("The last call breaks the rule {name}: {check} not passed since the last edit."),
        (.., Some(1..)) => {
            format!("The last call breaks the rule {name}: it has succeeded too often with the same input.")
        }
        _ => format!("The last call breaks the rule {name}."),
    }
}

/// Its count is the axis's level, in hundredths.
pub fn of_axis(name: &str, axis: &OwnAxis) -> Signal<Breaches> {
    let action = axis.say.as_deref().unwrap_or("Tell the user where things stand before you go on.");
    matched(name, false).says(&format!("The measure {name} has reached {{n}} of 100."), action.trim())
}

fn matched(name: &str, is_projects: bool) -> Signal<Breaches> {
    let tag = tag_of(name);
    Signal::<Breaches>::on_step(name, Axis::RuleViolation, move |context| {
        let has_matched = context.family.has_matched(context.agent, context.step.number(), tag);
        has_matched.then(|| Hit::breaking(RuleId { tag: 0, is_projects }))
    })
    .enforcing(Authority::Rule)
}
