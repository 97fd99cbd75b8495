//! A session's STOPs, and what became of each.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ledger::DAY_MS;
use crate::engine::limits::{self, push_capped};
use crate::engine::scoring::{StopLedger, StopOutcome};
use crate::engine::signals::Axis;

/// A STOP and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stop {
    /// Counts the STOPs raised in the session.
    pub number: u64,
    pub step: u32,
    /// The session's calls so far.
    pub call: u64,
    /// The session's events so far, which orders what happened at one call. 0 if that was not recorded.
    #[serde(default)]
    pub event: u64,
    /// The session's turns so far. 0 if that was not recorded.
    #[serde(default)]
    pub turn: u32,
    /// RFC 3339: the event's `ts`, else the server's clock.
    #[serde(default)]
    pub ts: Option<String>,
    pub agent: Option<String>,
    pub health: f64,
    pub axis: Axis,
    pub signal: String,
    pub detail: String,
    pub outcome: StopOutcome,
    /// As the agent got it. `null` if it got none.
    #[serde(default)]
    pub text: Option<String>,
    /// It was found in a log, after the fact.
    #[serde(default)]
    pub replayed: bool,
    /// It was found in a trace, and no reply to one reaches the agent.
    #[serde(default)]
    pub traced: bool,
    /// Chance withheld it, under `holdout`.
    #[serde(default)]
    pub held_out: bool,
    /// The user has said that it was wrong.
    #[serde(default)]
    pub wrong: bool,
    /// Whether its cause went away, even if it was withheld. `null` while that is not known.
    #[serde(default)]
    pub cleared: Option<bool>,
    /// The program, or else the tool, whose calls it is about, if it is about one's.
    #[serde(default)]
    pub about: Option<String>,
}

/// What became of a STOP, or of several like it that are no longer kept in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    pub signal: String,
    pub outcome: StopOutcome,
    pub wrong: bool,
    pub cleared: Option<bool>,
    /// Unix milliseconds; 0 if that was not recorded.
    #[serde(default)]
    pub time: u64,
    /// How many more it stands for.
    #[serde(default)]
    pub others: u64,
}

impl Mark {
    fn of(Stop { number, signal, outcome, wrong, cleared, ts, .. }: &Stop) -> Self {
        let time = ts.as_ref().and_then(|ts| ts.parse::<jiff::Timestamp>().ok());
        let time = time.map_or(0, |time| time.as_millisecond() as u64);
        Self {
            number: *number,
            signal: signal.clone(),
            outcome: *outcome,
            wrong: *wrong,
            cleared: *cleared,
            time,
            others: 0,
        }
    }

    fn is_of(&self, stop: &Stop) -> bool {
        (self.number, self.outcome, self.wrong, self.cleared) == (stop.number, stop.outcome, stop.wrong, stop.cleared)
    }

    pub fn count(&self) -> u64 {
        1 + self.others
    }
}

#[apply(stored)]
pub struct StopLog {
    /// Of those that were let go at the cap.
    retired: Vec<Mark>,
    /// The latest.
    stops: Vec<Stop>,
    raised: u64,
    /// Delivered, withheld or missed.
    given: u64,
}

impl StopLog {
    pub fn latest(&self) -> &[Stop] {
        &self.stops
    }

    pub fn given(&self) -> u64 {
        self.given
    }

    pub fn marked_wrong(&self) -> u64 {
        let retired: u64 = self.retired.iter().filter(|mark| mark.wrong).map(Mark::count).sum();
        retired + self.stops.iter().filter(|stop| stop.wrong).count() as u64
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.retired.iter().cloned().chain(self.stops.iter().map(Mark::of)).collect()
    }

    /// Whether [`Self::marks`] would give these again.
    pub fn has_marks(&self, marks: &[Mark]) -> bool {
        marks.len() == self.retired.len() + self.stops.len()
            && marks[self.retired.len()..].iter().zip(&self.stops).all(|(mark, stop)| mark.is_of(stop))
    }

    pub fn dropped(&self) -> u64 {
        self.raised - self.stops.len() as u64
    }

    pub fn next_number(&self) -> u64 {
        self.raised + 1
    }

    pub fn numbered(&self, number: u64) -> Option<&Stop> {
        self.stops.iter().rfind(|stop| stop.number == number)
    }

    pub(super) fn raise(&mut self, stop: Stop) {
        self.raised += 1;
        if self.stops.len() == limits::STOPS {
            self.retire(Mark::of(&self.stops[0]));
        }
        push_capped(&mut self.stops, stop, limits::STOPS);
    }

    /// Like ones of a day share a mark. Once there is no room, so do like ones of any day.
    fn retire(&mut self, old: Mark) {
        let is_full = self.retired.len() >= limits::STOPS;
        let is_like = |mark: &&mut Mark| {
            (&mark.signal, mark.outcome, mark.wrong) == (&old.signal, old.outcome, old.wrong)
                && (is_full || mark.time / DAY_MS == old.time / DAY_MS)
        };
        match self.retired.iter_mut().rfind(is_like) {
            Some(mark) => mark.others += 1,
            None => self.retired.push(old),
        }
    }

    pub(super) fn give(&mut self, number: u64, call: u64, event: u64, detail: String, text: Option<String>) {
        self.given += 1;
        if let Some(stop) = self.stops.iter_mut().rfind(|stop| stop.number == number) {
            let outcome = if text.is_some() { StopOutcome::Delivered } else { StopOutcome::Withheld };
            *stop = Stop { outcome, call, event, detail, text, ..stop.clone() };
        }
    }

    pub(super) fn miss(&mut self, number: u64, detail: String) {
        self.given += 1;
        if let Some(stop) = self.stops.iter_mut().rfind(|stop| stop.number == number) {
            stop.outcome = StopOutcome::Undelivered;
            stop.detail = detail;
        }
    }

    /// What the agent does in another turn answers the user, so it is not judged.
    pub(super) fn carry(&mut self, number: u64, text: String) {
        if let Some(stop) = self.stops.iter_mut().rfind(|stop| stop.number == number) {
            stop.outcome = StopOutcome::Unjudged;
            stop.text = Some(text);
        }
    }

    pub fn mark_wrong(&mut self, number: u64, wrong: bool) {
        self.stops.iter_mut().filter(|stop| stop.number == number).for_each(|stop| stop.wrong = wrong);
    }

    /// Scoring has restarted, and follows none of these any more.
    pub fn abandon(&mut self) {
        for stop in &mut self.stops {
            stop.outcome = match stop.outcome {
                StopOutcome::Pending => StopOutcome::Dropped,
                StopOutcome::Delivered => StopOutcome::Unjudged,
                settled => settled,
            };
        }
    }
}

impl StopLedger for StopLog {
    fn settle(&mut self, number: u64, outcome: StopOutcome) {
        self.stops.iter_mut().filter(|stop| stop.number == number).for_each(|stop| stop.outcome = outcome);
    }

    fn note_sequel(&mut self, number: u64, cleared: bool) {
        self.stops.iter_mut().filter(|stop| stop.number == number).for_each(|stop| stop.cleared = Some(cleared));
    }
}
