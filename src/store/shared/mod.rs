//! Sessions shared between replicas through Redis.
//!
//! A replica scores an event on its own copy, and swaps the result in if no other has written meanwhile. If one has,
//! it takes that state and applies its unsent changes again. An outage is the same thing drawn out: changes wait, and
//! are applied to whatever Redis holds when it returns.

mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, anyhow, bail};
use dashmap::{DashMap, DashSet};
use redis::{Client, RedisResult};
use tokio::sync::{Mutex, broadcast, mpsc};

use super::change::{Change, Effect};
use super::codec::{self, Snapshot};
use super::redis::{Link, Stored};
use super::{Condition, random};
use crate::config::Limits;
use crate::engine::Engine;
use crate::engine::facts::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::view::{Card, SessionView};

/// Changes to one session that are kept through an outage.
const UNSENT: usize = 2000;
/// After losing this many races in a row, a change is left for the upkeep to send.
const ATTEMPTS: usize = 64;
/// Sessions fetched in one request, which has to be answered within its time limit.
const STATES_AT_ONCE: usize = 50;

/// Begins a message to the other replicas that is not for `/stream`, and is followed by a session's id.
const FORGET: &str = "forget ";

pub struct Shared {
    pub condition: Condition,
    engine: Arc<Engine>,
    limits: Limits,
    client: Client,
    /// `None` during an outage, so that nothing waits on Redis then.
    link: parking_lot::Mutex<Option<Link>>,
    key: AtomicU64,
    epoch: AtomicU64,
    /// With `writes`, it makes each version unique.
    replica: String,
    writes: AtomicU64,
    copies: DashMap<String, Arc<Mutex<Copy>>>,
    /// The sessions that have been counted as unreadable.
    unreadable: DashSet<String>,
    outbox: mpsc::Sender<String>,
}

/// This replica's copy of a session.
#[derive(Default)]
struct Copy {
    session: Option<Session>,
    /// The version in Redis that `session` is, before the unsent changes; and the epoch in which it was.
    version: String,
    epoch: u64,
    unsent: Vec<(Change, u64)>,
    /// A write whose reply never came: its version, and how many of the unsent changes it had.
    in_doubt: Option<(String, usize)>,
    /// It is to be deleted from Redis before anything is written.
    deleted: bool,
    /// What Redis holds cannot be read and must not be overwritten, so the session lives only here.
    unreadable: bool,
}

impl Shared {
    pub async fn open(
        url: &str,
        engine: Arc<Engine>,
        limits: Limits,
        stream: broadcast::Sender<Arc<str>>,
    ) -> Result<Arc<Self>> {
        // The address may hold a password, so it is never repeated.
        let client = Client::open(url).map_err(|_| {
            anyhow!(
                "--store must be a file, memory, or an address such as redis://:password@host:6379/0 or rediss://..."
            )
        })?;
        let (outbox, inbox) = mpsc::channel(4096);
        let shared = Arc::new(Self {
            condition: Condition::default(),
            engine,
            limits,
            client,
            link: parking_lot::Mutex::default(),
            key: random().into(),
            epoch: AtomicU64::default(),
            replica: format!("{:016x}", random()),
            writes: AtomicU64::default(),
            copies: DashMap::new(),
            unreadable: DashSet::new(),
            outbox,
        });
        if let Err(refusal) = shared.check_link().await {
            bail!(refusal);
        }
        upkeep::start(&shared, inbox, stream).await;
        Ok(shared)
    }

    pub fn key(&self) -> Key {
        Key(self.key.load(Relaxed))
    }

    fn link(&self) -> Option<Link> {
        self.link.lock().clone()
    }

    /// A command's result, or `None` after marking the outage.
    fn survive<T>(&self, result: RedisResult<T>) -> Option<T> {
        let fail = |error| {
            *self.link.lock() = None;
            self.condition.fail(format!("cannot use Redis at {}: {error}", self.client.get_connection_info().addr()));
        };
        result.map_err(fail).ok()
    }

    fn copy(&self, id: &str) -> Arc<Mutex<Copy>> {
        self.copies.entry(id.into()).or_default().clone()
    }

    fn copies(&self) -> Vec<(String, Arc<Mutex<Copy>>)> {
        self.copies.iter().map(|entry| (entry.key().clone(), entry.value().clone())).collect()
    }

    pub async fn update(&self, id: &str, change: Change, now: u64) -> Option<Effect> {
        let copy = self.copy(id);
        let mut copy = copy.lock().await;
        if copy.session.is_none() && !copy.deleted && !change.opens_session() {
            let stored = self.survive(self.link()?.fetch(id).await)?;
            self.rebase(id, &mut copy, stored);
        }
        let effect = self.apply(id, &mut copy.session, &change, now)?;
        if copy.unsent.len() >= UNSENT {
            copy.unsent.remove(0);
            copy.in_doubt.iter_mut().for_each(|(_, count)| *count = count.saturating_sub(1));
            self.condition.count_drop();
        }
        copy.unsent.push((change, now));
        self.send(id, &mut copy).await.unwrap_or(Some(effect))
    }

    fn apply(&self, id: &str, session: &mut Option<Session>, change: &Change, now: u64) -> Option<Effect> {
        let session = if change.opens_session() {
            session.get_or_insert_with(|| Session::new(id.into()))
        } else {
            session.as_mut()?
        };
        Some(change.apply(&self.engine, session, now))
    }

    /// Brings Redis up to date with a copy. If that took another replica's state, returns the last change's new effect.
    async fn send(&self, id: &str, copy: &mut Copy) -> Option<Option<Effect>> {
        let (mut link, mut effect) = (self.link()?, None);
        if copy.deleted {
            self.survive(link.delete(id).await)?;
            copy.deleted = false;
        }
        for _ in 0..ATTEMPTS {
            let Some(session) = copy.session.as_ref().filter(|_| !copy.unreadable) else {
                copy.unsent.clear();
                break;
            };
            let (version, snapshot) = (
                format!("{}-{}", self.replica, self.writes.fetch_add(1, Relaxed)),
                Snapshot::of(session, &self.engine),
            );
            let earlier_doubt = copy.in_doubt.replace((version.clone(), copy.unsent.len()));
            let Some(answer) = self.survive(link.swap(id, &copy.version, &version, &snapshot).await) else { break };
            let Some(stored) = answer else {
                (copy.version, copy.epoch, copy.in_doubt) = (version, self.epoch.load(Relaxed), None);
                copy.unsent = Vec::new();
                break;
            };
            copy.in_doubt = None;
            match (&stored.0, earlier_doubt) {
                // That write did land.
                (Some(found), Some((doubted, count))) if *found == doubted => {
                    copy.unsent.drain(..count);
                    copy.version = doubted;
                }
                // Redis has come back empty and is being filled from the replicas, of whose copies the fullest wins.
                (found, _) if copy.epoch != self.epoch.load(Relaxed) && self.is_fuller(copy, id, &stored.1) => {
                    copy.version = found.clone().unwrap_or_default()
                }
                _ => effect = Some(self.rebase(id, copy, stored)),
            }
        }
        effect
    }

    fn is_fuller(&self, copy: &Copy, id: &str, stored: &Option<Vec<u8>>) -> bool {
        let events = |session: &Session| session.record().presence().events();
        let Some(state) = stored else { return true };
        // A copy that was never in Redis has only its unsent changes to add.
        let is_more = |stored: Session| copy.session.as_ref().map(events) > Some(events(&stored));
        !copy.version.is_empty() && self.decode(id, state).is_some_and(is_more)
    }

    /// Takes the stored state, and applies the unsent changes to it. Returns the last one's effect.
    fn rebase(&self, id: &str, copy: &mut Copy, (version, state): Stored) -> Option<Effect> {
        (copy.version, copy.epoch) = (version.unwrap_or_default(), self.epoch.load(Relaxed));
        copy.session = state.as_ref().and_then(|state| self.decode(id, state));
        copy.unreadable = state.is_some() && copy.session.is_none();
        let Copy { session, unsent, .. } = copy;
        let effect = unsent.iter().fold(None, |_, (change, now)| self.apply(id, session, change, *now));
        if session.is_none() {
            unsent.clear();
        }
        effect
    }

    fn decode(&self, id: &str, state: &[u8]) -> Option<Session> {
        codec::decode(id, state, &self.engine).inspect_err(|cause| self.report_unreadable(id, cause)).ok()
    }

    fn report_unreadable(&self, id: &str, cause: &str) {
        if self.unreadable.len() < self.limits.sessions && self.unreadable.insert(id.into()) {
            tracing::warn!("{cause}; it is left as it is");
            self.condition.count_unreadable();
        }
    }

    pub async fn read(&self, id: &str) -> Option<Session> {
        let copy = self.copies.get(id).map(|copy| copy.clone());
        let (own, ahead) = match &copy {
            Some(copy) => {
                let copy = copy.lock().await;
                (copy.session.clone(), copy.deleted || copy.unreadable || !copy.unsent.is_empty())
            }
            None => (None, false),
        };
        let Some(mut link) = self.link().filter(|_| !ahead) else { return own };
        self.survive(link.fetch(id).await).map_or(own, |(_, state)| self.decode(id, &state?))
    }

    pub async fn delete(&self, id: &str) -> bool {
        let copy = self.copy(id);
        let mut copy = copy.lock().await;
        let stored = match self.link() {
            Some(mut link) => self.survive(link.delete(id).await),
            None => None,
        };
        let own = std::mem::replace(&mut *copy, Copy { deleted: stored.is_none(), ..Copy::default() });
        // Another replica's copy would bring it back if Redis lost its data.
        self.publish(&format!("{FORGET}{id}"));
        stored.unwrap_or(own.session.is_some())
    }

    pub async fn scan(&self, mut each: impl FnMut(&str, &Card)) -> bool {
        if let Some(mut link) = self.link()
            && let Some(cards) = self.survive(link.cards().await)
        {
            for (id, card) in cards {
                match codec::decode_card(&card, &self.engine) {
                    Some(card) => each(&id, &card),
                    None if self.unreadable.contains(&id) => {}
                    None => self.read(&id).await.iter().for_each(|session| each(&id, &self.engine.card(session))),
                }
            }
            return true;
        }
        for (id, copy) in self.copies() {
            copy.lock().await.session.iter().for_each(|session| each(&id, &self.engine.card(session)));
        }
        false
    }

    pub async fn views(&self, ids: Vec<String>) -> Vec<SessionView> {
        let mut views = Vec::new();
        for ids in ids.chunks(STATES_AT_ONCE) {
            let states = match self.link() {
                Some(mut link) => self.survive(link.states(ids).await),
                None => None,
            };
            for (index, id) in ids.iter().enumerate() {
                let stored = states.as_ref().and_then(|states| self.decode(id, states.get(index)?.as_ref()?));
                let session = if stored.is_some() { stored } else { self.read(id).await };
                views.extend(session.map(|session| self.engine.view(&session)));
            }
        }
        views
    }

    pub fn publish(&self, message: &str) {
        if self.outbox.try_send(format!("{}{message}", self.replica)).is_err() {
            self.condition.count_drop();
        }
    }

    pub async fn close(&self) -> Result<()> {
        self.check_link().await.map_err(|refusal| anyhow!(refusal))?;
        match self.catch_up().await {
            0 => Ok(()),
            behind => bail!("Redis is out of reach; sessions whose latest changes are lost: {behind}"),
        }
    }
}
