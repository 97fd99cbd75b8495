//! What is said beside STOPs: a budget's WRAP UP, a NOTE, and alerts that need no score.

use super::budget::{Announced, BudgetStatus};
use super::draft::{Draft, Whereabouts};
use super::intake::{Incoming, TakenIn};
use super::record::{OwnLevels, Spending, TextKind};
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::wording::safe_name;
use crate::engine::config::{Settings, project};
use crate::engine::facts::Facts;
use crate::engine::history::Agent;
use crate::engine::read::effects::Effect;
use crate::engine::read::fact::Fact;
use crate::engine::signals::Axis;

/// `is_heard` says whether a WRAP UP would reach the agent now.
pub fn check_budget(
    spending: &mut Spending,
    Incoming { facts, settings, .. }: Incoming,
    agent: &Agent,
    is_heard: bool,
    here: Whereabouts,
    draft: &mut Draft,
) -> Option<BudgetStatus> {
    let open_call = matches!(facts.fact, Fact::Call { .. } | Fact::Poll).then(|| agent.open_calls().last());
    let announced = open_call.flatten().map(|call| Announced { timeout: call.facts().timeout });
    let mut news = spending.check_budget(agent.id(), announced, is_heard, settings);
    if let Some(run) = facts.run.as_ref().filter(|_| is_heard) {
        spending.check_run(run, agent.id(), announced, &mut news);
    }
    for spent in news.spent {
        draft.alert(AlertKind::BudgetSpent, here.of_session(), &format!("has spent its budget. {spent}"));
    }
    if !news.wrap_up.is_empty() {
        draft.tell(here, TextKind::WrapUp, settings.wording.wrap_up(&news.wrap_up.join(" ")), true);
    }
    match &facts.run {
        Some(run) => spending.status_in_run(run, settings, announced),
        None => spending.budget_status(settings, announced),
    }
}

/// The lessons and reminders that wait for the main agent, if this is it; or else what an own axis has to say.
pub fn take_note(
    for_main: Option<(&mut Option<Vec<String>>, &mut Vec<String>)>,
    own_levels: &mut OwnLevels,
    settings: &Settings,
) -> Option<String> {
    let mut lessons = Vec::new();
    if let Some((of_project, reminders)) = for_main {
        lessons.append(reminders);
        lessons.extend(of_project.iter_mut().flat_map(std::mem::take));
    }
    if !lessons.is_empty() {
        return Some(settings.wording.note(&lessons.join("\n")));
    }
    let axis = own_levels.take_due()?;
    Some(settings.wording.note(settings.axes.get(&axis)?.say.as_deref()?.trim()))
}

pub fn raise_alerts(facts: &Facts, taken_in: &TakenIn, here: Whereabouts, draft: &mut Draft) {
    if let Some(model) = &taken_in.unpriced_model {
        let what = format!(
            "uses the model {}, which has no price, so its budget in dollars counts it at a flagship model's.",
            safe_name(model, 80)
        );
        draft.alert(AlertKind::UnpricedModel, here.of_session(), &what);
    }
    for (kind, what) in &taken_in.consequences.alerts {
        draft.alert(*kind, here, what);
    }
    // The agent has tried to switch off what watches it, which is for a person to judge.
    let call = facts.fact.call().filter(|_| taken_in.update.described.is_some());
    let does = |effect| call.is_some_and(|call| call.facts.does(effect));
    let detail = if does(Effect::Mutes) {
        "The agent has tried to mute the monitor.".into()
    } else if does(Effect::EditsSettings) || facts.offer.is_some_and(|offer| offer.is_unreported_edit) {
        format!("The agent has changed the project's {}.", project::FILE_NAME)
    } else {
        return;
    };
    draft.alert(AlertKind::SettingsEdited, here, &format!("needs a look. {detail}"));
    draft.note(here, Axis::RuleViolation, AlertKind::SettingsEdited.name(), &detail);
}
