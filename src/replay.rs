//! Runs events through the engine, with no server and no clock.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::engine::alert_kind::AlertKind;
use crate::engine::event::Event;
use crate::engine::facts::Facts;
use crate::engine::read::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::session::record::Stop;
use crate::engine::session::verdict::{Judgement, Verdict};
use crate::engine::{Engine, ReadingContext};

/// Nothing is stored, so the key needs to be no secret.
const KEY: Key = Key(0);

/// One session of a log.
pub struct ReplayedSession {
    pub session: Session,
    pub first_stop: Option<Stop>,
    /// Every STOP and alert, in order.
    pub raised: Vec<Raised>,
    /// Events that a fault in this program kept from being scored.
    pub lost: usize,
    /// The time of the latest event that had one.
    last_heard: Option<f64>,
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

impl ReplayedSession {
    pub fn new(id: &str) -> Self {
        Self { session: Session::new(id.into()), first_stop: None, raised: Vec::new(), lost: 0, last_heard: None }
    }

    pub fn observe(&mut self, engine: &Engine, facts: &Facts) {
        self.wait_until(facts.ts, engine);
        let judgement = engine.observe(&mut self.session, facts, None, None);
        self.note(judgement);
    }

    /// Digests an event and scores it.
    pub fn take(&mut self, engine: &Engine, event: Event) -> Verdict {
        self.wait_until(event.ts, engine);
        let judgement = engine.take(&mut self.session, Event { replayed: true, ..event }, KEY);
        self.note(judgement)
    }

    /// A replay has no clock, so silence is what lies between the events' own times.
    fn wait_until(&mut self, time: Option<f64>, engine: &Engine) {
        let patience = engine.settings().turn_failed_seconds as f64;
        if time.zip(self.last_heard).is_some_and(|(now, then)| now - then >= patience) {
            self.fall_silent();
        }
        self.last_heard = time.or(self.last_heard);
    }

    /// The end of a log counts as silence too.
    pub fn fall_silent(&mut self) {
        let last_seen = self.session.record().presence.last_seen();
        if let Some(alert) = self.session.awaits_revival().then(|| self.session.note_silence(last_seen, 0)).flatten() {
            self.raise(RaisedKind::Alert, alert.kind.name());
        }
    }

    fn note(&mut self, judgement: Judgement) -> Verdict {
        self.lost += usize::from(judgement.lost);
        for stop in judgement.stops {
            self.raise(RaisedKind::Stop, &stop.signal);
            self.first_stop.get_or_insert(stop);
        }
        // The operator hears of each STOP by an alert, which would list it twice.
        for alert in judgement.alerts.iter().filter(|alert| alert.kind != AlertKind::Stop) {
            self.raise(RaisedKind::Alert, alert.kind.name());
        }
        judgement.verdict
    }

    fn raise(&mut self, kind: RaisedKind, name: &str) {
        let (call, turn) = (self.session.record().meter().calls(), self.session.history().turns());
        self.raised.push(Raised { kind, name: name.into(), call, turn });
    }
}

/// Adds each event to what is kept for its session. Sessions come in order of first appearance.
fn by_session<T>(events: impl Iterator<Item = Event>, new: impl Fn(&str) -> T, add: impl Fn(&mut T, Event)) -> Vec<T> {
    let (mut sessions, mut places) = (Vec::new(), FxHashMap::default());
    for event in events {
        let place = places.get(&event.session).copied().unwrap_or_else(|| {
            places.insert(event.session.clone(), sessions.len());
            sessions.push(new(&event.session));
            sessions.len() - 1
        });
        add(&mut sessions[place], Event { replayed: true, ..event });
    }
    sessions
}

/// Each session's facts, to be scored again and again.
pub fn digest(engine: &Engine, events: impl Iterator<Item = Event>) -> Vec<Vec<Facts>> {
    let add = |(facts, context): &mut (Vec<_>, ReadingContext), event| facts.push(engine.digest(event, KEY, context).1);
    by_session(events, |_| Default::default(), add).into_iter().map(|(facts, _)| facts).collect()
}

pub fn score(engine: &Engine, events: impl Iterator<Item = Event>) -> Vec<ReplayedSession> {
    let mut sessions = by_session(events, ReplayedSession::new, |replayed, event| _ = replayed.take(engine, event));
    sessions.iter_mut().for_each(ReplayedSession::fall_silent);
    sessions
}
