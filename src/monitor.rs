//! The engine for programs that would sooner link it than run a server.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use crate::config::{Config, ConfigError};
use crate::engine::Engine;
use crate::engine::event::{Event, wire};
use crate::engine::read::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::session::verdict::Verdict;

/// Scores events in this process. It has no clock, thread or store, and keeps a session until it is told to
/// [`forget`](Self::forget) it.
pub struct Monitor {
    engine: Engine,
    key: Key,
    sessions: HashMap<String, Session>,
    lost_events: u64,
}

/// Why events were refused. The message names the event's position, the field and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EventError(String);

impl Monitor {
    /// A monitor with the calibrated profile and no rules.
    pub fn new() -> Self {
        Self::with(&Config::default()).expect("the defaults are valid")
    }

    /// A monitor with the profile, rules, budget, wording and tools of a configuration file.
    ///
    /// # Errors
    ///
    /// If the file, or a profile that it names, cannot be read or is invalid.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::with(&Config::from_file(path.as_ref())?)
    }

    fn with(config: &Config) -> Result<Self, ConfigError> {
        let key = Key(RandomState::new().hash_one(()));
        Ok(Self { engine: config.engine()?, key, sessions: HashMap::new(), lost_events: 0 })
    }

    /// Scores what `POST /events` takes: one event in JSON, an array of them, or JSON Lines. Gives a verdict for each.
    ///
    /// # Errors
    ///
    /// If any event is malformed, in which case none is applied.
    pub fn observe(&mut self, json: impl AsRef<[u8]>) -> Result<Vec<Verdict>, EventError> {
        let batch = wire::parse_batch(json.as_ref()).map_err(|error| EventError(error.to_string()))?;
        self.engine.check(&batch).map_err(EventError)?;
        let score = |event: Event| {
            let session = self.sessions.entry(event.session.clone()).or_insert_with_key(|id| Session::new(id.clone()));
            let judgement = self.engine.take(session, event, self.key);
            self.lost_events += u64::from(judgement.lost);
            judgement.verdict
        };
        Ok(batch.events.into_iter().map(score).collect())
    }

    /// How many events a fault in this library has kept from being scored. Each got a verdict with its agent's standing
    /// health and nothing to inject, and the events after it are scored as usual.
    pub fn lost_events(&self) -> u64 {
        self.lost_events
    }

    /// Drops a session's state. Returns whether there was any.
    pub fn forget(&mut self, session: &str) -> bool {
        self.sessions.remove(session).is_some()
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Monitor")
            .field("profile", &self.engine.profile().name())
            .field("sessions", &self.sessions.len())
            .finish()
    }
}
