//! How much of what there is to say reaches a session's agents.

use super::record::Record;
use crate::engine::config::Settings;
use crate::engine::facts::Facts;
use crate::engine::read::fingerprint::hash;

pub enum InjectionPolicy<'a> {
    Full,
    /// Its project only observes, which lifts neither the person's bans nor this server's own rules and budget.
    OnlyFor(&'a Settings),
    /// By chance it is among the sessions that are only observed. Its budget still speaks.
    HeldOut,
    Silent,
}

impl<'a> InjectionPolicy<'a> {
    pub fn of(session: &str, record: &Record, settings: &'a Settings, facts: &Facts) -> Self {
        match settings.server.as_deref() {
            _ if facts.replayed || facts.hints.traced => Self::Silent,
            _ if record.speaks(settings) && is_held_out(session, settings.holdout) => Self::HeldOut,
            _ if record.speaks(settings) => Self::Full,
            Some(server) if record.speaks(server) => Self::OnlyFor(server),
            _ => Self::Silent,
        }
    }

    pub fn allows(&self, is_binding: impl FnOnce(&Settings) -> bool) -> bool {
        match self {
            Self::Full => true,
            Self::OnlyFor(server) => is_binding(server),
            Self::HeldOut | Self::Silent => false,
        }
    }

    pub fn allows_budget(&self, facts: &Facts) -> bool {
        matches!(self, Self::HeldOut) || self.allows(|server| !server.budget.is_empty() || facts.run.is_some())
    }
}

/// By the id alone, so that every replica and every restart decides alike.
fn is_held_out(session: &str, share: f64) -> bool {
    share > 0.0 && (hash(session.as_bytes()) >> 11) as f64 / ((1u64 << 53) as f64) < share
}
