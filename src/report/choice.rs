//! Where a session is counted in a report: in which period and group, and under which outcomes.

use std::borrow::Cow;

use serde::Deserialize;

use super::Grouping;
use crate::engine::event::{span_seconds, timestamp};
use crate::engine::scoring::StopOutcome;
use crate::engine::session::record::rfc3339;
use crate::engine::summary::Mark;
use crate::engine::view::SessionIndexEntry;

const UNKNOWN: &str = "unknown";
const DAY_MS: u64 = 86_400_000;

/// A session is in it if any part of it is. Both ends are Unix milliseconds.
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

    pub fn holds(self, card: &SessionIndexEntry) -> bool {
        let (began, ended) = times(card);
        self.since.is_none_or(|since| ended >= since) && self.until.is_none_or(|until| began < until)
    }
}

/// A session from a store of format 1 has only the time that it was last seen.
pub(super) fn times(card: &SessionIndexEntry) -> (u64, u64) {
    let account = &card.summary.account;
    if account.began > 0 { (account.began, account.ended) } else { (card.last_seen, card.last_seen) }
}

/// The day since 1970 of the Monday of the week that a session began in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Week(Option<u64>);

impl Week {
    pub fn of(card: &SessionIndexEntry) -> Self {
        // The first of January 1970 was a Thursday.
        Self(Some(times(card).0 / DAY_MS).filter(|day| *day > 3).map(|day| day - (day + 3) % 7))
    }

    pub fn key(self) -> String {
        self.0.map_or(UNKNOWN.into(), |day| rfc3339(day * DAY_MS).split('T').take(1).collect())
    }
}

impl Grouping {
    pub fn key_of(self, card: &SessionIndexEntry) -> Cow<'_, str> {
        let name = match self {
            Self::Project => &card.cwd,
            Self::Model => &card.summary.model,
            Self::Host => &card.host,
            Self::Week => return Week::of(card).key().into(),
        };
        name.as_deref().unwrap_or(UNKNOWN).into()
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
