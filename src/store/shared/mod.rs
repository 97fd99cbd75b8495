//! Sessions shared between replicas through Redis.
//!
//! A replica scores a request's events on its own copy, and adds them to the session's log if no other has written
//! meanwhile. If one has, it takes those changes and applies its own again. An outage is the same thing drawn out:
//! changes wait, and are applied to whatever Redis holds when it returns.

mod log;
mod mirror;
mod progress;
mod relay;
mod replica;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use dashmap::{DashMap, DashSet};
use redis::{RedisError, RedisResult};
use tokio::sync::{Mutex, broadcast, mpsc};

use self::log::{Numbered, Size, State};
use self::mirror::Mirror;
use self::progress::WriteCounts;
use self::replica::SessionReplica;
use super::change::{Applied, Change};
use super::clock::Leaps;
use super::redis::{Address, Connector, RIGHTS, RedisLink, StoredSession};
use super::{Condition, random, scoring_config_from, terms_of};
use crate::config::Limits;
use crate::engine::Engine;
use crate::engine::read::fingerprint::{Key, hash};
use crate::engine::session::Session;
use crate::engine::view::SessionView;

/// Sessions fetched in one request, which has to be answered within its time limit.
const SESSIONS_AT_ONCE: usize = 50;
/// Engines kept for reading logs that were written under other terms.
const OTHER_ENGINES: usize = 16;

pub struct Shared {
    pub condition: Condition,
    scorer: ArcSwap<Scorer>,
    other_engines: DashMap<Vec<u8>, Arc<Engine>>,
    limits: parking_lot::Mutex<Limits>,
    leaps: Arc<Leaps>,
    connector: Connector,
    /// `None` during an outage, so that nothing waits on Redis then.
    link: parking_lot::Mutex<Option<RedisLink>>,
    key: AtomicU64,
    replica: u64,
    /// The number of this replica's last change.
    changes: AtomicU64,
    written: WriteCounts,
    copies: DashMap<String, Arc<Mutex<SessionReplica>>>,
    pub mirror: Mirror,
    /// The sessions that have been counted as unreadable.
    unreadable: DashSet<String>,
    outbox: mpsc::Sender<String>,
    /// The log has said that Redis refuses the channel.
    channel_refused: AtomicBool,
}

/// An engine, its terms as JSON, and their hash.
struct Scorer {
    engine: Arc<Engine>,
    terms: String,
    stamp: String,
}

impl Scorer {
    fn new(engine: Arc<Engine>) -> Arc<Self> {
        let terms = terms_of(&engine);
        Arc::new(Self { engine, stamp: format!("{:016x}", hash(terms.as_bytes())), terms })
    }
}

/// Errors within a script or a pipeline have no code of their own.
fn says(error: &RedisError, words: &[&str]) -> bool {
    let text = error.to_string();
    words.iter().any(|word| text.contains(word))
}

fn is_forbidden(error: &RedisError) -> bool {
    says(error, &["NOPERM", "NoPerm", "no permissions", "The user executing the script"])
}

impl Shared {
    pub async fn open(
        url: &str,
        engine: Arc<Engine>,
        limits: Limits,
        stream: broadcast::Sender<Arc<str>>,
    ) -> Result<Arc<Self>> {
        // The address may hold a password, so it is never repeated.
        let connector = Connector::new(Address::parse(url).context(Address::EXPECTED)?);
        let (outbox, inbox) = mpsc::channel(4096);
        let shared = Arc::new(Self {
            condition: Condition::default(),
            scorer: Scorer::new(engine).into(),
            other_engines: DashMap::new(),
            limits: limits.into(),
            leaps: Leaps::watch(),
            connector,
            link: parking_lot::Mutex::default(),
            key: random().into(),
            replica: random(),
            changes: AtomicU64::default(),
            written: WriteCounts::default(),
            copies: DashMap::new(),
            mirror: Mirror::new(),
            unreadable: DashSet::new(),
            outbox,
            channel_refused: AtomicBool::default(),
        });
        if let Err(refusal) = shared.check_link().await {
            bail!(refusal);
        }
        relay::start(&shared, inbox, stream).await;
        tokio::spawn(shared.clone().keep_up());
        tokio::spawn(shared.clone().follow_cards());
        Ok(shared)
    }

    /// Returns whether the terms are other than before. Each copy follows when it is next used.
    pub fn reconfigure(&self, engine: Arc<Engine>, limits: Limits) -> bool {
        *self.limits.lock() = limits;
        let scorer = Scorer::new(engine);
        self.scorer.swap(scorer.clone()).stamp != scorer.stamp
    }

    pub fn sessions_in_memory(&self) -> usize {
        self.copies.len()
    }

    pub fn key(&self) -> Key {
        Key(self.key.load(Relaxed))
    }

    fn link(&self) -> Option<RedisLink> {
        self.link.lock().clone()
    }

    /// A command's result, or `None` after marking the outage.
    fn survive<T>(&self, result: RedisResult<T>) -> Option<T> {
        let fail = |error| {
            // A full Redis can still be read, and deleted from.
            if !says(&error, &["maxmemory"]) {
                *self.link.lock() = None;
            }
            let advice = if is_forbidden(&error) { format!(". Grant its user {RIGHTS}") } else { String::new() };
            self.condition.fail(format!("cannot use Redis at {}: {error}{advice}", self.connector.place()));
        };
        result.map_err(fail).ok()
    }

    fn copy(&self, id: &str) -> Arc<Mutex<SessionReplica>> {
        self.copies
            .get(id)
            .map(|copy| copy.clone())
            .unwrap_or_else(|| self.copies.entry(id.into()).or_default().clone())
    }

    /// Those that are `wanted`. One that is locked is being sent, and is left out.
    fn copies(&self, wanted: impl Fn(&SessionReplica) -> bool) -> Vec<(String, Arc<Mutex<SessionReplica>>)> {
        let copies = self.copies.iter().filter(|copy| copy.try_lock().is_ok_and(|copy| wanted(&copy)));
        copies.map(|entry| (entry.key().clone(), entry.value().clone())).collect()
    }

    /// One write for all the changes. Returns the effects of those that found a session.
    pub async fn update(&self, id: &str, changes: Vec<Change>, now: u64) -> Vec<Applied> {
        let copy = self.copy(id);
        let mut copy = copy.lock().await;
        let opens = changes.first().is_some_and(Change::opens_session);
        if let Some(mut link) = self.link().filter(|_| copy.session().is_none() && !copy.deleted) {
            self.refresh(&mut link, id, &mut copy).await;
        }
        let engine = &self.align(&mut copy).engine;
        let numbered = |change| Numbered {
            replica: self.replica,
            number: self.changes.fetch_add(1, Relaxed) + 1,
            now,
            change,
            rulings: None,
        };
        if opens && copy.session().is_some_and(|session| self.leaps.interrupted(session, now)) {
            copy.add(id, engine, numbered(Change::Wake));
        }
        let earlier = self.changes.load(Relaxed);
        let effects = changes.into_iter().filter_map(|change| copy.add(id, engine, numbered(change))).collect();
        let redone = self.send(id, &mut copy, false).await;
        copy.trim();
        redone.map_or(effects, |redone| {
            redone.into_iter().filter(|(number, _)| *number > earlier).map(|(_, effect)| effect).collect()
        })
    }

    /// `None` in an outage; `Some(None)` if there is no such session, or it cannot be read.
    async fn load(
        &self,
        link: &mut RedisLink,
        id: &str,
        stored: &StoredSession,
        now: &Scorer,
    ) -> Option<Option<(State, Size)>> {
        if !stored.exists() {
            return Some(None);
        }
        let then = match stored.field("terms").filter(|stamp| *stamp != now.stamp.as_bytes()) {
            Some(stamp) => self.engine_under(link, id, stamp, &now.engine).await?,
            None => now.engine.clone(),
        };
        Some(log::load(id, stored, &then, &now.engine).inspect_err(|cause| self.report_unreadable(id, cause)).ok())
    }

    /// What a log holds happened under the terms of that time, and history must stay as it was.
    async fn engine_under(
        &self,
        link: &mut RedisLink,
        id: &str,
        stamp: &[u8],
        now: &Arc<Engine>,
    ) -> Option<Arc<Engine>> {
        if let Some(known) = self.other_engines.get(stamp).map(|engine| engine.clone()) {
            return Some(known);
        }
        let terms = self.survive(link.terms(id, stamp).await)?.and_then(|terms| scoring_config_from(&terms));
        let engine = terms.map_or_else(|| now.clone(), |terms| Arc::new(now.under(terms)));
        if self.other_engines.len() >= OTHER_ENGINES {
            self.other_engines.clear();
        }
        self.other_engines.insert(stamp.into(), engine.clone());
        Some(engine)
    }

    fn report_unreadable(&self, id: &str, cause: &str) {
        if self.unreadable.len() < self.limits.lock().sessions && self.unreadable.insert(id.into()) {
            tracing::warn!("{cause}; it is left as it is");
            self.condition.count_unreadable();
        }
    }

    /// From this replica's copy, which is at most one event behind: asking Redis each time would double an event's cost.
    pub async fn glance<T>(&self, id: &str, look: impl FnOnce(&Session) -> T) -> Option<T> {
        let copy = self.copy(id);
        let mut copy = copy.lock().await;
        if let Some(mut link) = self.link().filter(|_| copy.session().is_none() && !copy.deleted) {
            self.refresh(&mut link, id, &mut copy).await;
        }
        copy.session().map(look)
    }

    /// With the engine that has adopted it.
    pub async fn read(&self, id: &str) -> Option<(Session, Arc<Engine>)> {
        self.read_with(id, None).await
    }

    /// `fetched` is what Redis holds, if it has been asked already.
    async fn read_with(&self, id: &str, fetched: Option<StoredSession>) -> Option<(Session, Arc<Engine>)> {
        let copy = self.copies.get(id).map(|copy| copy.clone());
        let is_ahead = match &copy {
            Some(copy) => {
                let copy = copy.lock().await;
                copy.unreadable || copy.is_unsaved(self.written.epoch())
            }
            None => false,
        };
        let scorer = self.scorer.load_full();
        let from_redis = async {
            let mut link = self.link().filter(|_| !is_ahead)?.patient();
            let stored = match fetched {
                Some(stored) => stored,
                None => self.survive(link.fetch(id).await)?,
            };
            self.load(&mut link, id, &stored, &scorer).await
        };
        match from_redis.await {
            Some(loaded) => loaded.map(|(state, _)| (state.session, scorer.engine.clone())),
            None => {
                let mut copy = copy?.lock_owned().await;
                let engine = self.align(&mut copy).engine.clone();
                Some((copy.session()?.clone(), engine))
            }
        }
    }

    pub async fn delete(&self, id: &str) -> bool {
        let copy = self.copy(id);
        let mut copy = copy.lock().await;
        let stored = match self.link() {
            Some(mut link) => self.survive(link.delete(id).await),
            None => None,
        };
        let own = std::mem::replace(&mut *copy, SessionReplica::deleted(stored.is_none()));
        self.publish_deletion(id);
        stored == Some(true) || own.session().is_some() && (stored.is_none() || own.is_unsaved(self.written.epoch()))
    }

    pub async fn views(&self, ids: Vec<String>) -> Vec<SessionView> {
        let mut views = Vec::new();
        for ids in ids.chunks(SESSIONS_AT_ONCE) {
            let fetched = match self.link() {
                Some(link) => self.survive(link.patient().fetch_all(ids).await),
                None => None,
            };
            let mut fetched = fetched.into_iter().flatten();
            for id in ids {
                views.extend(self.read_with(id, fetched.next()).await.map(|(session, engine)| engine.view(&session)));
                // Decoding a page of sessions takes long enough for Redis's replies to others to seem late.
                tokio::task::yield_now().await;
            }
        }
        views
    }
}
