//! Where a session is counted in a report: in which period and group, and under which outcomes.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::engine::event::{repo, span_seconds, timestamp};
use crate::engine::scoring::StopOutcome;
use crate::engine::session::record::{Counts, DAY_MS, Day, Hours, Mark, rfc3339};
use crate::engine::view::SessionIndexEntry;

pub const UNKNOWN: &str = "unknown";

/// Both ends are Unix milliseconds.
#[derive(Clone, Copy, Default)]
pub struct Period {
    pub since: Option<u64>,
    pub until: Option<u64>,
}

impl Period {
    /// A span back from `now` such as `7d`, a date, RFC 3339 or Unix time.
    pub fn read_time(text: &str, now: u64) -> Option<u64> {
        let back = span_seconds(text).map(|seconds| now.saturating_sub((seconds.abs() * 1e3) as u64));
        // The plus of a time zone arrives in a query as a space unless it was escaped.
        let spellings = [text.into(), text.replace(' ', "+"), format!("{text}T00:00:00Z")];
        back.or_else(|| {
            spellings.into_iter().find_map(|text| timestamp(&text.into())).map(|time| (time * 1e3).round() as u64)
        })
    }

    /// As long as this one, and just before it.
    pub fn previous(self, now: u64) -> Option<Self> {
        let since = self.since?;
        let length = self.until.unwrap_or(now).checked_sub(since)?;
        Some(Self { since: Some(since.saturating_sub(length)), until: Some(since) })
    }

    /// A session's day counts whole if any part of it is in the period.
    pub fn holds(self, hours: Hours) -> bool {
        self.since.is_none_or(|since| hours.ended >= since) && self.until.is_none_or(|until| hours.began < until)
    }
}

/// The days on which a session did anything.
fn days_of(card: &SessionIndexEntry) -> impl Iterator<Item = Day> {
    let whole = Hours::of_account(&card.summary.account, card.last_seen);
    let days = card.summary.days().filter(|day| card.summary.steps > 0 && !day.counts.is_empty());
    days.map(move |day| if day.hours.began > 0 { day } else { Day { hours: whole, ..day } })
}

/// What a session did on some of its days.
pub struct Share<'a> {
    pub card: &'a SessionIndexEntry,
    pub days: Vec<Day>,
    pub counts: Counts,
}

impl<'a> Share<'a> {
    pub fn empty(card: &'a SessionIndexEntry) -> Self {
        Self { card, days: Vec::new(), counts: Counts::default() }
    }

    /// `None` if it did nothing on those days.
    pub fn of(card: &'a SessionIndexEntry, is_wanted: impl Fn(Hours) -> bool) -> Option<Self> {
        let mut share = Self::empty(card);
        for day in days_of(card).filter(|day| is_wanted(day.hours)) {
            share.add(day);
        }
        (!share.days.is_empty()).then_some(share)
    }

    pub fn add(&mut self, day: Day) {
        self.counts.add(&day.counts);
        self.days.push(day);
    }

    pub fn hours(&self) -> Hours {
        self.days.iter().fold(Hours::default(), |all, day| all.join(day.hours))
    }

    /// A STOP that was stored without its time is of the session's first day.
    pub fn marks(&self) -> impl Iterator<Item = &'a Mark> {
        let first = Hours::of_account(&self.card.summary.account, self.card.last_seen).began;
        self.card.summary.marks.iter().filter(move |mark| {
            let day = if mark.time > 0 { mark.time } else { first } / DAY_MS;
            self.days.iter().any(|own| (own.hours.day()..=own.hours.ended / DAY_MS).contains(&day))
        })
    }

    /// It had a STOP that nobody has marked as wrong.
    pub fn went_badly(&self) -> bool {
        self.counts.stops > self.marks().filter(|mark| mark.wrong).map(Mark::count).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Grouping {
    Repo,
    User,
    #[default]
    Project,
    Model,
    Host,
    Day,
    Week,
    Label(String),
}

impl Grouping {
    pub const NAMES: &str = "repo, user, project, model, host, day, week or label:KEY";

    pub fn is_of_time(&self) -> bool {
        matches!(self, Self::Day | Self::Week)
    }

    /// The group that a session is in on one of its days.
    pub fn key_of<'a>(&self, card: &'a SessionIndexEntry, hours: Hours) -> Cow<'a, str> {
        let date = |day: u64| rfc3339(day * DAY_MS).split('T').take(1).collect();
        let name = match self {
            Self::Repo => card.repo.as_deref().or(card.cwd.as_deref().map(repo::main_folder)),
            Self::User => card.user.as_deref(),
            Self::Project => card.cwd.as_deref(),
            Self::Model => card.summary.model.as_deref(),
            Self::Host => card.host.as_deref(),
            Self::Label(key) => card.labels.get(key).map(String::as_str),
            Self::Day | Self::Week if hours.day() <= 3 => None,
            Self::Day => return Cow::Owned(date(hours.day())),
            // The first of January 1970 was a Thursday.
            Self::Week => return Cow::Owned(date(hours.day() - (hours.day() + 3) % 7)),
        };
        name.unwrap_or(UNKNOWN).into()
    }
}

impl FromStr for Grouping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let label = text.strip_prefix("label:").filter(|key| !key.is_empty()).map(|key| Self::Label(key.into()));
        let mut all = [Self::Repo, Self::User, Self::Project, Self::Model, Self::Host, Self::Day, Self::Week]
            .into_iter()
            .chain(label);
        all.find(|by| by.to_string() == text).ok_or_else(|| format!("must be {}", Self::NAMES))
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Label(key) => write!(formatter, "label:{key}"),
            plain => formatter.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

/// A column of [`super::OutcomeCounts`].
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Heeded,
    Ignored,
    Unjudged,
    Withheld,
    Undelivered,
    Wrong,
}

impl Fate {
    /// None for a STOP that does not count, or not yet.
    pub fn all_of(mark: &Mark) -> impl Iterator<Item = Self> {
        let outcome = match mark.outcome {
            StopOutcome::Pending | StopOutcome::Dropped => None,
            StopOutcome::Heeded => Some(Self::Heeded),
            StopOutcome::Ignored => Some(Self::Ignored),
            StopOutcome::Withheld => Some(Self::Withheld),
            StopOutcome::Undelivered => Some(Self::Undelivered),
            StopOutcome::Delivered | StopOutcome::Unjudged => Some(Self::Unjudged),
        };
        outcome.into_iter().chain(outcome.filter(|_| mark.wrong).and(Some(Self::Wrong)))
    }
}
