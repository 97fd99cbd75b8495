//! `POST /events`.

use std::sync::Arc;
use std::time::Instant;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use opentelemetry::trace::SpanContext;
use utoipa::ToSchema;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::intake::anothers_session;
use super::rights::Rights;
use crate::engine::event::wire::{self, Batch, BatchError, Wire};
use crate::engine::session::verdict::{Judgement, Verdict};
use crate::store;

/// Describes the body; [`wire::parse_batch`] reads it.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Events {
    One(Box<Wire<'static>>),
    Many(Vec<Wire<'static>>),
}

/// Describes the reply.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Verdicts {
    One(Box<Verdict>),
    Many(Vec<Verdict>),
}

/// Score events
///
/// One event gives a verdict; an array or JSON Lines gives an array of them. Any content type will do. A batch with a
/// bad event applies nothing.
#[utoipa::path(post, path = "/events", request_body = Events, responses(
    (status = 200, description = "The verdict or verdicts", body = Verdicts),
    (status = 400, description = "An event is malformed", body = ErrorBody),
    (status = 403, description = "A session is another user's, or the token only reads", body = ErrorBody),
    (status = 413, description = "The body or the batch is too large", body = ErrorBody),
))]
pub async fn post_events(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    score(&app, &rights, app.trace_in(&headers), body).await
}

pub async fn score(
    app: &Arc<App>,
    rights: &Rights,
    trace: Option<Box<SpanContext>>,
    body: Body,
) -> Result<Response, ApiError> {
    let started = Instant::now();
    let mut received = app.receive(body).await?;
    let Batch { events, many } = received.parse(read_events).await??;
    app.check_owner(rights, &events).await?;
    let events = app.digest(events, rights, received).await?;
    let (mut body, mut unanswered) = (Vec::with_capacity(1024), events.len());
    body.extend(many.then_some(b'['));
    let write = |Judgement { verdict, .. }| {
        unanswered -= 1;
        body.extend((body.len() > 1).then_some(b','));
        serde_json::to_writer(&mut body, &verdict).expect("plain data always serialises to memory");
    };
    app.observe_all(events, store::now(), trace.as_deref(), || true, write).await;
    if unanswered > 0 && rights.member().is_some() {
        return Err(anothers_session());
    }
    body.extend(many.then_some(b']'));
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], body).into_response())
}

fn read_events(app: &App, body: &[u8]) -> Result<Batch, ApiError> {
    let batch = wire::parse_batch(body).map_err(|error| match error {
        BatchError::TooMany => {
            app.caps.note("refused a batch with too many events");
            ApiError(StatusCode::PAYLOAD_TOO_LARGE, error.to_string())
        }
        BatchError::Invalid(cause) => ApiError::bad(cause),
    })?;
    app.engine().check(&batch).map_err(ApiError::bad)?;
    Ok(batch)
}
