//! The parameters that choose sessions alike in a list and in a report.
//!
//! Each figure of a report has parameters here that choose the sessions behind it.

use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::Whose;
use super::choice::{Fate, Grouping, Period, Share};
use crate::engine::read::failure::Failure;
use crate::engine::session::record::{Hours, Incident, Mark};
use crate::engine::view::SessionIndexEntry;

#[derive(Default)]
pub struct Filter {
    pub whose: Whose,
    labels: Vec<(String, String)>,
    unlabelled: Vec<String>,
    groups: Vec<(Grouping, String)>,
    ran: Option<Period>,
    muted: Option<bool>,
    stopped: Option<bool>,
    bad: Option<bool>,
    died: Option<bool>,
    broke: Option<Incident>,
    signal: Option<String>,
    outcome: Option<Fate>,
    was_delivered: Option<bool>,
    failure: Option<Failure>,
    /// Each parameter that was read, as `name=value`.
    pub applied: Vec<String>,
    /// The names that no filter has.
    pub unknown: Vec<String>,
}

pub fn time(name: &str, value: &str, now: u64) -> Result<u64, String> {
    Period::read_time(value, now)
        .ok_or_else(|| format!("`{name}` must be a date, RFC 3339, Unix time, or a span such as 12h or 7d"))
}

fn variant<T: DeserializeOwned>(name: &str, value: &str) -> Result<T, String> {
    T::deserialize(value.into_deserializer()).map_err(|cause: value::Error| format!("`{name}`: {cause}"))
}

impl Filter {
    pub fn read(&mut self, name: &str, value: &str, now: u64) -> Result<(), String> {
        let switch = || value.parse().map_err(|_| format!("`{name}` must be true or false"));
        match name {
            "label" => {
                let (key, value) = value.split_once('=').ok_or("`label` must be key=value")?;
                self.labels.push((key.into(), value.into()));
            }
            "unlabelled" => self.unlabelled.push(value.into()),
            "cwd" => self.choose(Grouping::Project, value),
            "mine" => self.whose = Whose::NotAnothers(Some(value.into())),
            "repo" | "user" | "host" | "model" | "week" | "day" => self.choose(name.parse()?, value),
            "ran_since" if value == "ever" => self.ran.get_or_insert_default().since = None,
            "ran_since" => self.ran.get_or_insert_default().since = Some(time(name, value, now)?),
            "ran_until" => self.ran.get_or_insert_default().until = Some(time(name, value, now)?),
            "muted" => self.muted = Some(switch()?),
            "stopped" => self.stopped = Some(switch()?),
            "bad" => self.bad = Some(switch()?),
            "died" => self.died = Some(switch()?),
            "broke" => self.broke = Some(Incident::RuleBroken(value.into())),
            "signal" => self.signal = Some(value.into()),
            "outcome" => self.outcome = Some(variant(name, value)?),
            "holdout" if matches!(value, "delivered" | "withheld") => self.was_delivered = Some(value == "delivered"),
            "holdout" => return Err("`holdout` must be delivered or withheld".into()),
            "failure" => {
                let (kind, program) = value.split_once(':').map_or((value, None), |(kind, rest)| (kind, Some(rest)));
                self.failure = Some(Failure { kind: variant(name, kind)?, program: program.map(String::from) });
            }
            _ => {
                self.unknown.push(name.into());
                return Ok(());
            }
        }
        self.applied.push(format!("{name}={value}"));
        Ok(())
    }

    fn choose(&mut self, by: Grouping, key: &str) {
        self.groups.retain(|(known, _)| *known != by);
        self.groups.push((by, key.into()));
    }

    /// Whether it reads what migrated cards lack until they have been summarised.
    pub fn needs_summaries(&self) -> bool {
        let by_model = self.groups.iter().any(|(by, _)| *by == Grouping::Model);
        by_model || self.muted.is_some() || self.was_delivered.is_some() || self.is_about_days()
    }

    fn is_about_days(&self) -> bool {
        let is_about_work = [self.stopped, self.bad, self.died].iter().any(Option::is_some);
        self.names_days() || is_about_work || self.is_about_a_stop() || self.failure.is_some() || self.broke.is_some()
    }

    fn names_days(&self) -> bool {
        self.ran.is_some() || self.groups.iter().any(|(by, _)| by.is_of_time())
    }

    /// Whether one of a session's days is among those asked for.
    pub(super) fn holds(&self, card: &SessionIndexEntry, hours: Hours) -> bool {
        self.ran.is_none_or(|period| period.holds(hours))
            && self.groups.iter().all(|(by, key)| !by.is_of_time() || by.key_of(card, hours) == *key)
    }

    pub fn matches(&self, card: &SessionIndexEntry) -> bool {
        let summary = &card.summary;
        self.whose.includes(card.user.as_deref())
            && self.labels.iter().all(|(key, value)| card.labels.get(key) == Some(value))
            && self.unlabelled.iter().all(|key| !card.labels.contains_key(key))
            && self.groups.iter().all(|(by, key)| by.is_of_time() || by.key_of(card, Hours::default()) == *key)
            && self.muted.is_none_or(|muted| muted == summary.muted)
            && self.was_delivered.is_none_or(|arm| summary.trial().is_some_and(|trial| trial.delivered == arm))
            && (!self.is_about_days() || self.matches_days(card))
    }

    fn matches_days(&self, card: &SessionIndexEntry) -> bool {
        let share = match Share::of(card, |hours| self.holds(card, hours)) {
            Some(share) => share,
            None if self.names_days() => return false,
            None => Share::empty(card),
        };
        let (account, counts) = (&card.summary.account, &share.counts);
        let incidents = || account.incidents.iter().zip(&counts.incidents).filter(|(_, count)| **count > 0);
        let mut failures = account.failures.iter().zip(&counts.failures).filter(|(_, (count, _))| *count > 0);
        self.stopped.is_none_or(|stopped| stopped == (counts.stops > 0))
            && self.bad.is_none_or(|bad| bad == share.went_badly())
            && self.died.is_none_or(|died| died == incidents().any(|((incident, _), _)| incident.is_dead_turn()))
            && self.broke.as_ref().is_none_or(|rule| incidents().any(|((incident, _), _)| incident == rule))
            && (!self.is_about_a_stop() || share.marks().any(|mark| self.is_met_by(mark)))
            && self.failure.as_ref().is_none_or(|failure| failures.any(|(failed, _)| failed.failure == *failure))
    }

    fn is_about_a_stop(&self) -> bool {
        self.signal.is_some() || self.outcome.is_some()
    }

    fn is_met_by(&self, mark: &Mark) -> bool {
        self.signal.as_ref().is_none_or(|signal| *signal == mark.signal)
            && Fate::all_of(mark).any(|fate| self.outcome.is_none_or(|wanted| wanted == fate))
    }
}
