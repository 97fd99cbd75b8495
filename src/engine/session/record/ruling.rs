//! What was decided for one event: what was told, noted and spent.
//!
//! A store keeps it beside the event. When the event is applied again, after a kill or on another replica, the record
//! gets this very ruling, whatever the present release would make of the event.

use serde::{Deserialize, Serialize};

use super::account::FirstStop;
use super::notes::Note;
use super::stops::Stop;
use super::texts::Text;
use crate::engine::scoring::{Spent, StopLedger, StopOutcome};

#[apply(stored)]
pub struct Ruling {
    pub entries: Vec<LogbookEntry>,
    /// 1 − health, so that the usual value is left out; and the axes in their order.
    pub fall: f64,
    pub levels: [f32; 7],
    /// The session's dollars, if the event changed them.
    pub dollars: Option<f64>,
    pub first_stop: Option<Box<FirstStop>>,
    /// What is now known to have been spent in trouble.
    pub trouble: Spent,
}

/// Stored by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LogbookEntry {
    Raised(Box<Stop>),
    /// A STOP has found an event to carry it, with its count as it now is. With no text it is withheld.
    Given {
        stop: u64,
        call: u64,
        event: u64,
        detail: String,
        text: Option<String>,
    },
    /// Its turn has ended with no event to carry it. It counts all the same.
    Missed {
        stop: u64,
        detail: String,
    },
    /// One that was missed goes with the next prompt.
    Carried {
        stop: u64,
        text: String,
    },
    Settled {
        stop: u64,
        outcome: StopOutcome,
    },
    /// Whether a STOP's cause went away.
    Sequel {
        stop: u64,
        cleared: bool,
    },
    Text(Box<Text>),
    Note(Box<Note>),
}

impl Ruling {
    /// The STOPs that now count: given, withheld or missed.
    pub fn counted_stops(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().filter_map(|entry| match entry {
            LogbookEntry::Given { stop, .. } | LogbookEntry::Missed { stop, .. } => Some(*stop),
            _ => None,
        })
    }

    /// The text that goes to the agent.
    pub fn text_for_agent(&self) -> Option<&str> {
        self.entries.iter().find_map(|entry| match entry {
            LogbookEntry::Given { text, .. } => text.as_deref(),
            LogbookEntry::Carried { text, .. } => Some(text),
            LogbookEntry::Text(text) if text.delivered => Some(&text.text),
            _ => None,
        })
    }
}

impl StopLedger for Ruling {
    fn settle(&mut self, stop: u64, outcome: StopOutcome) {
        self.entries.push(LogbookEntry::Settled { stop, outcome });
    }

    fn note_sequel(&mut self, stop: u64, cleared: bool) {
        self.entries.push(LogbookEntry::Sequel { stop, cleared });
    }
}
