//! `GET /report`: totals and trends over the store's sessions, from their cards.

use std::sync::Arc;

use axum::Json;
use axum::extract::{RawQuery, State};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::filter::{self, Filter, parameters};
use crate::engine::view::SessionIndexEntry;
use crate::report::{Grouping, Period, Report, Tally};
use crate::store;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoreReport {
    #[serde(flatten)]
    pub report: Report,
    /// Redis cannot be reached, so other replicas' sessions are as they were last read, or missing.
    pub stale: bool,
}

#[derive(Default)]
struct Query {
    by: Grouping,
    period: Period,
    filter: Filter,
}

/// Report what went wrong and what it cost
#[utoipa::path(get, path = "/report", params(
    ("by" = Option<String>, Query, description = "project (the default), model, host or week"),
    ("since" = Option<String>, Query, description = "Sessions that ran since: a date, RFC 3339, Unix time, or a span such as 7d"),
    ("until" = Option<String>, Query, description = "Sessions that began before such a time"),
    filter::Parameters,
), responses(
    (status = 200, description = "The report", body = StoreReport),
    (status = 400, description = "A parameter is malformed", body = ErrorBody),
))]
pub(super) async fn get_report(
    State(app): State<Arc<App>>,
    RawQuery(query): RawQuery,
) -> Result<Json<StoreReport>, ApiError> {
    let Query { by, period, filter } = Query::parse(&query.unwrap_or_default(), store::now()).map_err(ApiError::bad)?;
    let add = move |tally: &mut Tally, id: &str, card: &SessionIndexEntry| {
        if period.holds(card) && filter.matches(card) {
            tally.add(id, card, None);
        }
    };
    app.store.wait_for_summaries().await;
    let (tally, is_current) = app.surveys.reporting.survey(&app.store, Tally::new(by), add).await;
    // With a folder for each session, ordering the groups takes as long as adding them up.
    let report = tokio::task::block_in_place(|| tally.report());
    Ok(Json(StoreReport { report, stale: !is_current }))
}

impl Query {
    fn parse(query: &str, now: u64) -> Result<Self, String> {
        let mut parsed = Self::default();
        for (name, value) in parameters(query) {
            let time = || filter::time(&name, &value, now);
            match &*name {
                "by" => {
                    parsed.by =
                        Grouping::from_str(&value, false).or(Err("`by` must be project, model, host or week"))?
                }
                "since" => parsed.period.since = Some(time()?),
                "until" => parsed.period.until = Some(time()?),
                _ => parsed.filter.read(&name, &value, now)?,
            }
        }
        Ok(parsed)
    }
}
