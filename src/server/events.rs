//! The two ways in: `POST /events` and `POST /hooks/{host}`.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::body::parse_json;
use super::error::{ErrorBody, Refusal};
use crate::engine::event::wire::{self, BatchError, Wire};
use crate::engine::event::{Event, Json as Payload};
use crate::engine::facts::{Fact, Facts};
use crate::engine::verdict::Verdict;
use crate::hosts::{self, Host};
use crate::store::{self, Change, Effect};

/// Describes the body; [`wire::parse_batch`] reads it.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Events {
    One(Box<Wire>),
    Many(Vec<Wire>),
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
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
    (status = 413, description = "The body or the batch is too large", body = ErrorBody),
))]
pub async fn post_events(State(app): State<Arc<App>>, body: Body) -> Result<Response, Refusal> {
    let started = Instant::now();
    let (events, many) = app.parse_body(body, read_events).await??;
    let mut verdicts = Vec::with_capacity(events.len());
    for (id, facts) in events {
        verdicts.extend(app.observe(&id, facts).await);
    }
    let reply = if many {
        Verdicts::Many(verdicts)
    } else {
        verdicts.pop().map_or(Verdicts::Many(Vec::new()), |one| Verdicts::One(Box::new(one)))
    };
    let mut body = Vec::with_capacity(1024);
    serde_json::to_writer(&mut body, &reply).expect("plain data always serialises to memory");
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], body).into_response())
}

fn read_events(app: &App, body: &[u8]) -> Result<(Vec<(String, Facts)>, bool), Refusal> {
    let batch = wire::parse_batch(body).map_err(|error| match error {
        BatchError::TooMany => Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
        BatchError::Invalid(cause) => Refusal::bad(cause),
    })?;
    app.engine.check(&batch).map_err(Refusal::bad)?;
    Ok((app.digest(batch.events), batch.many))
}

/// Score a host's hook payload
///
/// The reply is in the host's own shape. A payload that cannot be used is counted and logged, and gets 204 too: any
/// error would be shown to the agent's user.
#[utoipa::path(post, path = "/hooks/{host}", request_body = Object, params(
    ("host" = String, Path, description = "A host that `de-monitor install` knows"),
), responses(
    (status = 200, description = "There is something to inject", body = Object),
    (status = 204, description = "There is nothing to say"),
    (status = 404, description = "No such host", body = ErrorBody),
))]
pub async fn post_hook(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    body: Body,
) -> Result<Response, Refusal> {
    let unknown = || Refusal(StatusCode::NOT_FOUND, format!("the host must be one of {}", hosts::names()));
    let (host, started) = (hosts::find(&name?).ok_or_else(unknown)?, Instant::now());
    let read =
        app.parse_body(body, |app, body| read_payload(app, host, body)).await.unwrap_or_else(|refusal| Err(refusal.1));
    app.metrics.count_payload(host.name, read.is_ok());
    let Ok((payload, events)) =
        read.inspect_err(|cause| tracing::warn!("passed over a payload from {}: {cause}", host.name))
    else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let mut inject = None;
    for (id, mut facts) in events {
        // A hook that has given up would lose the STOP, which so stays pending for the next.
        facts.can_inject &=
            payload[hosts::EXTRAS]["deadline"].as_f64().is_none_or(|deadline| store::now() < deadline as u64);
        inject = app.observe(&id, facts).await.and_then(|verdict| verdict.inject);
    }
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(match inject {
        None => StatusCode::NO_CONTENT.into_response(),
        // `hook` words the reply itself, so that nothing a server says can reach the host as a decision.
        Some(text) if !payload[hosts::EXTRAS].is_null() => Json(json!({ "inject": text })).into_response(),
        Some(text) => Json(host.reply(&payload, &text)).into_response(),
    })
}

fn read_payload(app: &App, host: &Host, body: &[u8]) -> Result<(Payload, Vec<(String, Facts)>), String> {
    let payload = parse_json(body)?;
    let events = host.events(&payload, store::now() as f64 / 1e3)?;
    Ok((payload, app.digest(events)))
}

impl App {
    pub fn digest(&self, events: Vec<Event>) -> Vec<(String, Facts)> {
        events.into_iter().map(|event| self.engine.digest(event, self.store.key())).collect()
    }

    /// Scores one event, and tells whoever listens.
    pub async fn observe(&self, id: &str, facts: Facts) -> Option<Verdict> {
        // An adapter repeats itself with each payload; of its events, listeners need only the one that can inject.
        let routine = facts.hints.hosted
            && !facts.can_inject
            && (facts.step.is_some() || matches!(facts.fact, Fact::Start { .. }));
        let Some(Effect::Judged(judgement)) = self.store.update(id, Change::Event(Box::new(facts)), store::now()).await
        else {
            return None;
        };
        if judgement.lost {
            self.metrics.dropped("fault").inc();
        }
        self.metrics.events.inc();
        if !routine {
            self.broadcast("verdict", &judgement.verdict);
        }
        judgement.stop.iter().for_each(|stop| self.metrics.count_stop(stop.axis));
        judgement.alerts.iter().for_each(|alert| self.alert(alert));
        // A long batch must not keep its thread from other requests.
        tokio::task::coop::consume_budget().await;
        Some(judgement.verdict)
    }
}
