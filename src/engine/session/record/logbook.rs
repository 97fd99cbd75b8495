//! What a session was told and how it fared: its STOPs, texts, notes and timeline. Rulings write it.

use super::alerts::PastAlert;
use super::notes::Notes;
use super::ruling::LogbookEntry;
use super::status_changes::{StatusChange, rfc3339};
use super::stops::{Stop, StopLog};
use super::texts::Text;
use super::timeline::Timeline;
use crate::engine::limits::{self, push_capped};
use crate::engine::scoring::StopLedger;

#[apply(stored)]
pub struct Logbook {
    pub timeline: Timeline,
    pub stops: StopLog,
    pub notes: Notes,
    pub texts: Vec<Text>,
    pub alerts: Vec<PastAlert>,
    #[serde(rename = "moments")]
    pub status_changes: Vec<StatusChange>,
    /// Texts, alerts and changes of status that were let go at their caps.
    lost: u64,
}

/// When an entry is written.
#[derive(Clone, Copy)]
pub struct When {
    /// Unix milliseconds: the event's `ts`, else the server's clock, else 0.
    pub time: u64,
    pub turn: u32,
}

impl When {
    pub fn ts(self) -> Option<String> {
        (self.time > 0).then(|| rfc3339(self.time))
    }
}

impl Logbook {
    pub fn add_alert(&mut self, alert: PastAlert) {
        self.lost += u64::from(push_capped(&mut self.alerts, alert, limits::ALERTS));
    }

    pub(super) fn write(&mut self, entry: &LogbookEntry, when: When) {
        match entry.clone() {
            LogbookEntry::Raised(stop) => self.stops.raise(Stop { ts: when.ts(), turn: when.turn, ..*stop }),
            LogbookEntry::Given { stop, call, event, detail, text } => self.stops.give(stop, call, event, detail, text),
            LogbookEntry::Missed { stop, detail } => self.stops.miss(stop, detail),
            LogbookEntry::Carried { stop, text } => self.stops.carry(stop, text),
            LogbookEntry::Settled { stop, outcome } => self.stops.settle(stop, outcome),
            LogbookEntry::Sequel { stop, cleared } => self.stops.note_sequel(stop, cleared),
            LogbookEntry::Text(text) => {
                let text = Text { ts: when.ts(), turn: when.turn, ..*text };
                self.lost += u64::from(push_capped(&mut self.texts, text, limits::TEXTS));
            }
            LogbookEntry::Note(note) => self.notes.add(*note),
        }
    }

    pub(super) fn add_status_change(&mut self, change: StatusChange) {
        self.lost += u64::from(push_capped(&mut self.status_changes, change, limits::STATUS_CHANGES));
    }

    pub fn dropped(&self) -> u64 {
        self.lost + self.timeline.dropped() + self.stops.dropped()
    }
}
