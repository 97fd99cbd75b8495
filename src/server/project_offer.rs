//! Decides which settings a session takes from the files that its hook has found.
//!
//! The person's change counts from the next call. A change that the agent's own call made may tighten the session's
//! settings, and loosens nothing. This is settled before the payload's events are read, as the settings say how.

use super::App;
use crate::engine::event::{Body, Event, Json};
use crate::engine::facts::Offer;
use crate::engine::read::call::CallFacts;
use crate::engine::read::effects::Effect;
use crate::engine::read::fingerprint::hash;
use crate::hosts::HookAnswer;

impl App {
    /// Gives the payload's first event the settings to take, if they have changed, and `answer` what to tell the person.
    pub(super) async fn settle_project(
        &self,
        extras: &Json,
        events: &mut [Event],
        answer: &mut HookAnswer,
    ) -> Option<Offer> {
        let nearest = extras["project"].as_str()?.to_string();
        let outer = extras["outer_projects"].items().filter_map(|text| text.as_str().map(String::from));
        let files = self.engine().read_project_files([nearest].into_iter().chain(outer).collect());
        answer.narrowings.clone_from(&files.narrowings);
        if let Some((place, cause)) = &files.mistake {
            answer.mistake = Some(cause.clone());
            answer.mistake_in = *place;
        }
        let (offered, session) = (files.json.clone()?, &events.first()?.session);
        let mut offer = Offer { hash: hash(offered.as_bytes()), is_unreported_edit: false };
        let known = self.store.glance(session, |known| known.record().sender.clone()).await;
        let (last_offer, current) =
            known.clone().map(|sender| (sender.offered_project, sender.project)).unwrap_or_default();
        // A file that is half saved must not cost a session the rules that it has.
        let is_partial = files.mistake.is_some() || extras["project_unread"] == true;
        if last_offer == Some(offer.hash) || (is_partial && current.is_some()) {
            return None;
        }
        let suspects = if known.is_some() { Box::pin(self.suspects(events)).await } else { Vec::new() };
        offer.is_unreported_edit =
            !suspects.is_empty() && !suspects.iter().any(|call| call.does(Effect::EditsSettings));
        events[0].settings =
            if suspects.is_empty() { Some(offered) } else { self.engine().tightened(current.as_deref(), &offered) };
        Some(offer)
    }

    /// The calls that may have changed the files: those still running, and those whose result this payload brings.
    async fn suspects(&self, events: &[Event]) -> Vec<CallFacts> {
        let running = self.store.read(&events[0].session, |session| {
            let calls = session.history().agents().iter().flat_map(|agent| agent.open_calls());
            Vec::from_iter(calls.map(|call| call.facts().clone()))
        });
        let mut calls = running.await.unwrap_or_default();
        // A transcript's earlier calls come again with each payload, and their results only as supplements.
        let answered = Vec::from_iter(events.iter().filter_map(|event| match &event.body {
            Body::ToolResult { call_id, .. } if !event.hints.supplement => Some(call_id),
            _ => None,
        }));
        let has_just_run = |event: &&Event| match &event.body {
            Body::ToolCall { call_id, .. } => answered.contains(&call_id),
            body => matches!(body, Body::ToolResult { .. }) && !event.hints.supplement,
        };
        for event in events.iter().filter(has_just_run) {
            // Without the project's `tools`, which could hide the edit.
            let mut context = self.context_for(event).await;
            context.project = None;
            let (_, facts) = self.engine().digest(event.clone(), self.store.key(), &mut context);
            calls.extend(facts.fact.call().map(|call| call.facts.clone()));
        }
        calls.retain(CallFacts::may_edit_settings);
        calls
    }
}
