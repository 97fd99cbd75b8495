//! A session as a report or a lesson needs it. It is part of the session's card, so that neither has to load one.

use super::session::record::{Account, Counts, Day, Ledger, Mark, Record, Trial, Waste};

#[apply(stored)]
pub struct SessionSummary {
    pub calls: u64,
    pub steps: u64,
    pub tokens: u64,
    pub dollars: f64,
    /// Given, withheld or undelivered.
    pub stops: u64,
    /// That of the main agent's latest response.
    pub model: Option<String>,
    pub estimated: Vec<String>,
    pub unpriced: Vec<String>,
    pub account: Account,
    pub waste: Waste,
    pub ledger: Ledger,
    pub marks: Vec<Mark>,
    pub muted: bool,
}

impl SessionSummary {
    /// Copies only what has changed, as this runs for every event.
    pub fn update(&mut self, record: &Record) {
        let (meter, account, stops) = (record.meter(), &record.account, &record.logbook.stops);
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
        if !stops.has_marks(&self.marks) {
            self.marks = stops.marks();
        }
        self.waste = record.waste.total();
        if self.ledger.today.began != record.ledger.today.began {
            self.ledger = record.ledger.clone();
        }
        self.ledger.today = record.ledger.today;
    }

    pub fn days(&self) -> impl Iterator<Item = Day> {
        let Self { calls, steps, tokens, dollars, stops, waste, .. } = *self;
        self.ledger.days(Counts { calls, steps, tokens, dollars, stops, waste, ..Counts::of_account(&self.account) })
    }

    /// Whether the user has marked every one of its STOPs as wrong.
    pub fn was_wronged(&self) -> bool {
        self.stops > 0 && self.marks.iter().filter(|mark| mark.wrong).map(Mark::count).sum::<u64>() >= self.stops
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
