//! Runs events through the engine, with no server and no clock.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::engine::Engine;
use crate::engine::event::Event;
use crate::engine::facts::Facts;
use crate::engine::facts::fingerprint::Key;
use crate::engine::record::Stop;
use crate::engine::session::Session;
use crate::engine::verdict::AlertKind;

/// One session of a log.
pub struct Run {
    pub session: Session,
    pub first_stop: Option<Stop>,
    /// Every STOP and alert, in order.
    pub raised: Vec<Raised>,
    /// Events that a fault in this program kept from being scored.
    pub lost: usize,
}

/// A STOP or an alert, with the session's calls and turns so far.
#[derive(Serialize)]
pub struct Raised {
    pub kind: RaisedKind,
    /// The signal that led the STOP, or the kind of alert.
    pub name: String,
    pub call: u64,
    pub turn: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RaisedKind {
    Stop,
    Alert,
}

impl Run {
    pub fn new(id: &str) -> Self {
        Self { session: Session::new(id.into()), first_stop: None, raised: Vec::new(), lost: 0 }
    }

    pub fn observe(&mut self, engine: &Engine, facts: &Facts) {
        let judgement = engine.observe(&mut self.session, facts, None);
        self.lost += usize::from(judgement.lost);
        if let Some(stop) = judgement.stop {
            self.raise(RaisedKind::Stop, &stop.signal);
            self.first_stop.get_or_insert(stop);
        }
        // The operator hears of each STOP by an alert, which would list it twice.
        for alert in judgement.alerts.iter().filter(|alert| alert.kind != AlertKind::Stop) {
            self.raise(RaisedKind::Alert, alert.kind.name());
        }
    }

    fn raise(&mut self, kind: RaisedKind, name: &str) {
        let (call, turn) = (self.session.record().meter().calls(), self.session.history().turns());
        self.raised.push(Raised { kind, name: name.into(), call, turn });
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
