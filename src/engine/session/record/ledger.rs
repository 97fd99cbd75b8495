//! What a session did on each day, so that a resumed session's spend belongs to the day on which it happened.
//!
//! The present day has no entry: it has whatever the session's totals have beyond the others. So most sessions, which
//! last under a day, keep nothing here.

use super::account::Account;
use super::waste::Waste;
use crate::engine::limits;
use crate::engine::scoring::Spent;

pub const DAY_MS: u64 = 86_400_000;

#[apply(stored)]
pub struct Ledger {
    pub today: Hours,
    /// In order.
    days: Vec<Day>,
}

/// The times of a day's first and last event, in Unix milliseconds. 0 if there is no clock.
#[apply(stored)]
#[derive(Copy)]
pub struct Hours {
    pub began: u64,
    pub ended: u64,
}

#[apply(stored)]
pub struct Day {
    pub hours: Hours,
    pub counts: Counts,
}

#[apply(stored)]
pub struct Counts {
    pub calls: u64,
    pub steps: u64,
    pub tokens: u64,
    pub dollars: f64,
    pub stops: u64,
    pub trouble: Spent,
    pub waste: Waste,
    /// The count and the dollars of each of the account's failures, and the count of each of its incidents, by place.
    pub failures: Vec<(u32, f64)>,
    pub incidents: Vec<u32>,
}

impl Hours {
    /// All of a session, for one that was stored before it had a ledger. Format 1 has only when it was last seen.
    pub fn of_account(account: &Account, last_seen: u64) -> Self {
        match account.began {
            0 => Self { began: last_seen, ended: last_seen },
            began => Self { began, ended: account.ended },
        }
    }

    /// Since 1970, in UTC.
    pub fn day(self) -> u64 {
        self.began / DAY_MS
    }

    pub fn join(self, other: Self) -> Self {
        if self.began == 0 {
            return other;
        }
        Self { began: self.began.min(other.began), ended: self.ended.max(other.ended) }
    }
}

impl Counts {
    /// Without the meter's and the STOPs' part.
    pub fn of_account(account: &Account) -> Self {
        Self {
            trouble: account.trouble,
            failures: account.failures.iter().map(|failed| (failed.count, failed.dollars)).collect(),
            incidents: account.incidents.iter().map(|(_, count)| *count).collect(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.steps + self.calls + self.tokens + self.stops == 0 && self.incidents.iter().all(|count| *count == 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add, 1.0);
    }

    fn take_away(&mut self, other: &Self) {
        self.combine(other, u64::saturating_sub, -1.0);
    }

    fn combine(&mut self, other: &Self, whole: fn(u64, u64) -> u64, sign: f64) {
        self.calls = whole(self.calls, other.calls);
        self.steps = whole(self.steps, other.steps);
        self.tokens = whole(self.tokens, other.tokens);
        self.stops = whole(self.stops, other.stops);
        self.dollars += sign * other.dollars;
        self.trouble += Spent { seconds: sign * other.trouble.seconds, dollars: sign * other.trouble.dollars };
        self.waste.add(other.waste, sign);
        self.failures.resize(self.failures.len().max(other.failures.len()), (0, 0.0));
        for ((count, dollars), (more, more_dollars)) in self.failures.iter_mut().zip(&other.failures) {
            *count = whole((*count).into(), (*more).into()) as u32;
            *dollars += sign * more_dollars;
        }
        self.incidents.resize(self.incidents.len().max(other.incidents.len()), 0);
        for (count, more) in self.incidents.iter_mut().zip(&other.incidents) {
            *count = whole((*count).into(), (*more).into()) as u32;
        }
    }
}

impl Ledger {
    pub(super) fn is_another_day(&self, time: u64) -> bool {
        self.today.began > 0 && self.today.day() != time / DAY_MS
    }

    /// `totals` are the session's so far.
    pub(super) fn close_day(&mut self, totals: Counts) {
        let today = self.open_day(totals);
        self.today = Hours::default();
        if today.counts.is_empty() {
            return;
        }
        // Events may come out of order, and so return to a day.
        let place = self.days.partition_point(|day| day.hours.day() < today.hours.day());
        match self.days.get_mut(place).filter(|day| day.hours.day() == today.hours.day()) {
            Some(day) => day.absorb(&today),
            None => self.days.insert(place, today),
        }
        if self.days.len() > limits::DAYS {
            let second = self.days.remove(1);
            self.days[0].absorb(&second);
        }
    }

    fn open_day(&self, mut totals: Counts) -> Day {
        for day in &self.days {
            totals.take_away(&day.counts);
        }
        Day { hours: self.today, counts: totals }
    }

    /// Each day with its part of the totals. The present one comes last, and may be a day that is there already.
    pub fn days(&self, totals: Counts) -> impl Iterator<Item = Day> {
        self.days.iter().cloned().chain([self.open_day(totals)])
    }
}

impl Day {
    fn absorb(&mut self, other: &Self) {
        self.hours = self.hours.join(other.hours);
        self.counts.add(&other.counts);
    }
}
