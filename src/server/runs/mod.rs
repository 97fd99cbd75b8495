//! `/runs/{id}`: one budget for all the sessions that have the label `run=ID`.

mod ledger;
mod progress;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use self::ledger::Ledger;
use super::App;
use super::body::parse_json;
use super::error::{ApiError, ErrorBody};
use super::rights::Rights;
use crate::engine::event::{self, Budget, run};
use crate::engine::session::Session;
use crate::engine::session::record::Contribution;
use crate::engine::session::verdict::Alert;
use crate::engine::view::SessionIndexEntry;
use crate::engine::{Engine, limits};
use crate::store;

type Id = Result<Path<String>, PathRejection>;

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
#[serde(default)]
pub struct RunOrder {
    /// For all its sessions together.
    pub budget: Budget,
    /// Tells each of its agents to wrap up.
    pub ending: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = Run)]
pub struct RunView {
    /// How many have been heard.
    pub sessions: u64,
    /// By all of them, since they joined.
    pub used: Budget,
    /// The resources of which nothing is left.
    pub spent: Vec<String>,
    /// The sessions with an open turn, but for those that have stalled.
    pub working: BTreeSet<String>,
    pub stalled: BTreeSet<String>,
    /// The sessions that have ignored two STOPs.
    pub ignoring: BTreeSet<String>,
    /// What its latest sessions have ended on, if three or more in a row had the same failure.
    pub keeps_failing: Option<String>,
    /// Their part of `used.dollars` is an estimate.
    #[serde(default)]
    pub estimated_models: BTreeSet<String>,
    /// Their usage is not in `used.dollars`.
    pub unpriced_models: BTreeSet<String>,
}

/// Open or renew a run, and see where it stands
///
/// Sessions with the label `run=ID` share its budget. A run lasts until an hour after the last of these requests, and
/// a server that restarts knows it again from the next.
#[utoipa::path(put, path = "/runs/{id}", params(("id" = String, Path)), request_body = RunOrder, responses(
    (status = 200, description = "The run as it now is", body = RunView),
    (status = 400, description = "The request is malformed, or too many runs are open", body = ErrorBody),
))]
pub(super) async fn put_run(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    id: Id,
    body: Body,
) -> Result<Json<RunView>, ApiError> {
    let (id, order) = (id?, app.receive(body).await?.parse(|_, body| read_order(body)).await?.map_err(ApiError::bad)?);
    if id.len() > limits::LABEL_BYTES {
        return Err(ApiError::bad(format!("a run's id may have {} bytes, as a label may", limits::LABEL_BYTES)));
    }
    let key = ledger::key(rights.member(), &id);
    if !app.runs.order(&key, order) {
        return Err(ApiError::bad(format!("{} runs are open, and no more may be", ledger::MOST_RUNS)));
    }
    app.catch_up_on_run(&key, &id, &rights).await;
    app.alert_of_run(&key).await;
    Ok(Json(app.runs.view(&key).unwrap_or_default()))
}

fn read_order(body: &[u8]) -> Result<RunOrder, String> {
    let fields =
        Some(parse_json::<event::Json>(body)?).filter(event::Json::is_object).ok_or("expected a JSON object")?;
    let mut order = RunOrder::default();
    for (name, value) in fields.each_field() {
        match &*name {
            "budget" => order.budget = Budget::from_json(&value.shallow())?.unwrap_or_default(),
            "ending" => order.ending = value.as_bool().ok_or("`ending` must be true or false")?,
            // A misspelt `budget` must not pass for no limit.
            _ => return Err("a run has only `budget` and `ending`".into()),
        }
    }
    Ok(order)
}

/// Close a run
///
/// Its sessions stay, and its budget no longer bears on them.
#[utoipa::path(delete, path = "/runs/{id}", params(("id" = String, Path)), responses(
    (status = 204, description = "It is closed"),
    (status = 404, description = "No such run", body = ErrorBody),
))]
pub(super) async fn delete_run(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    id: Id,
) -> Result<StatusCode, ApiError> {
    app.runs
        .close(&ledger::key(rights.member(), &id?))
        .then_some(StatusCode::NO_CONTENT)
        .ok_or(ApiError(StatusCode::NOT_FOUND, "no such run".into()))
}

impl App {
    pub(super) fn add_to_run(&self, session: &str, part: &Contribution) {
        if !self.runs.take(session, part) {
            self.caps.note("left a session out of its run's account, as the open runs have too many");
        }
    }

    /// Takes in what this server has not scored itself: stalls, and events before a restart or on other replicas.
    async fn catch_up_on_run(&self, key: &str, id: &str, rights: &Rights) {
        let is_shared = self.store.is_remote();
        let searches = self.runs.take_search(key, is_shared);
        let mut sessions = if searches || !is_shared { self.runs.working(key) } else { BTreeSet::new() };
        if searches {
            let note = |session: &str, card: &SessionIndexEntry| {
                let is_in_run = card.labels.get(run::LABEL).is_some_and(|run| run == id);
                if is_in_run
                    && rights.reaches(card.user.as_deref())
                    && self.runs.is_behind(key, session, card.last_seen)
                {
                    sessions.insert(session.into());
                }
            };
            self.store.scan(note).await;
        }
        let mut parts = Vec::new();
        for session in sessions {
            if let Some(Some(part)) = self.store.read(&session, |session| session.record().contribution()).await {
                parts.push((session, part));
            }
        }
        // Progress goes by the order in which sessions ended.
        parts.sort_by_key(|(_, part)| part.last_seen);
        for (session, part) in &parts {
            self.add_to_run(session, part);
        }
    }

    async fn alert_of_run(&self, key: &str) {
        let Some((session, alerts)) = self.runs.take_alerts(key) else { return };
        for (kind, what) in alerts {
            let word = |session: &Session, engine: &Engine| {
                let mut alert = Alert::new(kind, session.id(), &session.record().identity, None, &what);
                alert.stamp(store::now(), engine.card(session).health);
                alert
            };
            if let Some(alert) = self.store.read_with_engine(&session, word).await {
                self.alert(&alert, None);
            }
        }
    }
}
