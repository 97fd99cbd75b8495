//! What a session has said of itself, and the project's settings that it has been given.

use std::sync::Arc;

use crate::engine::event::{Labels, Mode, Start};
use crate::engine::facts::Facts;
use crate::engine::limits::{self, push_capped};

#[apply(stored)]
pub struct Identity {
    pub cwd: Option<String>,
    pub repo: Option<String>,
    /// The first that was named. A session never changes hands.
    pub user: Option<Arc<str>>,
    /// The user is known by a member's token, and not only by the client's word.
    is_members: bool,
    pub host: Option<String>,
    pub model: Option<String>,
    pub labels: Labels,
    pub profile: Option<String>,
    pub mode: Option<Mode>,
}

impl Identity {
    pub(super) fn start(&mut self, start: &Start, is_hosted: bool) {
        let Self { cwd, repo, host, model, profile, mode, .. } = self;
        // A host reports its shell's present folder, and the session belongs to where it began.
        let new_cwd = if is_hosted && cwd.is_some() { &None } else { &start.cwd };
        let new_repo = if is_hosted && repo.is_some() { &None } else { &start.repo };
        for (kept, new) in
            [(cwd, new_cwd), (repo, new_repo), (host, &start.host), (model, &start.model), (profile, &start.profile)]
        {
            if new.is_some() {
                kept.clone_from(new);
            }
        }
        *mode = start.mode.or(*mode);
        if self.user.is_none() {
            self.user = start.user.as_deref().map(Arc::from);
        }
    }

    pub(super) fn belong_to(&mut self, member: &Arc<str>) {
        self.user.get_or_insert_with(|| member.clone());
        self.is_members = true;
    }

    pub fn member(&self) -> Option<&Arc<str>> {
        self.user.as_ref().filter(|_| self.is_members)
    }

    /// Whether a host's start, with these labels, would change nothing.
    pub fn has_all_of(&self, start: &Start, labels: &Labels) -> bool {
        let fields = [(&self.host, &start.host), (&self.model, &start.model), (&self.profile, &start.profile)];
        fields.iter().all(|(kept, new)| new.is_none() || kept == new)
            && (self.cwd.is_some() || start.cwd.is_none())
            && (self.repo.is_some() || start.repo.is_none())
            && (self.user.is_some() || start.user.is_none())
            && (start.mode.is_none() || start.mode == self.mode)
            && labels.iter().all(|(key, value)| self.labels.get(key) == Some(value))
    }

    /// Returns how many there was no room for.
    pub(super) fn add_labels(&mut self, labels: &Labels) -> u64 {
        let mut dropped = 0;
        for (key, value) in labels {
            if self.labels.len() < limits::LABELS || self.labels.contains_key(key) {
                self.labels.insert(key.clone(), value.clone());
            } else {
                dropped += 1;
            }
        }
        dropped
    }
}

/// What its client or its hooks have sent beside the events.
#[apply(stored)]
pub struct Sender {
    /// Its project's settings, as JSON.
    pub project: Option<Arc<str>>,
    /// The hash of the settings that its hooks last found. They differ from `project` after the agent's own edit.
    pub offered_project: Option<u64>,
    /// The ids of its hooks' latest payloads.
    pub payloads: Vec<u64>,
}

impl Sender {
    /// Returns whether the project's settings have changed.
    pub(super) fn hear(&mut self, facts: &Facts) -> bool {
        self.offered_project = facts.offer.map(|offer| offer.hash).or(self.offered_project);
        if let Some(id) = facts.payload {
            push_capped(&mut self.payloads, id, limits::PAYLOAD_IDS);
        }
        let has_changed = facts.settings.is_some() && facts.settings != self.project;
        if has_changed {
            self.project.clone_from(&facts.settings);
        }
        has_changed
    }
}
