//! The two ways in: `POST /events` and `POST /hooks/{host}`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::body::parse_json;
use super::error::{ErrorBody, Refusal};
use super::socket::Peer;
use crate::engine::event::wire::{self, BatchError, Wire};
use crate::engine::event::{Event, Json as Payload};
use crate::engine::facts::{Fact, Facts};
use crate::engine::verdict::{Judgement, Verdict};
use crate::hosts::{self, Host};
use crate::store::{self, Change, Effect};

/// Of a long batch, so many events are one write to a remote store, and the rest wait their turn.
const EVENTS_A_WRITE: usize = 1000;

/// Describes the body; [`wire::parse_batch`] reads it.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Events {
    One(Box<Wire>),
    Many(Vec<Wire>),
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
    (status = 413, description = "The body or the batch is too large", body = ErrorBody),
))]
pub async fn post_events(app: &Arc<App>, body: Body) -> Result<Response, Refusal> {
    let started = Instant::now();
    let (events, many) = app.parse_body(body, read_events).await??;
    let mut body = Vec::with_capacity(1024);
    body.extend(many.then_some(b'['));
    let write = |verdict: Verdict| {
        body.extend((body.len() > 1).then_some(b','));
        serde_json::to_writer(&mut body, &verdict).expect("plain data always serialises to memory");
    };
    app.observe_all(events, store::now(), None, write).await;
    body.extend(many.then_some(b']'));
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], body).into_response())
}

fn read_events(app: &App, body: &[u8]) -> Result<(Vec<(String, Facts)>, bool), Refusal> {
    let batch = wire::parse_batch(body).map_err(|error| match error {
        BatchError::TooMany => {
            app.caps.note("refused a batch with too many events");
            Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string())
        }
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
    Extension(peer): Extension<Arc<Peer>>,
    name: Result<Path<String>, PathRejection>,
    body: Body,
) -> Result<Response, Refusal> {
    let unknown = || Refusal(StatusCode::NOT_FOUND, format!("the host must be one of {}", hosts::names()));
    let (host, started) = (hosts::find(&name?).ok_or_else(unknown)?, Instant::now());
    let read =
        app.parse_body(body, |app, body| read_payload(app, host, body)).await.unwrap_or_else(|refusal| Err(refusal.1));
    app.metrics.count_payload(host.name, read.is_ok());
    let Ok((payload, events, now)) =
        read.inspect_err(|cause| tracing::warn!("passed over a payload from {}: {cause}", host.name))
    else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let (hook, mut inject) = (Hook { extras: &payload[hosts::EXTRAS], peer: &peer, started }, None);
    app.observe_all(events, now, Some(&hook), |verdict| inject = verdict.inject).await;
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(match inject {
        None => StatusCode::NO_CONTENT.into_response(),
        // `hook` words the reply itself, so that nothing a server says can reach the host as a decision.
        Some(text) if !payload[hosts::EXTRAS].is_null() => Json(json!({ "inject": text })).into_response(),
        Some(text) => Json(host.reply(&payload, &text)).into_response(),
    })
}

/// Events by their sessions' ids.
type Digested = Vec<(String, Facts)>;

fn read_payload(app: &App, host: &Host, body: &[u8]) -> Result<(Payload, Digested, u64), String> {
    let (payload, now) = (parse_json(body)?, store::now());
    let events = host.events(&payload, now as f64 / 1e3)?;
    Ok((payload, app.digest(events), now))
}

/// The sender of a payload.
struct Hook<'a> {
    extras: &'a Payload,
    peer: &'a Peer,
    started: Instant,
}

impl Hook<'_> {
    /// A hook that has given up would lose the STOP, which so stays pending for the next.
    async fn is_waiting(&self) -> bool {
        match self.extras["waits_ms"].as_f64() {
            // Its request may have lain unread for longer, in which case it has hung up.
            Some(wait) => self.started.elapsed() < Duration::from_millis(wait as u64) && !self.peer.has_left().await,
            // Earlier releases name a time by their own clock.
            None => self.extras["deadline"].as_f64().is_none_or(|deadline| store::now() < deadline as u64),
        }
    }
}

/// An adapter repeats itself with each payload; of its events, listeners need only the one that can inject.
fn is_routine(facts: &Facts) -> bool {
    facts.hints.hosted && !facts.can_inject && (facts.step.is_some() || matches!(facts.fact, Fact::Start { .. }))
}

impl App {
    pub fn digest(&self, events: Vec<Event>) -> Vec<(String, Facts)> {
        events.into_iter().map(|event| self.engine.digest(event, self.store.key())).collect()
    }

    /// Scores one event, and tells whoever listens.
    pub async fn observe(&self, id: &str, facts: Facts) -> Option<Verdict> {
        let mut last = None;
        self.observe_all(vec![(id.into(), facts)], store::now(), None, |verdict| last = Some(verdict)).await;
        last
    }

    async fn observe_all(&self, events: Digested, now: u64, hook: Option<&Hook<'_>>, mut each: impl FnMut(Verdict)) {
        let (mut events, mut changes, mut routines) = (events.into_iter().peekable(), Vec::new(), Vec::new());
        while let Some((id, mut facts)) = events.next() {
            if let Some(hook) = hook.filter(|_| facts.can_inject) {
                facts.can_inject = hook.is_waiting().await;
            }
            let routine = is_routine(&facts);
            if self.store.is_remote() {
                changes.push(Change::Event(facts));
                routines.push(routine);
                if changes.len() < EVENTS_A_WRITE && events.peek().is_some_and(|(next, _)| *next == id) {
                    continue;
                }
                // Boxed, so that the usual path does not carry this one's large future.
                let effects = Box::pin(self.store.update_all(&id, std::mem::take(&mut changes), now)).await;
                for (effect, routine) in effects.into_iter().zip(routines.drain(..)) {
                    if let Effect::Judged(judgement) = effect {
                        each(self.tell(judgement, routine));
                    }
                }
            } else if let Some(Effect::Judged(judgement)) = self.store.update(&id, Change::Event(facts), now).await {
                each(self.tell(judgement, routine));
            }
            // A long batch must not keep its thread from other requests.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn tell(&self, judgement: Judgement, is_routine: bool) -> Verdict {
        if judgement.lost {
            self.metrics.dropped("fault").inc();
        }
        self.metrics.events.inc();
        if !is_routine {
            self.broadcast("verdict", &judgement.verdict);
        }
        judgement.stop.iter().for_each(|stop| self.metrics.count_stop(stop.axis));
        judgement.alerts.iter().for_each(|alert| self.alert(alert));
        judgement.verdict
    }
}
