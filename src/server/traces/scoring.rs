//! Scores the spans that have been accepted, once they have waited for any that they overtook.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::task::JoinHandle;

use super::spool::Spool;
use crate::config::StoreLocation;
use crate::engine::alert_kind::AlertKind;
use crate::engine::read::fingerprint::Fingerprint;
use crate::engine::session::Session;
use crate::engine::session::spans::{Part, Span};
use crate::engine::session::verdict::Judgement;
use crate::otlp::assembly::{Assembly, HOLD_MS};
use crate::otlp::reader::Arrival;
use crate::otlp::trace::Work;
use crate::server::App;
use crate::server::intake::EVENTS_A_WRITE;
use crate::store::{self, Applied, Change, UsageDelta};

/// Rounds of scoring are at least so far apart, however many requests come, as each may go through every card.
const ROUND: Duration = Duration::from_millis(250);
/// Of one trace's conversations, so many of the latest are asked whether they have had a span.
const CONVERSATIONS_ASKED: usize = 8;

/// The spans that have been accepted and not yet scored.
#[derive(Default)]
pub struct Inbox {
    assembly: Mutex<Assembly>,
    /// Only beside a SQLite store. It is locked before `assembly`.
    spool: Mutex<Option<Spool>>,
    arrived: Notify,
    /// The number of the last request whose spans have been scored.
    scored: watch::Sender<u64>,
}

impl Inbox {
    /// With the spans that a server on this store had accepted when it was killed. The store must be open, and so ours.
    pub fn open(store: &StoreLocation) -> Self {
        let (StoreLocation::File(store), mut inbox) = (store, Self::default()) else { return Self::default() };
        let (spool, left) = Spool::beside(store);
        left.into_iter().for_each(|arrivals| inbox.assembly.get_mut().add(arrivals, 0));
        *inbox.spool.get_mut() = Some(spool);
        inbox
    }

    /// For a server that has scored them all, and is about to save.
    pub fn forget_spooled(&self) {
        self.spool.lock().iter_mut().for_each(|spool| spool.rewrite(&[]));
    }

    fn tidy_spool(&self) {
        self.spool.lock().iter_mut().for_each(|spool| spool.tidy(|| self.assembly.lock().holding()));
    }

    pub(super) fn is_full(&self) -> bool {
        self.assembly.lock().is_full()
    }

    /// So that whoever exports spans and then asks for their session finds it.
    pub async fn caught_up(&self) {
        let (accepted, mut scored) = (self.assembly.lock().last_request(), self.scored.subscribe());
        _ = tokio::time::timeout(Duration::from_millis(3 * HOLD_MS), scored.wait_for(|scored| *scored >= accepted))
            .await;
    }
}

/// The task that scores spans when they are due.
pub struct SpanScorer {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl SpanScorer {
    pub fn start(app: Arc<App>) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            loop {
                let due = app.traces.assembly.lock().next_due();
                let wait = due.map(|due| Duration::from_millis(due.saturating_sub(app.process.uptime_ms())));
                let wait = wait.into_iter().chain(app.traces.spool.lock().as_ref().and_then(Spool::next_look)).min();
                tokio::select! {
                    biased;
                    _ = &mut stopped => break,
                    () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {
                        app.score_round(|assembly| assembly.take_due(app.process.uptime_ms())).await;
                        tokio::task::block_in_place(|| app.traces.tidy_spool());
                        tokio::time::sleep(ROUND).await;
                    }
                    () = app.traces.arrived.notified() => {}
                }
            }
            app.score_round(Assembly::take_all).await;
        });
        Self { stop, task }
    }

    /// Scores all that is held.
    pub async fn finish(self) {
        _ = self.stop.send(());
        _ = self.task.await;
    }
}

impl App {
    pub(super) fn hold_spans(&self, arrivals: Vec<Arrival>) {
        let mut spool = self.traces.spool.lock();
        spool.iter_mut().filter(|_| !arrivals.is_empty()).for_each(|spool| spool.add(&arrivals));
        self.traces.assembly.lock().add(arrivals, self.process.uptime_ms());
        self.traces.arrived.notify_one();
    }

    async fn score_round(&self, take: impl FnOnce(&mut Assembly) -> Vec<Work>) {
        let (work, released) = {
            let mut assembly = self.traces.assembly.lock();
            self.metrics.dropped("trace").inc_by(std::mem::take(&mut assembly.dropped));
            (take(&mut assembly), assembly.released())
        };
        let conversations = self.conversations_of(&work).await;
        for Work { trace, own_session, moved, mut spans, .. } in work {
            if !moved.is_empty() {
                self.move_spans(&own_session, moved).await;
            }
            for other in conversations.get(&trace).into_iter().flatten().chain([&own_session]) {
                self.settle_with(other, &mut spans).await;
            }
            for (mut judgement, delta, is_muted) in self.score_spans(spans).await {
                // Nobody else will hear of a STOP, so the operator does, whatever `alerts.each_stop` says.
                let stops = judgement.alerts.extract_if(.., |alert| alert.kind == AlertKind::Stop && !is_muted);
                let stops = Vec::from_iter(stops);
                self.tell(judgement, delta, false, None);
                for alert in &stops {
                    self.export(alert, None);
                    self.send_alert(alert);
                }
            }
        }
        self.traces.scored.send_replace(released);
    }

    /// For each trace with spans that name no conversation, the conversations that have had others of it.
    async fn conversations_of(&self, work: &[Work]) -> HashMap<Fingerprint, Vec<String>> {
        let unnamed = work.iter().filter(|work| work.spans.iter().any(|(session, _)| *session == work.own_session));
        let mut found: HashMap<_, _> = unnamed.map(|work| (work.trace, (&work.own_session, Vec::new()))).collect();
        if !found.is_empty() {
            let scan = self.store.scan(|id, card| {
                for trace in &card.traces {
                    if let Some((_, sessions)) = found.get_mut(trace).filter(|(own, _)| *own != id) {
                        sessions.push((Reverse(card.last_seen), id.to_string()));
                    }
                }
            });
            scan.await;
        }
        let latest = |mut sessions: Vec<(_, String)>| {
            sessions.sort_unstable();
            sessions.into_iter().take(CONVERSATIONS_ASKED).map(|(_, id)| id).collect()
        };
        found.into_iter().map(|(trace, (_, sessions))| (trace, latest(sessions))).collect()
    }

    /// A span's session may depend on ancestors that another replica heard, or this one before a restart. So a span
    /// that `other` has had is dropped, and a run that is open there ends there too.
    async fn settle_with(&self, other: &str, spans: &mut Vec<(String, Span)>) {
        if spans.iter().all(|(session, _)| session == other) {
            return;
        }
        let settle = self.store.read(other, |session| {
            let Some(had) = session.spans() else { return };
            spans.retain(|(_, span)| !had.has(span));
            let ends = spans.iter().filter(|(session, span)| session != other && had.is_ended_by(span));
            spans.extend(Vec::from_iter(ends.map(|(_, end)| (other.to_string(), end.clone()))));
        });
        settle.await;
    }

    /// The judgement of each event, and whether its session is muted.
    async fn score_spans(&self, spans: Vec<(String, Span)>) -> Vec<(Judgement, Option<Box<UsageDelta>>, bool)> {
        let (mut spans, mut changes, mut judged) = (spans.into_iter().peekable(), Vec::new(), Vec::new());
        let mut is_work = Vec::new();
        while let Some((session, span)) = spans.next() {
            is_work.push(span.part != Part::End);
            changes.push(Change::Span(Box::new(span)));
            let is_together = self.store.is_remote() && changes.len() < EVENTS_A_WRITE;
            if is_together && spans.peek().is_some_and(|(next, _)| *next == session) {
                continue;
            }
            let applied = self.store.update_all(&session, std::mem::take(&mut changes), store::now()).await;
            for (applied, is_work) in applied.into_iter().zip(std::mem::take(&mut is_work)) {
                if let Applied::Done = applied {
                    self.passed_over.note("a span", "its session is another user's");
                }
                if let Applied::Traced(events, is_muted) = applied {
                    if is_work && events.is_empty() {
                        self.passed_over
                            .note("a span", "it was sent before, or hooks or a client report its session too");
                    }
                    judged.extend(events.into_iter().map(|(judgement, delta)| (judgement, delta, is_muted)));
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        judged
    }

    /// Unless the session has had other spans too, which would be lost with it.
    async fn move_spans(&self, from: &str, spans: Vec<(String, Span)>) {
        let count = spans.iter().filter(|(_, span)| span.part != Part::End).count();
        let member = spans.first().and_then(|(_, span)| span.member.as_deref());
        let has_only_these = |session: &Session| {
            session.spans().is_some_and(|had| had.count() == count)
                && member.is_none_or(|member| session.record().admits(member))
        };
        if self.store.read(from, has_only_these).await != Some(true) {
            return;
        }
        self.store.delete(from).await;
        // Their usage and their STOPs have been told of. A conversation's budget may be spent only now.
        for (judgement, ..) in self.score_spans(spans).await {
            judgement
                .alerts
                .iter()
                .filter(|alert| alert.kind != AlertKind::Stop)
                .for_each(|alert| self.alert(alert, None));
        }
    }
}
