//! The two ways in that answer with a verdict: `POST /events` and `POST /hooks/{host}`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use rustc_hash::FxHashMap;
use utoipa::ToSchema;

use super::body::{Received, parse_json};
use super::error::{ErrorBody, Refusal};
use super::socket::Peer;
use super::{App, build};
use crate::engine::event::wire::{self, Batch, BatchError, Wire};
use crate::engine::event::{Event, Json as Payload};
use crate::engine::facts::fingerprint::{Key, hash};
use crate::engine::facts::{Fact, Facts};
use crate::engine::verdict::{Judgement, Verdict};
use crate::engine::{Engine, ProjectJson};
use crate::hosts::{self, Answer, Host};
use crate::store::{self, Change, Effect, Gain};

/// Of a long batch, so many events are one write to a remote store, and the rest wait their turn.
pub const EVENTS_A_WRITE: usize = 1000;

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
    (status = 413, description = "The body or the batch is too large", body = ErrorBody),
))]
pub async fn post_events(app: &Arc<App>, body: Body) -> Result<Response, Refusal> {
    let started = Instant::now();
    let mut received = app.receive(body).await?;
    let Batch { events, many } = received.parse(read_events).await??;
    let events = app.digest(events, received).await?;
    let mut body = Vec::with_capacity(1024);
    body.extend(many.then_some(b'['));
    let write = |Judgement { verdict, .. }| {
        body.extend((body.len() > 1).then_some(b','));
        serde_json::to_writer(&mut body, &verdict).expect("plain data always serialises to memory");
    };
    app.observe_all(events, store::now(), None, write).await;
    body.extend(many.then_some(b']'));
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    Ok(([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], body).into_response())
}

fn read_events(app: &App, body: &[u8]) -> Result<Batch, Refusal> {
    let batch = wire::parse_batch(body).map_err(|error| match error {
        BatchError::TooMany => {
            app.caps.note("refused a batch with too many events");
            Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string())
        }
        BatchError::Invalid(cause) => Refusal::bad(cause),
    })?;
    app.engine().check(&batch).map_err(Refusal::bad)?;
    Ok(batch)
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
    let mut reply = answer_hook(&app, hosts::find(&name?).ok_or_else(unknown)?, &peer, body).await;
    reply.headers_mut().insert(const { header::HeaderName::from_static(build::HEADER) }, app.build.clone());
    Ok(reply)
}

async fn answer_hook(app: &Arc<App>, host: &'static Host, peer: &Peer, body: Body) -> Response {
    let started = Instant::now();
    let read = read_hook(app, host, body).await;
    app.metrics.count_payload(host.name, read.is_ok());
    let Ok((Delivery { payload, now, mut answer }, events)) =
        read.inspect_err(|cause| tracing::warn!("passed over a payload from {}: {}", host.name, cause.1))
    else {
        return StatusCode::NO_CONTENT.into_response();
    };
    let hook = Hook { extras: &payload[hosts::EXTRAS], peer, started };
    let keep_last = |Judgement { verdict, stop, .. }| {
        (answer.inject, answer.signal) =
            (verdict.inject, stop.filter(|stop| stop.text.is_some()).map(|stop| stop.signal));
    };
    app.observe_all(events, now, Some(&hook), keep_last).await;
    app.metrics.scoring_seconds.observe(started.elapsed().as_secs_f64());
    match &answer {
        Answer { inject: None, mistake: None, narrowings, .. } if narrowings.is_empty() => {
            StatusCode::NO_CONTENT.into_response()
        }
        // `hook` words the reply itself, so that nothing a server says can reach the host as a decision.
        _ if !hook.extras.is_null() => Json(answer).into_response(),
        _ => Json(host.reply(&payload, &answer)).into_response(),
    }
}

type Digested = Vec<Digest>;

/// An event without its content.
struct Digest {
    session: String,
    facts: Facts,
    /// It starts a session whose settings ask for lessons.
    wants_lessons: bool,
}

impl Digest {
    fn new(event: Event, project: ProjectJson, engine: &Engine, key: Key) -> Self {
        let (session, facts) = engine.digest(event, key, project);
        Self { wants_lessons: is_live_start(&facts) && engine.teaches(project), session, facts }
    }
}

fn is_live_start(facts: &Facts) -> bool {
    matches!(facts.fact, Fact::Start { .. }) && !facts.replayed
}

/// A hook's payload as it arrived.
struct Delivery {
    payload: Payload,
    now: u64,
    /// What there is to say of its project's files.
    answer: Answer,
}

async fn read_hook(app: &Arc<App>, host: &'static Host, body: Body) -> Result<(Delivery, Digested), Refusal> {
    let mut received = app.receive(body).await?;
    let (mut delivery, mut events) =
        received.parse(move |_, body| read_payload(host, body)).await?.map_err(Refusal::bad)?;
    let extras = &delivery.payload[hosts::EXTRAS];
    let id = extras["payload_id"].as_str().map(|id| hash(id.as_bytes()));
    // A hook that was hung up on posts again, and cannot know whether its first try was scored.
    if let Some((id, first)) = id.zip(events.first()).filter(|_| extras["is_repeat"] == true)
        && app.store.read(&first.session, |session| session.record().has_had_payload(id)).await == Some(true)
    {
        events.clear();
    }
    let offer = app.settle_project(extras, &mut events, &mut delivery.answer).await;
    let mut digested = app.digest(events, received).await?;
    if let Some(first) = digested.first_mut() {
        first.facts.offer = offer;
    }
    if let Some(last) = digested.last_mut() {
        last.facts.payload = id;
    }
    Ok((delivery, digested))
}

fn read_payload(host: &Host, body: &[u8]) -> Result<(Delivery, Vec<Event>), String> {
    let (payload, now): (Payload, _) = (parse_json(body)?, store::now());
    let events = host.events(&payload, now as f64 / 1e3)?;
    Ok((Delivery { payload, now, answer: Answer::default() }, events))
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
        match self.extras["waits_ms"].as_f64() {
            // Its request may have lain unread for longer, in which case it has hung up.
            Some(wait) => self.started.elapsed() < Duration::from_millis(wait as u64) && !self.peer.has_left(),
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
    /// Reads each event under its session's project: the one that the batch last gave it, else the one that it has.
    async fn digest(&self, events: Vec<Event>, received: Received<'_>) -> Result<Digested, Refusal> {
        let (mut projects, mut known) = (Vec::with_capacity(events.len()), FxHashMap::default());
        for event in &events {
            let project = match (&event.settings, known.get(&event.session)) {
                (Some(_), _) => event.settings.clone(),
                (None, Some(place)) => Option::clone(&projects[*place]),
                (None, None) => self.store.project(&event.session).await,
            };
            if events.len() > 1 {
                known.insert(&event.session, projects.len());
            }
            projects.push(project);
        }
        let digest = |app: &App| {
            let with_projects = events.into_iter().zip(projects);
            let engine = app.engine();
            with_projects
                .map(|(event, project)| Digest::new(event, project.as_ref(), &engine, app.store.key()))
                .collect()
        };
        received.work(digest).await
    }

    /// Scores one event of a session that has no project, and tells whoever listens.
    pub async fn observe(&self, event: Event) -> Option<Verdict> {
        let (events, mut last) = (vec![Digest::new(event, None, &self.engine(), self.store.key())], None);
        self.observe_all(events, store::now(), None, |judgement| last = Some(judgement.verdict)).await;
        last
    }

    async fn observe_all(&self, events: Digested, now: u64, hook: Option<&Hook<'_>>, mut each: impl FnMut(Judgement)) {
        let (mut events, mut changes, mut routines) = (events.into_iter().peekable(), Vec::new(), Vec::new());
        while let Some(Digest { session: id, mut facts, wants_lessons }) = events.next() {
            if let Some(hook) = hook.filter(|_| facts.can_inject) {
                facts.can_inject = hook.is_waiting();
            }
            self.runs.stamp(&id, &mut facts);
            if wants_lessons || facts.run.is_some() && is_live_start(&facts) {
                // Boxed, as below.
                Box::pin(self.add_lessons(&id, &mut facts)).await;
            }
            let routine = is_routine(&facts);
            if self.store.is_remote() {
                changes.push(Change::Event(facts));
                routines.push(routine);
                if changes.len() < EVENTS_A_WRITE && events.peek().is_some_and(|next| next.session == id) {
                    continue;
                }
                // Boxed, so that the usual path does not carry this one's large future.
                let effects = Box::pin(self.store.update_all(&id, std::mem::take(&mut changes), now)).await;
                for (effect, routine) in effects.into_iter().zip(routines.drain(..)) {
                    if let Effect::Judged(judgement, gain) = effect {
                        each(self.tell(judgement, gain, routine));
                    }
                }
            } else if let Some(Effect::Judged(judgement, gain)) =
                self.store.update(&id, Change::Event(facts), now).await
            {
                each(self.tell(judgement, gain, routine));
            }
            // A long batch must not keep its thread from other requests.
            tokio::task::coop::consume_budget().await;
        }
    }

    pub(super) fn tell(&self, judgement: Judgement, gain: Option<Box<Gain>>, is_routine: bool) -> Judgement {
        if judgement.lost {
            self.metrics.dropped("fault").inc();
        }
        self.metrics.events.inc();
        judgement.contribution.iter().for_each(|part| self.add_to_run(&judgement.verdict.session, part));
        if !is_routine {
            self.broadcast("verdict", &judgement.verdict);
        }
        judgement.stop.iter().for_each(|stop| self.metrics.count_stop(stop.axis));
        let live = judgement.stop.iter().filter(|stop| !stop.replayed);
        live.for_each(|stop| self.metrics.usage.count_stop(&stop.signal));
        gain.iter().for_each(|gain| self.metrics.usage.count(gain));
        judgement.alerts.iter().for_each(|alert| self.alert(alert));
        judgement
    }
}
