//! One session: looking at it, changing it, forgetting it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::body::parse_json;
use super::error::{ApiError, ErrorBody};
use super::listing::status_now;
use super::parameters::parameters;
use super::rights::Rights;
use crate::engine::Engine;
use crate::engine::event::{self, Budget, BudgetPatch};
use crate::engine::session::Session;
use crate::engine::view::{SessionView, Timeline};
use crate::store::{self, Change};

/// The session that a request names. To a member, another's session does not exist.
pub struct Id(String);

/// Describes what [`Id`] reads from a query.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
struct IdInQuery {
    /// Names the session in place of the path, which browsers and proxies rewrite if an id is `..` or has a slash
    session: Option<String>,
}

impl FromRequestParts<Arc<App>> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let Path(in_path) = Path::from_request_parts(parts, app).await?;
        let in_query = parameters(parts.uri.query().unwrap_or_default()).find(|(name, _)| name == "session");
        let (id, rights) =
            (in_query.map_or(in_path, |(_, id)| id), parts.extensions.get::<Rights>().ok_or_else(unknown)?);
        let is_in_reach = |session: &Session| rights.reaches(session.record().identity.user.as_deref());
        if rights.member().is_some() && app.store.read(&id, is_in_reach).await != Some(true) {
            return Err(unknown());
        }
        // After the look, which may be what finds the outage.
        if !parts.method.is_safe() {
            app.check_owners_are_known(rights)?;
        }
        Ok(Self(id))
    }
}

/// Describes the body; [`read_patch`] reads it.
#[derive(ToSchema)]
#[expect(dead_code)]
struct SessionPatch {
    /// A muted session is scored and recorded, and nothing is injected.
    muted: Option<bool>,
    /// A number sets a limit, `null` lifts it, and the rest stay. `null` for the whole lifts all.
    budget: Option<Budget>,
    /// The `number` of a STOP that was wrong.
    wrong_stop: Option<u64>,
    /// The `number` of a STOP that was marked as wrong by mistake.
    unmark_stop: Option<u64>,
}

fn unknown() -> ApiError {
    ApiError(StatusCode::NOT_FOUND, "no such session".into())
}

async fn view(app: &App, id: &str) -> Result<Json<SessionView>, ApiError> {
    let view = app.store.read_with_engine(id, |session, engine| {
        let view = engine.view(session);
        SessionView { status: status_now(view.status, session.record().presence.last_seen(), store::now()), ..view }
    });
    view.await.map(Json).ok_or_else(unknown)
}

/// Get a session
#[utoipa::path(get, path = "/sessions/{id}", params(("id" = String, Path), IdInQuery), responses(
    (status = 200, description = "The session", body = SessionView),
    (status = 404, description = "No such session", body = ErrorBody),
))]
pub async fn get_session(State(app): State<Arc<App>>, Id(id): Id) -> Result<Json<SessionView>, ApiError> {
    view(&app, &id).await
}

/// Get a session's health and axes by step, with each STOP and its outcome
#[utoipa::path(get, path = "/sessions/{id}/timeline", params(("id" = String, Path), IdInQuery), responses(
    (status = 200, description = "The timeline", body = Timeline),
    (status = 404, description = "No such session", body = ErrorBody),
))]
pub async fn get_timeline(State(app): State<Arc<App>>, Id(id): Id) -> Result<Json<Timeline>, ApiError> {
    let timeline = |session: &Session, engine: &Engine| {
        engine.with_terms_of(session, |_, settings| Timeline::new(session).with_rules(settings))
    };
    app.store.read_with_engine(&id, timeline).await.map(Json).ok_or_else(unknown)
}

/// Mute a session, change its budget, or mark a STOP as wrong
#[utoipa::path(patch, path = "/sessions/{id}", params(("id" = String, Path), IdInQuery), request_body = SessionPatch, responses(
    (status = 200, description = "The session as it now is", body = SessionView),
    (status = 400, description = "The change is malformed", body = ErrorBody),
    (status = 404, description = "No such session", body = ErrorBody),
))]
pub async fn patch_session(State(app): State<Arc<App>>, Id(id): Id, body: Body) -> Result<Json<SessionView>, ApiError> {
    let change = app.receive(body).await?.parse(|_, body| read_patch(body)).await?.map_err(ApiError::bad)?;
    app.store.update(&id, change, store::now()).await.ok_or_else(unknown)?;
    view(&app, &id).await
}

fn read_patch(body: &[u8]) -> Result<Change, String> {
    let patch =
        Some(parse_json::<event::Json>(body)?).filter(event::Json::is_object).ok_or("expected a JSON object")?;
    let (mut muted, mut budget, mut wrong_stop, mut unmark_stop) = (None, None, None, None);
    for (name, value) in patch.each_field() {
        match (&*name, value.shallow()) {
            ("muted" | "wrong_stop" | "unmark_stop", Value::Null) => {}
            ("muted", value) => muted = Some(value.as_bool().ok_or("`muted` must be true or false")?),
            ("budget", value) => budget = Some(BudgetPatch::from_json(&value)?),
            ("wrong_stop", value) => wrong_stop = Some(value.as_u64().ok_or("`wrong_stop` must be a STOP's number")?),
            ("unmark_stop", value) => {
                unmark_stop = Some(value.as_u64().ok_or("`unmark_stop` must be a STOP's number")?)
            }
            // A misspelt `muted` must not pass for a mute.
            _ => return Err("only `muted`, `budget`, `wrong_stop` and `unmark_stop` can be changed".into()),
        }
    }
    Ok(Change::Patch { muted, budget, wrong_stop, unmark_stop, forget_lessons: false })
}

/// Forget a session
#[utoipa::path(delete, path = "/sessions/{id}", params(("id" = String, Path), IdInQuery), responses(
    (status = 204, description = "It is forgotten"),
    (status = 404, description = "No such session", body = ErrorBody),
))]
pub async fn delete_session(State(app): State<Arc<App>>, Id(id): Id) -> Result<StatusCode, ApiError> {
    app.store.delete(&id).await.then_some(StatusCode::NO_CONTENT).ok_or_else(unknown)
}
