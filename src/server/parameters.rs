//! A query's parameters.

use utoipa::IntoParams;

/// Describes those that [`Filter`](crate::report::Filter) reads.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
pub struct Filters {
    /// key=value; may be repeated
    label: Option<String>,
    /// This host exactly, or `unknown`
    host: Option<String>,
    /// This folder exactly, or `unknown`
    cwd: Option<String>,
    /// This repository exactly, as a report names it
    repo: Option<String>,
    /// This user exactly, or `unknown`
    user: Option<String>,
    /// This user's sessions, and those that name no user. It has no effect with a named token
    mine: Option<String>,
    /// The main agent's latest model exactly, or `unknown`
    model: Option<String>,
    /// Worked in the week of this Monday, such as 2026-05-25
    week: Option<String>,
    /// Worked on this day, in UTC
    day: Option<String>,
    /// Lacks a label with this key
    unlabelled: Option<String>,
    /// Worked since a time or within a span, by its events' own times; or `ever`
    ran_since: Option<String>,
    /// Worked before such a time. These four also say when the STOPs and failures below must have happened
    ran_until: Option<String>,
    muted: Option<bool>,
    /// Had a STOP, delivered or not
    stopped: Option<bool>,
    /// Had a STOP that is not marked as wrong
    bad: Option<bool>,
    /// Had a turn that an error or a restart ended
    died: Option<bool>,
    /// Broke the rule of this name
    broke: Option<String>,
    /// Had a STOP of this signal
    signal: Option<String>,
    /// Had a STOP, of `signal` if that is given, that was heeded, ignored, unjudged, withheld, undelivered or marked wrong
    outcome: Option<String>,
    /// In this arm of the holdout: delivered or withheld
    holdout: Option<String>,
    /// Had this `kind` of a report's recurring failures, followed by a colon and its `program` if it has one
    failure: Option<String>,
}

/// Those of a query that have a value.
pub fn parameters(query: &str) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty())
}
