//! The label on an imported session, which says what log it is from and how much of that it has.

use std::fmt;

use super::spool::Outline;
use crate::engine::event::Labels;
use crate::engine::view::SessionView;

const LABEL: &str = "de-monitor.import";

/// The counts are as in an [`Outline`], and 0 until the import is complete.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub origin: u64,
    pub events: u64,
    pub kept: u64,
}

impl Stamp {
    pub fn of(&Outline { origin, events, kept, .. }: &Outline) -> Self {
        Self { origin, events, kept }
    }

    pub fn begun(self) -> Self {
        Self { events: 0, kept: 0, ..self }
    }

    pub fn on(session: &SessionView) -> Option<Self> {
        let [origin, events, kept] = Vec::from_iter(session.labels.get(LABEL)?.split('.'))[..] else { return None };
        Some(Self {
            origin: u64::from_str_radix(origin, 16).ok()?,
            events: events.parse().ok()?,
            kept: kept.parse().ok()?,
        })
    }

    pub fn labels(self) -> Labels {
        [(LABEL.into(), self.to_string())].into()
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{:x}.{}.{}", self.origin, self.events, self.kept)
    }
}
