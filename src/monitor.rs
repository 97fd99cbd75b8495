//! The engine for programs that would sooner link it than run a server.

use std::collections::HashMap;
use std::path::Path;

use crate::config::{Config, ConfigError};
use crate::engine::Engine;
use crate::engine::event::{Event, wire};
use crate::engine::facts::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::verdict::Verdict;

/// Scores events in this process. It has no clock, thread or store, and keeps a session until it is told to
/// [`forget`](Self::forget) it.
pub struct Monitor {
    engine: Engine,
    key: Key,
    sessions: HashMap<String, Session>,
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
        Ok(Self { engine: config.engine()?, key: Key(crate::store::random()), sessions: HashMap::new() })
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
            let kept = || self.sessions.get(&event.session)?.record().project().cloned();
            let project = event.settings.clone().or_else(kept);
            let (id, facts) = self.engine.digest(event, self.key, project.as_ref());
            let session = self.sessions.entry(id).or_insert_with_key(|id| Session::new(id.clone()));
            self.engine.observe(session, &facts, None).verdict
        };
        Ok(batch.events.into_iter().map(score).collect())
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
