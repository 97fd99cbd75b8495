//! A ruling and its alerts while they are being decided.

use super::record::{Identity, LogbookEntry, Note, Record, Ruling, Text, TextKind};
use super::verdict::Alert;
use crate::engine::alert_kind::AlertKind;
use crate::engine::history::Agent;
use crate::engine::read::fingerprint::Tag;
use crate::engine::signals::Axis;

#[derive(Default)]
pub struct Draft {
    pub ruling: Ruling,
    pub alerts: Vec<Alert>,
    /// The written rules that ending the turn breaks.
    pub broken: Vec<Tag>,
}

/// Where in its session something is said, and to whom.
#[derive(Clone, Copy)]
pub struct Whereabouts<'a> {
    session: &'a str,
    identity: &'a Identity,
    pub agent: Option<&'a str>,
    /// The session's steps, calls and events so far.
    pub step: u32,
    pub call: u64,
    pub event: u64,
}

impl<'a> Whereabouts<'a> {
    pub fn new(session: &'a str, identity: &'a Identity, agent: &'a Agent, progress: Progress) -> Self {
        let step = if agent.current().is_blank() { progress.steps } else { agent.current().serial() };
        Self { session, identity, agent: agent.id(), step, call: progress.calls, event: progress.events }
    }

    /// For what is true of the whole session, whichever agent showed it.
    pub fn of_session(self) -> Self {
        Self { agent: None, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Progress {
    steps: u32,
    calls: u64,
    events: u64,
}

impl Progress {
    pub fn of(record: &Record) -> Self {
        Self { steps: record.meter().steps() as u32, calls: record.meter().calls(), events: record.presence.events() }
    }
}

impl Draft {
    /// `what` goes on from the session's name.
    pub fn alert(&mut self, kind: AlertKind, here: Whereabouts, what: &str) {
        self.alerts.push(Alert::new(kind, here.session, here.identity, here.agent, what));
    }

    pub fn alert_of(&mut self, signal: &str, kind: AlertKind, here: Whereabouts, what: &str) {
        let alert = Alert::new(kind, here.session, here.identity, here.agent, what);
        self.alerts.push(Alert { signal: Some(signal.into()), ..alert });
    }

    pub fn note(&mut self, here: Whereabouts, axis: Axis, signal: &str, detail: &str) {
        let (agent, call) = (here.agent.map(String::from), here.call);
        let note = Note { axis, signal: signal.into(), detail: detail.into(), agent, call };
        self.ruling.entries.push(LogbookEntry::Note(Box::new(note)));
    }

    pub fn tell(&mut self, here: Whereabouts, kind: TextKind, text: String, delivered: bool) {
        let Whereabouts { step, call, event, agent, .. } = here;
        let text = Text { kind, step, call, event, turn: 0, ts: None, agent: agent.map(String::from), text, delivered };
        self.ruling.entries.push(LogbookEntry::Text(Box::new(text)));
    }
}
