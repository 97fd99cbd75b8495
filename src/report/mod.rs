//! Totals and trends over many sessions, from their cards: those of a store, or those that logs give.

mod choice;
pub mod filter;
mod findings;
pub mod holdout;
pub mod lessons;
pub mod logs;
pub mod surroundings;
mod tally;
pub mod waste;
mod whose;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::choice::{Grouping, Period, UNKNOWN};
use self::holdout::Holdout;
pub use self::tally::Tally;
pub use self::whose::Whose;
use crate::engine::read::failure::FailureKind;
use crate::engine::session::record::WasteKind;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// The ends of the period that was asked for, in RFC 3339.
    pub since: Option<String>,
    pub until: Option<String>,
    /// The times of the first and the last event that are counted.
    pub first: Option<String>,
    pub last: Option<String>,
    /// Those that were applied, each as `name=value`.
    pub filters: Vec<String>,
    pub total: Totals,
    /// The totals of the equally long period before. `null` without `since`.
    pub previous: Option<Totals>,
    pub by: String,
    /// Days and weeks in order; other groups with the most trouble first.
    pub groups: Vec<Group>,
    /// Groups past the limit, which are in `total` all the same.
    pub groups_left_out: usize,
    /// Every week, whatever `by` is.
    pub weeks: Vec<Group>,
    /// Each kind that has cost anything, the costliest first. The kinds overlap.
    pub waste: Vec<Wasted>,
    pub costliest: Vec<Costly>,
    /// The sessions that spent most in trouble, of those with a STOP that is not marked as wrong.
    pub worst: Vec<Worst>,
    /// Failures that two sessions or more had, the most widespread first.
    pub recurring: Vec<Recurring>,
    /// By what ended them, the most frequent first.
    pub dead_turns: Vec<Incidents>,
    /// By the rule's name, whatever its `action`.
    pub broken_rules: Vec<Incidents>,
    pub outcomes: Outcomes,
    /// The models whose part of the dollars is an estimate.
    pub estimated_models: Vec<String>,
    pub unpriced_models: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub sessions: u64,
    /// Those with a STOP.
    pub stopped_sessions: u64,
    /// Those with a STOP that is not marked as wrong.
    pub bad_sessions: u64,
    pub calls: u64,
    pub stops: u64,
    pub dead_turns: u64,
    /// Uncached input plus output.
    pub tokens: u64,
    /// At list prices, without the unpriced models.
    pub dollars: f64,
    /// The sessions whose dollars are partly an estimate.
    pub estimated_sessions: u64,
    /// Those with a cost that is not in `dollars`: a model has no price, or no usage was reported.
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
    /// Its totals in the period before. `null` without `since`, and for a day or a week.
    pub previous: Option<Totals>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Wasted {
    pub kind: WasteKind,
    /// What was spent so. It is no claim of what could have been saved.
    pub dollars: f64,
    pub previous_dollars: Option<f64>,
    /// Those that spent most so, each with that part of its dollars.
    pub sessions: Vec<Costly>,
    pub session_count: u64,
    pub what: String,
    /// How it is counted.
    pub method: String,
    pub advice: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Costly {
    pub session: String,
    pub dollars: f64,
    /// Its dollars are partly an estimate.
    pub estimated: bool,
    /// Its log, in a report of logs.
    pub file: Option<String>,
    pub repo: String,
    pub model: Option<String>,
    /// Its first event in the period, in RFC 3339.
    pub date: Option<String>,
    pub calls: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Incidents {
    pub name: String,
    pub count: u64,
    pub sessions: u64,
    /// The session that had most.
    pub session: String,
    pub file: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Worst {
    pub session: String,
    /// Its log, in a report of logs.
    pub file: Option<String>,
    pub project: Option<String>,
    pub repo: String,
    pub host: Option<String>,
    pub model: Option<String>,
    /// Its first event in the period, in RFC 3339.
    pub date: Option<String>,
    pub min_health: f64,
    pub stops: u64,
    /// These four are of its first STOP, and are `null` where that was not recorded.
    pub call: Option<u64>,
    pub signal: Option<String>,
    pub detail: Option<String>,
    pub text: Option<String>,
    pub dollars: f64,
    /// Its dollars are partly an estimate.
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
    /// Of the responses whose calls had it.
    pub dollars: f64,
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
    pub undelivered: u64,
    pub wrong: u64,
}
