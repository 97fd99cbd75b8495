//! `POST /hooks/{host}`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use opentelemetry::trace::SpanContext;

use super::body::parse_json;
use super::error::{ApiError, ErrorBody};
use super::intake::Digested;
use super::rights::Rights;
use super::socket::Peer;
use super::{App, build};
use crate::engine::event::{Body as EventBody, Event, Json as Payload};
use crate::engine::read::fingerprint::hash;
use crate::engine::session::Session;
use crate::engine::session::verdict::Judgement;
use crate::hosts::{self, HookAnswer, Host};
use crate::store;

/// Score a host's hook payload
///
/// The reply is in the host's own shape. A payload that cannot be used is counted and logged, and gets 204 too: any
/// error would be shown to the agent's user.
#[utoipa::path(post, path = "/hooks/{host}", request_body = Object, params(
    ("host" = String, Path, description = "A host that `de-monitor install` knows"),
), responses(
    (status = 200, description = "There is something to inject", body = Object),
    (status = 204, description = "There is nothing to say"),
    (status = 403, description = "The session is another user's, or the token only reads", body = ErrorBody),
    (status = 404, description = "No such host", body = ErrorBody),
))]
pub async fn post_hook(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<Arc<Peer>>,
    Extension(rights): Extension<Rights>,
    headers: HeaderMap,
    name: Result<Path<String>, PathRejection>,
    body: Body,
) -> Result<Response, ApiError> {
    let unknown = || ApiError(StatusCode::NOT_FOUND, format!("the host must be one of {}", hosts::names()));
    let (host, trace) = (hosts::find(&name?).ok_or_else(unknown)?, app.trace_in(&headers));
    let mut reply = answer_hook(&app, host, &peer, &rights, trace.as_deref(), body).await;
    reply.headers_mut().insert(const { header::HeaderName::from_static(build::HEADER) }, app.process.build.clone());
    Ok(reply)
}

async fn answer_hook(
    app: &Arc<App>,
    host: &'static Host,
    peer: &Peer,
    rights: &Rights,
    trace: Option<&SpanContext>,
    body: Body,
) -> Response {
    let started = Instant::now();
    let read = read_hook(app, host, rights, body).await;
    app.metrics.count_payload(host.name, read.is_ok());
    let (HookRequest { payload, now, mut answer }, events) = match read {
        Ok(read) => read,
        Err(refusal @ ApiError(StatusCode::FORBIDDEN, _)) => return refusal.into_response(),
        Err(ApiError(_, cause)) => {
            app.passed_over.note(&format!("a payload from {}", host.name), &cause);
            return StatusCode::NO_CONTENT.into_response();
        }
    };
    let hook = Hook { extras: &payload[hosts::EXTRAS], peer, started };
    let wants_verdict = hook.extras["wants_verdict"] == true;
    let keep_last = |Judgement { verdict, stops, .. }| {
        answer.verdict = wants_verdict.then(|| Box::new(verdict.clone()));
        answer.signal = stops.into_iter().find(|stop| stop.text.is_some()).map(|stop| stop.signal);
        answer.inject = verdict.inject;
    };
    app.observe_all(events, now, trace, || hook.is_waiting(), keep_last).await;
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    match &answer {
        HookAnswer { inject: None, mistake: None, verdict: None, narrowings, .. } if narrowings.is_empty() => {
            StatusCode::NO_CONTENT.into_response()
        }
        // `hook` words the reply itself, so that nothing a server says can reach the host as a decision.
        _ if !hook.extras.is_null() => Json(answer).into_response(),
        _ => Json(host.reply(&payload, &answer)).into_response(),
    }
}

/// A hook's payload as it arrived.
struct HookRequest {
    payload: Payload,
    now: u64,
    /// What there is to say of its project's files.
    answer: HookAnswer,
}

async fn read_hook(
    app: &Arc<App>,
    host: &'static Host,
    rights: &Rights,
    body: Body,
) -> Result<(HookRequest, Digested), ApiError> {
    let mut received = app.receive(body).await?;
    let (mut delivery, mut events) =
        received.parse(move |_, body| read_payload(host, body)).await?.map_err(ApiError::bad)?;
    app.check_owner(rights, &events).await?;
    let extras = &delivery.payload[hosts::EXTRAS];
    let id = extras["payload_id"].as_str().map(|id| hash(id.as_bytes()));
    // A hook that was hung up on posts again, and cannot know whether its first try was scored.
    if let Some((id, first)) = id.zip(events.first()).filter(|_| extras["is_repeat"] == true)
        && app.store.read(&first.session, |session| session.record().sender.payloads.contains(&id)).await == Some(true)
    {
        events.clear();
    }
    // A host's own commands, such as for plugins, end sessions that never began.
    if let [_, Event { body: EventBody::SessionEnd { .. }, session, .. }] = &events[..]
        && app.store.glance(session, |_| ()).await.is_none()
    {
        events.clear();
    }
    let offer = app.settle_project(extras, &mut events, &mut delivery.answer).await;
    if offer.is_none() {
        drop_known(app, &mut events).await;
    }
    let mut digested = app.digest(events, rights, received).await?;
    if let Some(first) = digested.first_mut() {
        first.facts.offer = offer;
    }
    if let Some(last) = digested.last_mut() {
        last.facts.payload = id;
    }
    Ok((delivery, digested))
}

fn read_payload(host: &Host, body: &[u8]) -> Result<(HookRequest, Vec<Event>), String> {
    let (payload, now): (Payload, _) = (parse_json(body)?, store::now());
    let events = host.events(&payload, now as f64 / 1e3)?;
    Ok((HookRequest { payload, now, answer: HookAnswer::default() }, events))
}

/// The sender of a payload.
struct Hook<'a> {
    extras: &'a Payload,
    peer: &'a Peer,
    started: Instant,
}

impl Hook<'_> {
    /// A hook that has given up would lose the STOP, which so stays pending for the next.
    fn is_waiting(&self) -> bool {
        // Its request may have lain unread for longer, in which case it has hung up.
        let is_within =
            |wait: f64| self.started.elapsed() < Duration::from_millis(wait as u64) && !self.peer.has_left();
        self.extras["waits_ms"].as_f64().is_none_or(is_within)
    }
}

/// Each payload tells again of its session and its last few responses. What the session has is dropped unread. The
/// last event always stays, so that the session is heard.
async fn drop_known(app: &App, events: &mut Vec<Event>) {
    let Some((last, earlier)) = events.split_last() else { return };
    let look = |session: &Session| {
        let record = session.record();
        let awaits_lessons = record.lessons.is_none() && app.engine().teaches(record.sender.project.as_ref());
        Vec::from_iter(earlier.iter().map(|event| match event.body {
            EventBody::SessionStart(_) if awaits_lessons => false,
            _ => session.knows(event, app.store.key()),
        }))
    };
    let mut is_known = app.store.glance(&last.session, look).await.unwrap_or_default().into_iter();
    events.retain(|_| is_known.next() != Some(true));
}
