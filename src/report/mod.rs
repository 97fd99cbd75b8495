//! Totals and trends over many sessions, from their cards: those of a store, or those that logs give.

mod choice;
pub mod holdout;
pub mod lessons;
pub mod logs;
mod tally;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::choice::{Fate, Period};
use self::holdout::Holdout;
pub use self::tally::Tally;
use crate::engine::read::failure::FailureKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    /// The folder that a session began in
    #[default]
    Project,
    /// The main agent's latest model
    Model,
    Host,
    /// The Monday of the week that a session began in
    Week,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub total: Totals,
    pub by: Grouping,
    /// Weeks in order; other groups with the most trouble first.
    pub groups: Vec<Group>,
    /// Groups past the limit, which are in `total` all the same.
    pub groups_left_out: usize,
    /// Every week, whatever `by` is.
    pub weeks: Vec<Group>,
    /// The sessions with a STOP that spent most in trouble.
    pub worst: Vec<Worst>,
    /// Failures that two sessions or more had, the most widespread first.
    pub recurring: Vec<Recurring>,
    pub outcomes: Outcomes,
    /// The models whose part of the dollars is an estimate.
    #[serde(default)]
    pub estimated_models: Vec<String>,
    pub unpriced_models: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub sessions: u64,
    /// Those with a STOP.
    pub stopped_sessions: u64,
    pub calls: u64,
    pub stops: u64,
    /// Uncached input plus output.
    pub tokens: u64,
    /// At list prices, without the unpriced models.
    pub dollars: f64,
    /// The sessions whose dollars are partly an estimate.
    #[serde(default)]
    pub estimated_sessions: u64,
    /// Those with a cost that is not in `dollars`: a model has no price, or no usage was reported.
    #[serde(default)]
    pub unpriced_sessions: u64,
    /// From the first evidence of a STOP's cause to recovery.
    pub trouble_dollars: f64,
    pub trouble_seconds: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Group {
    /// `unknown` for sessions that did not say.
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Worst {
    pub session: String,
    /// Its log, in a report of logs.
    pub file: Option<String>,
    pub project: Option<String>,
    pub host: Option<String>,
    pub model: Option<String>,
    /// When it began, in RFC 3339.
    pub date: Option<String>,
    pub min_health: f64,
    pub stops: u64,
    /// These three are of its first STOP, and are `null` where that was not recorded.
    pub call: Option<u64>,
    pub signal: Option<String>,
    pub text: Option<String>,
    pub dollars: f64,
    /// Its dollars are partly an estimate.
    #[serde(default)]
    pub estimated: bool,
    pub trouble_dollars: f64,
    pub trouble_seconds: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Recurring {
    pub kind: FailureKind,
    /// The command that is missing, if it is a well-known one.
    pub program: Option<String>,
    pub what: String,
    pub advice: String,
    pub sessions: u64,
    pub count: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Outcomes {
    #[serde(flatten)]
    pub all: OutcomeCounts,
    pub by_signal: BTreeMap<String, OutcomeCounts>,
    /// `null` if no session had its first STOP under a `holdout`.
    pub holdout: Option<Holdout>,
}

/// What became of the STOPs. `wrong` counts those of the others that were marked so.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct OutcomeCounts {
    pub heeded: u64,
    pub ignored: u64,
    /// Too soon to judge, or the turn ended first.
    pub unjudged: u64,
    pub withheld: u64,
    /// The turn ended before any event could carry it.
    #[serde(default)]
    pub undelivered: u64,
    pub wrong: u64,
}
