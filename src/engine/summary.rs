//! A session as a report or a lesson needs it. It is part of the session's card, so that neither has to load one.

use serde::{Deserialize, Serialize};

use super::scoring::StopOutcome;
use super::session::record::{Account, Record, Stop, Trial};

#[apply(stored)]
pub struct SessionSummary {
    pub calls: u64,
    pub steps: u64,
    pub tokens: u64,
    pub dollars: f64,
    /// Given or withheld. `marks` has only the latest.
    pub stops: u64,
    /// That of the main agent's latest response.
    pub model: Option<String>,
    pub estimated: Vec<String>,
    pub unpriced: Vec<String>,
    pub account: Account,
    pub marks: Vec<Mark>,
    pub muted: bool,
}

/// What became of a STOP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    pub signal: String,
    pub outcome: StopOutcome,
    pub wrong: bool,
    pub cleared: Option<bool>,
}

impl Mark {
    fn of(Stop { number, signal, outcome, wrong, cleared, .. }: &Stop) -> Self {
        Self { number: *number, signal: signal.clone(), outcome: *outcome, wrong: *wrong, cleared: *cleared }
    }

    fn is_of(&self, stop: &Stop) -> bool {
        (self.number, self.outcome, self.wrong, self.cleared) == (stop.number, stop.outcome, stop.wrong, stop.cleared)
    }
}

impl SessionSummary {
    /// Copies only what has changed, as this runs for every event.
    pub fn update(&mut self, record: &Record) {
        let (meter, account, stops) = (record.meter(), &record.account, record.logbook.stops.latest());
        (self.calls, self.steps, self.tokens, self.dollars) =
            (meter.calls(), meter.steps(), meter.tokens(), meter.dollars());
        (self.stops, self.account.ended, self.account.trouble) =
            (record.logbook.stops.given(), account.ended, account.trouble);
        self.muted = record.is_muted();
        self.model.clone_from(&record.identity.model);
        if self.estimated != meter.estimated() {
            self.estimated = meter.estimated().to_vec();
        }
        if self.unpriced != meter.unpriced() {
            self.unpriced = meter.unpriced().to_vec();
        }
        if self.account != *account {
            self.account = account.clone();
        }
        if self.marks.len() != stops.len() || !self.marks.iter().zip(stops).all(|(mark, stop)| mark.is_of(stop)) {
            self.marks = stops.iter().map(Mark::of).collect();
        }
    }

    /// Some of its cost is unknown: a model has no price, or the client reports no usage.
    pub fn lacks_cost(&self) -> bool {
        !self.unpriced.is_empty() || (self.tokens == 0 && self.dollars == 0.0)
    }

    /// Only if chance decided whether the agent would see its first STOP.
    pub fn trial(&self) -> Option<Trial> {
        self.account.first_stop.as_ref()?.trial
    }

    /// What became of the first STOP that was given or withheld.
    pub fn first_mark(&self) -> Option<&Mark> {
        let first = self.account.first_stop.as_ref()?;
        self.marks.iter().find(|mark| mark.number == first.number)
    }
}
