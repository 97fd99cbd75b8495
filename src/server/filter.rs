//! The parameters that choose sessions alike in a list and in a report.
//!
//! Each figure of a report has parameters here that choose the sessions behind it.

use serde::de::{DeserializeOwned, IntoDeserializer, value};
use utoipa::IntoParams;

use crate::engine::read::failure::FailureKind;
use crate::engine::summary::{Mark, SessionSummary};
use crate::engine::view::SessionIndexEntry;
use crate::report::{Fate, Grouping, Period};

/// Describes them; [`Filter::read`] reads them.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
pub struct Parameters {
    /// key=value; may be repeated
    label: Option<String>,
    /// This host exactly, or `unknown`
    host: Option<String>,
    /// This folder exactly, or `unknown`
    cwd: Option<String>,
    /// The main agent's latest model exactly, or `unknown`
    model: Option<String>,
    /// Begun in the week of this Monday, such as 2026-05-25
    week: Option<String>,
    /// Took a step, and ran since a time or within a span, by its events' own times; or `ever`
    ran_since: Option<String>,
    muted: Option<bool>,
    /// Had a STOP, delivered or not
    stopped: Option<bool>,
    /// Had a STOP of this signal
    signal: Option<String>,
    /// Had a STOP, of `signal` if that is given, that was heeded, ignored, unjudged, withheld, undelivered or marked wrong
    outcome: Option<String>,
    /// In this arm of the holdout: delivered or withheld
    holdout: Option<String>,
    /// Had this `kind` of a report's recurring failures, followed by a colon and its `program` if it has one
    failure: Option<String>,
}

#[derive(Default)]
pub struct Filter {
    labels: Vec<(String, String)>,
    groups: Vec<(Grouping, String)>,
    ran: Option<Period>,
    muted: Option<bool>,
    stopped: Option<bool>,
    signal: Option<String>,
    outcome: Option<Fate>,
    was_delivered: Option<bool>,
    failure: Option<(FailureKind, Option<String>)>,
}

/// Those of a query that have a value.
pub fn parameters(query: &str) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty())
}

pub fn time(name: &str, value: &str, now: u64) -> Result<u64, String> {
    Period::read_time(value, now)
        .ok_or_else(|| format!("`{name}` must be a date, RFC 3339, Unix time, or a span such as 12h or 7d"))
}

fn variant<T: DeserializeOwned>(name: &str, value: &str) -> Result<T, String> {
    T::deserialize(value.into_deserializer()).map_err(|cause: value::Error| format!("`{name}`: {cause}"))
}

impl Filter {
    /// Passes over a parameter that is not one of its own.
    pub fn read(&mut self, name: &str, value: &str, now: u64) -> Result<(), String> {
        let switch = || value.parse().map_err(|_| format!("`{name}` must be true or false"));
        match name {
            "label" => {
                let (key, value) = value.split_once('=').ok_or("`label` must be key=value")?;
                self.labels.push((key.into(), value.into()));
            }
            "host" => self.choose(Grouping::Host, value),
            "cwd" => self.choose(Grouping::Project, value),
            "model" => self.choose(Grouping::Model, value),
            "week" => self.choose(Grouping::Week, value),
            "ran_since" if value == "ever" => self.ran = Some(Period::default()),
            "ran_since" => self.ran = Some(Period { since: Some(time(name, value, now)?), until: None }),
            "muted" => self.muted = Some(switch()?),
            "stopped" => self.stopped = Some(switch()?),
            "signal" => self.signal = Some(value.into()),
            "outcome" => self.outcome = Some(variant(name, value)?),
            "holdout" if matches!(value, "delivered" | "withheld") => self.was_delivered = Some(value == "delivered"),
            "holdout" => return Err("`holdout` must be delivered or withheld".into()),
            "failure" => {
                let (kind, program) = value.split_once(':').map_or((value, None), |(kind, rest)| (kind, Some(rest)));
                self.failure = Some((variant(name, kind)?, program.map(String::from)));
            }
            _ => {}
        }
        Ok(())
    }

    fn choose(&mut self, by: Grouping, key: &str) {
        self.groups.retain(|(known, _)| *known != by);
        self.groups.push((by, key.into()));
    }

    /// Whether it reads what migrated cards lack until they have been summarised.
    pub fn needs_summaries(&self) -> bool {
        let by_summary = self.groups.iter().any(|(by, _)| matches!(by, Grouping::Model | Grouping::Week));
        let switches = [self.muted, self.stopped, self.was_delivered].iter().any(Option::is_some);
        by_summary || switches || self.ran.is_some() || self.is_about_a_stop() || self.failure.is_some()
    }

    pub fn matches(&self, card: &SessionIndexEntry) -> bool {
        let summary = &card.summary;
        self.labels.iter().all(|(key, value)| card.labels.get(key) == Some(value))
            && self.groups.iter().all(|(by, key)| by.key_of(card) == *key)
            && self.ran.is_none_or(|period| summary.steps > 0 && period.holds(card))
            && self.muted.is_none_or(|muted| muted == summary.muted)
            && self.stopped.is_none_or(|stopped| stopped == (summary.stops > 0))
            && (!self.is_about_a_stop() || summary.marks.iter().any(|mark| self.is_met_by(mark)))
            && self.was_delivered.is_none_or(|arm| summary.trial().is_some_and(|trial| trial.delivered == arm))
            && self.failure.as_ref().is_none_or(|(kind, program)| has_failed(summary, *kind, program))
    }

    fn is_about_a_stop(&self) -> bool {
        self.signal.is_some() || self.outcome.is_some()
    }

    fn is_met_by(&self, mark: &Mark) -> bool {
        self.signal.as_ref().is_none_or(|signal| *signal == mark.signal)
            && Fate::all_of(mark).any(|fate| self.outcome.is_none_or(|wanted| wanted == fate))
    }
}

fn has_failed(summary: &SessionSummary, kind: FailureKind, program: &Option<String>) -> bool {
    summary.account.failures.iter().any(|failed| failed.failure.kind == kind && failed.failure.program == *program)
}
