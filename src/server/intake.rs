//! The way of an event through the server, however it came: it is digested, applied in the store, and told of.

use axum::http::StatusCode;
use opentelemetry::trace::SpanContext;
use rustc_hash::{FxHashMap, FxHashSet};

use super::App;
use super::body::Received;
use super::error::ApiError;
use super::rights::Rights;
use crate::engine::event::Event;
use crate::engine::facts::Facts;
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::session::verdict::{Judgement, Verdict};
use crate::engine::{Engine, ReadingContext};
use crate::store::{self, Applied, Change, UsageDelta};

/// Of a long batch, so many events are one write to a remote store, and the rest wait their turn.
pub const EVENTS_A_WRITE: usize = 1000;

pub type Digested = Vec<Digest>;

/// An event without its content.
pub struct Digest {
    session: String,
    pub facts: Facts,
    /// It starts a session whose settings ask for lessons.
    wants_lessons: bool,
}

impl Digest {
    fn new(event: Event, context: &mut ReadingContext, engine: &Engine, key: Key) -> Self {
        let (session, facts) = engine.digest(event, key, context);
        Self { wants_lessons: is_live_start(&facts) && engine.teaches(context.project.as_ref()), session, facts }
    }
}

fn is_live_start(facts: &Facts) -> bool {
    matches!(facts.fact, Fact::Start { .. }) && !facts.replayed
}

/// An adapter repeats itself with each payload; of its events, listeners need only the one that can inject.
fn is_routine(facts: &Facts) -> bool {
    facts.hints.hosted && !facts.can_inject && (facts.step.is_some() || matches!(facts.fact, Fact::Start { .. }))
}

pub fn anothers_session() -> ApiError {
    ApiError(StatusCode::FORBIDDEN, "a session of that id is another user's; use another id".into())
}

impl App {
    /// Refuses all of a member's events if one is for another's session.
    pub(super) async fn check_owner(&self, rights: &Rights, events: &[Event]) -> Result<(), ApiError> {
        let Some(member) = rights.member() else { return Ok(()) };
        for id in FxHashSet::from_iter(events.iter().map(|event| &event.session)) {
            if self.store.glance(id, |session| session.record().admits(member)).await == Some(false) {
                return Err(anothers_session());
            }
        }
        Ok(())
    }

    /// A replica that is cut off takes any id for a new one. A change that it kept for later could hit another's session.
    pub(super) fn check_owners_are_known(&self, rights: &Rights) -> Result<(), ApiError> {
        if rights.member().is_some() && self.store.is_remote() && self.store.condition().fault().is_some() {
            let cause = "the store is failing, so it is not known whose a session is; try again later";
            return Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, cause.into()));
        }
        Ok(())
    }

    /// Reads each event in the context of its session, as the batch so far has left it.
    pub(super) async fn digest(
        &self,
        events: Vec<Event>,
        rights: &Rights,
        received: Received<'_>,
    ) -> Result<Digested, ApiError> {
        let (mut contexts, mut places) = (Vec::with_capacity(1), FxHashMap::default());
        let mut place_of_each = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            let place = places.get(&event.session).copied().unwrap_or(contexts.len());
            if place == contexts.len() {
                contexts.push(self.context_for(event).await);
                places.extend((index + 1 < events.len()).then_some((&event.session, place)));
            }
            place_of_each.push(place);
        }
        let member = rights.member().cloned();
        let digest = move |app: &App| {
            let (engine, key) = (app.engine(), app.store.key());
            let placed = events.into_iter().zip(place_of_each);
            let mut digested =
                Vec::from_iter(placed.map(|(event, place)| Digest::new(event, &mut contexts[place], &engine, key)));
            for digest in &mut digested {
                digest.facts.member.clone_from(&member);
            }
            digested
        };
        received.work(digest).await
    }

    pub(super) async fn context_for(&self, event: &Event) -> ReadingContext {
        let look = |session: &Session| self.engine().context_of(session, event.agent.as_deref());
        let context = self.store.glance(&event.session, look).await.unwrap_or_default();
        if self.store.is_remote() { context.without_shortcuts() } else { context }
    }

    /// Scores one event of a session that has no project, and tells whoever listens.
    pub async fn observe(&self, event: Event) -> Option<Verdict> {
        let (events, mut last) =
            (vec![Digest::new(event, &mut ReadingContext::default(), &self.engine(), self.store.key())], None);
        self.observe_all(events, store::now(), None, || true, |judgement| last = Some(judgement.verdict)).await;
        last
    }

    /// `trace` is the span that the sender was in. `is_awaited` says whether the sender still waits for a text.
    pub(super) async fn observe_all(
        &self,
        events: Digested,
        now: u64,
        trace: Option<&SpanContext>,
        is_awaited: impl Fn() -> bool,
        mut each: impl FnMut(Judgement),
    ) {
        let (mut events, mut changes, mut routines) = (events.into_iter().peekable(), Vec::new(), Vec::new());
        while let Some(Digest { session: id, mut facts, wants_lessons }) = events.next() {
            facts.can_inject = facts.can_inject && is_awaited();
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
                let applied = Box::pin(self.store.update_all(&id, std::mem::take(&mut changes), now)).await;
                for (applied, routine) in applied.into_iter().zip(routines.drain(..)) {
                    if let Applied::Judged(judgement, delta) = applied {
                        each(self.tell(judgement, delta, routine, trace));
                    }
                }
            } else if let Some(Applied::Judged(judgement, delta)) =
                self.store.update(&id, Change::Event(facts), now).await
            {
                each(self.tell(judgement, delta, routine, trace));
            }
            // A long batch must not keep its thread from other requests.
            tokio::task::coop::consume_budget().await;
        }
    }

    pub(super) fn tell(
        &self,
        judgement: Judgement,
        delta: Option<Box<UsageDelta>>,
        is_routine: bool,
        trace: Option<&SpanContext>,
    ) -> Judgement {
        if judgement.lost {
            self.metrics.dropped("fault").inc();
        }
        self.metrics.events.inc();
        if let Some(part) = &judgement.contribution {
            self.add_to_run(&judgement.verdict.session, part);
        }
        if !is_routine {
            self.audience.broadcast(&self.store, "verdict", judgement.user.as_deref(), &judgement.verdict);
        }
        for stop in &judgement.stops {
            self.metrics.count_stop(stop.axis);
            if !stop.replayed {
                self.metrics.usage.count_stop(&stop.signal);
            }
        }
        if let Some(delta) = &delta {
            self.metrics.usage.count(delta);
        }
        for alert in &judgement.alerts {
            self.alert(alert, trace);
        }
        if let Some(mut alert) = self.lone_jobs.note(&judgement) {
            alert.stamp(store::now(), judgement.verdict.health);
            self.alert(&alert, trace);
        }
        judgement
    }
}
