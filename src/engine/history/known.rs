//! Whether history has an event already, as far as that can be told without reading its content.
//!
//! A hook sends the last few responses again with each payload, in case an earlier hook was missed.

use super::agent::Agent;
use super::call::Call;
use crate::engine::event::{Body, Decision, Event};
use crate::engine::read::fingerprint::Key;

impl Agent {
    /// Only for a host's events, whose ids and names are firm. `false` is always safe.
    pub fn knows(&self, event: &Event, key: Key) -> bool {
        let step = event.step.as_ref().and_then(|name| self.named_step(Some(key.fingerprint(name))));
        if !event.hints.hosted || (event.step.is_some() && step.is_none()) {
            return false;
        }
        match &event.body {
            Body::ToolCall { call_id, .. } => {
                self.call_with_id(call_id, key).is_some_and(|call| call.was_announced() && call.facts().size > 0)
            }
            Body::ToolResult { call_id, error, .. } if event.hints.supplement => {
                let outcome = self.call_with_id(call_id, key).and_then(Call::outcome);
                outcome.is_some_and(|outcome| outcome.error || *error != Some(true))
            }
            Body::Approval { call_id, decision: Decision::Denied, feedback: None } if event.hints.supplement => {
                self.call_with_id(call_id, key).is_some_and(Call::is_denied)
            }
            Body::AssistantMessage { text, usage, .. } => step.map(|number| self.step(number)).is_some_and(|step| {
                let has_text = text.len() <= step.text().map_or(0, |known| known.bytes as usize);
                step.has_message() && self.sends_messages && has_text && (usage.is_none() || *usage == step.usage())
            }),
            _ => false,
        }
    }

    pub fn call_with_id(&self, id: &Option<String>, key: Key) -> Option<&Call> {
        let id = key.fingerprint(id.as_ref()?);
        self.calls.iter().rfind(|call| call.id() == Some(id))
    }
}
