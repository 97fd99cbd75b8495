//! `GET /report`: totals and trends over the store's sessions, from their cards.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::parameters::{self, parameters};
use super::rights::Rights;
use crate::engine::view::SessionIndexEntry;
use crate::report::filter::{self, Filter};
use crate::report::{Grouping, Period, Report, Tally};
use crate::store;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoreReport {
    #[serde(flatten)]
    pub report: Report,
    /// Redis cannot be reached, so other replicas' sessions are as they were last read, or missing.
    pub stale: bool,
    /// The query's parameters that mean nothing here, and so were not applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_parameters: Vec<String>,
}

#[derive(Default)]
struct Query {
    by: Grouping,
    period: Period,
    filter: Filter,
}

/// Report what went wrong and what it cost
#[utoipa::path(get, path = "/report", params(
    ("by" = Option<String>, Query, description = "project (the default), repo, user, model, host, day, week or label:KEY"),
    ("since" = Option<String>, Query, description = "What happened since: a date, RFC 3339, Unix time, or a span such as 7d"),
    ("until" = Option<String>, Query, description = "What happened before such a time"),
    parameters::Filters,
), responses(
    (status = 200, description = "The report", body = StoreReport),
    (status = 400, description = "A parameter is malformed", body = ErrorBody),
))]
pub(super) async fn get_report(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    RawQuery(query): RawQuery,
) -> Result<Json<StoreReport>, ApiError> {
    let now = store::now();
    let Query { by, period, mut filter } = Query::parse(&query.unwrap_or_default(), now).map_err(ApiError::bad)?;
    filter.whose = rights.narrow(filter.whose);
    let unknown_parameters = filter.unknown.clone();
    let add = |tally: &mut Tally, id: &str, card: &SessionIndexEntry| tally.add(id, card, None);
    app.store.wait_for_summaries().await;
    let (tally, is_current) = app.surveys.reporting.survey(&app.store, Tally::new(by, period, filter, now), add).await;
    // With a folder for each session, ordering the groups takes as long as adding them up.
    let report = tokio::task::block_in_place(|| tally.report());
    Ok(Json(StoreReport { report, stale: !is_current, unknown_parameters }))
}

impl Query {
    fn parse(query: &str, now: u64) -> Result<Self, String> {
        let mut parsed = Self::default();
        for (name, value) in parameters(query) {
            let time = || filter::time(&name, &value, now);
            match &*name {
                "by" => parsed.by = value.parse().map_err(|cause| format!("`by` {cause}"))?,
                "since" => parsed.period.since = Some(time()?),
                "until" => parsed.period.until = Some(time()?),
                _ => parsed.filter.read(&name, &value, now)?,
            }
        }
        Ok(parsed)
    }
}
