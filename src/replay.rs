//! Runs events through the engine, with no server and no clock.

use rustc_hash::FxHashMap;

use crate::engine::Engine;
use crate::engine::event::Event;
use crate::engine::facts::Facts;
use crate::engine::facts::fingerprint::Key;
use crate::engine::record::Stop;
use crate::engine::session::Session;

/// One session of a log.
pub struct Run {
    pub session: Session,
    pub first_stop: Option<Stop>,
    /// Events that a fault in this program kept from being scored.
    pub lost: usize,
}

impl Run {
    pub fn new(id: &str) -> Self {
        Self { session: Session::new(id.into()), first_stop: None, lost: 0 }
    }

    pub fn observe(&mut self, engine: &Engine, facts: &Facts) {
        let judgement = engine.observe(&mut self.session, facts, None);
        self.lost += usize::from(judgement.lost);
        self.first_stop = self.first_stop.take().or(judgement.stop);
    }
}

/// Digests events one at a time, and adds each to what is kept for its session. Sessions come in order of first
/// appearance.
pub fn by_session<T>(
    engine: &Engine,
    events: impl Iterator<Item = Event>,
    new: impl Fn(&str) -> T,
    add: impl Fn(&mut T, Facts),
) -> Vec<T> {
    let (mut sessions, mut places, mut projects) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    for event in events {
        projects.extend(event.settings.clone().map(|settings| (event.session.clone(), settings)));
        let project = projects.get(&event.session);
        // Nothing is stored, so the key needs to be no secret.
        let (id, facts) = engine.digest(Event { replayed: true, ..event }, Key::default(), project);
        let place = *places.entry(id).or_insert_with_key(|id| {
            sessions.push(new(id));
            sessions.len() - 1
        });
        add(&mut sessions[place], facts);
    }
    sessions
}

pub fn score(engine: &Engine, events: impl Iterator<Item = Event>) -> Vec<Run> {
    by_session(engine, events, Run::new, |run, facts| run.observe(engine, &facts))
}
