//! Where sessions live: in memory, kept in SQLite; or shared in Redis.
//!
//! A store that fails never fails an event. Scoring goes on from memory, and its [`Condition`] says why.

mod change;
mod clock;
mod codec;
mod index;
mod journal;
mod local;
mod maps;
mod migrate;
mod redis;
mod shared;
mod sqlite;
mod usage_delta;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use tokio::sync::broadcast;

pub use self::change::{Applied, Change};
pub use self::clock::now;
use self::index::IndexSource;
pub use self::index::SessionIndex;
use self::local::Local;
use self::shared::Shared;
pub use self::usage_delta::UsageDelta;
use crate::config::{Limits, StoreLocation};
use crate::engine::read::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::view::{SessionIndexEntry, SessionView};
use crate::engine::{Engine, ScoringConfig};

pub enum Store {
    Local(Arc<Local>),
    Shared(Arc<Shared>),
}

pub fn random() -> u64 {
    getrandom::u64().unwrap_or_else(|_| now())
}

fn terms_of(engine: &Engine) -> String {
    serde_json::to_string(&engine.scoring_config()).unwrap_or_default()
}

/// Those of a format that had no list of its signals are format 2's.
fn scoring_config_from(stored: &[u8]) -> Option<ScoringConfig> {
    let config: ScoringConfig = serde_json::from_slice(stored).ok()?;
    Some(if config.signals.is_empty() {
        ScoringConfig { signals: migrate::format_2::signals(), ..config }
    } else {
        config
    })
}

/// Whether a store works, for `/healthz` and the metrics. Each change is logged once.
#[derive(Default)]
pub struct Condition {
    fault: parking_lot::Mutex<Option<String>>,
    /// Sessions and writes given up at a cap.
    pub dropped: AtomicU64,
    /// Sessions and journal entries that this release cannot read, and has left as they are.
    pub unreadable: AtomicU64,
}

impl Condition {
    fn fail(&self, cause: String) {
        if self.fault.lock().replace(cause.clone()).is_none() {
            tracing::error!("{cause}; scoring goes on from memory");
        }
    }

    fn recover(&self) {
        if self.fault.lock().take().is_some() {
            tracing::info!("the store works again");
        }
    }

    pub fn count_drop(&self) {
        self.dropped.fetch_add(1, Ordering::Relaxed);
    }

    fn count_unreadable(&self) {
        self.unreadable.fetch_add(1, Ordering::Relaxed);
    }

    pub fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }
}

impl Store {
    /// What other replicas publish is passed on to `stream`.
    pub async fn open(
        place: &StoreLocation,
        engine: Arc<Engine>,
        limits: Limits,
        stream: broadcast::Sender<Arc<str>>,
    ) -> Result<Self> {
        Ok(match place {
            StoreLocation::Memory => Self::Local(Local::in_memory(engine, limits)),
            StoreLocation::Redis(url) => Self::Shared(Shared::open(url, engine, limits, stream).await?),
            StoreLocation::File(path) => Self::Local(Local::on_disk(path, engine, limits)?),
        })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Local(local) => local.kind,
            Self::Shared(_) => "redis",
        }
    }

    pub fn key(&self) -> Key {
        match self {
            Self::Local(local) => local.key,
            Self::Shared(shared) => shared.key(),
        }
    }

    pub fn condition(&self) -> &Condition {
        match self {
            Self::Local(local) => &local.condition,
            Self::Shared(shared) => &shared.condition,
        }
    }

    pub fn sessions_in_memory(&self) -> usize {
        match self {
            Self::Local(local) => local.sessions_in_memory(),
            Self::Shared(shared) => shared.sessions_in_memory(),
        }
    }

    /// Those that a kill would lose now. Redis gets each change before it is answered.
    pub fn unwritten_changes(&self) -> u64 {
        match self {
            Self::Local(local) => local.unwritten_changes(),
            Self::Shared(_) => 0,
        }
    }

    /// `None` if the session is unknown and the change is not an event, which opens one.
    pub async fn update(&self, id: &str, change: Change, now: u64) -> Option<Applied> {
        match self {
            Self::Local(local) => local.update(id, &change, now).await,
            // Boxed, so that the usual path does not carry this one's large future.
            Self::Shared(shared) => Box::pin(shared.update(id, vec![change], now)).await.pop(),
        }
    }

    /// Whether each update is a round trip, so that a session's changes are best made [together](Self::update_all).
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    /// The effects of those changes that found a session.
    pub async fn update_all(&self, id: &str, changes: Vec<Change>, now: u64) -> Vec<Applied> {
        match self {
            Self::Local(local) => {
                let mut effects = Vec::with_capacity(changes.len());
                for change in &changes {
                    effects.extend(local.update(id, change, now).await);
                }
                effects
            }
            Self::Shared(shared) => shared.update(id, changes, now).await,
        }
    }

    pub async fn read<T>(&self, id: &str, look: impl FnOnce(&Session) -> T) -> Option<T> {
        self.read_with_engine(id, |session, _| look(session)).await
    }

    /// The engine is the one that can read the session's scores, which during a change of settings need not be the newest.
    pub async fn read_with_engine<T>(&self, id: &str, look: impl FnOnce(&Session, &Engine) -> T) -> Option<T> {
        match self {
            Self::Local(local) => local.read(id, look).await,
            Self::Shared(shared) => shared.read(id).await.map(|(session, engine)| look(&session, &engine)),
        }
    }

    /// A look at a session that is about to get an event. It is cheaper than [`Self::read`], and may be a little behind.
    pub async fn glance<T>(&self, id: &str, look: impl FnOnce(&Session) -> T) -> Option<T> {
        match self {
            Self::Local(local) => local.read(id, |session, _| look(session)).await,
            Self::Shared(shared) => Box::pin(shared.glance(id, look)).await,
        }
    }

    /// Returns whether there was such a session.
    pub async fn delete(&self, id: &str) -> bool {
        match self {
            Self::Local(local) => local.delete(id),
            Self::Shared(shared) => shared.delete(id).await,
        }
    }

    /// Shows `each` every session's card. Returns false if they may be out of date, as other replicas cannot be heard.
    pub async fn scan(&self, each: impl FnMut(&str, &SessionIndexEntry)) -> bool {
        let cards = self.cards().await;
        cards.for_each_in_reach(each);
        cards.is_current
    }

    /// With every change that any replica has made so far.
    pub async fn cards(&self) -> SessionIndex {
        match self {
            Self::Local(local) => {
                local.wait_for_recovery().await;
                SessionIndex { source: IndexSource::Local(local.clone()), is_current: true }
            }
            Self::Shared(shared) => {
                let (own, is_current) = shared.refresh_cards().await;
                SessionIndex { source: IndexSource::Shared(shared.clone(), own), is_current }
            }
        }
    }

    /// Waits until migrated cards have their summaries.
    pub async fn wait_for_summaries(&self) {
        match self {
            Self::Local(local) => local.wait_for_summaries().await,
            Self::Shared(shared) => _ = shared.fill_summaries().await,
        }
    }

    /// In the order given, without those that are gone.
    pub async fn views(&self, ids: Vec<String>) -> Vec<SessionView> {
        match self {
            Self::Local(local) => local.views(ids).await,
            Self::Shared(shared) => shared.views(ids).await,
        }
    }

    /// From now on changes are made under this engine. Returns whether its terms are other than before.
    pub async fn reconfigure(&self, engine: Arc<Engine>, limits: Limits) -> bool {
        match self {
            Self::Local(local) => local.reconfigure(engine, limits).await,
            Self::Shared(shared) => shared.reconfigure(engine, limits),
        }
    }

    /// Whether it is known to have been written under other terms than it was opened with.
    pub fn has_new_terms(&self) -> bool {
        matches!(self, Self::Local(local) if local.has_new_terms)
    }

    /// After a change of terms, rewrites the sessions whose cards no longer tell their health. A card alone cannot
    /// know what an ignored signal had cost.
    pub async fn mend_cards(&self) {
        let mut unwell = Vec::new();
        self.scan(|id, card| unwell.extend((card.health < 1.0).then(|| (id.to_string(), card.health)))).await;
        for (id, listed) in unwell {
            let health = self.read_with_engine(&id, |session, engine| engine.card(session).health).await;
            if health.is_some_and(|health| (health - listed).abs() > 1e-9) {
                self.update(&id, Change::Adopt, now()).await;
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Passes a message of `/stream` on to the other replicas, if there can be any.
    pub fn publisher(&self) -> Option<impl Fn(&str)> {
        match self {
            Self::Local(_) => None,
            Self::Shared(shared) => Some(|message: &str| shared.publish(message)),
        }
    }

    /// Tells a server that starts from now on to wait for the store, which is about to be free.
    pub fn announce_close(&self) {
        if let Self::Local(local) = self {
            local.announce_close();
        }
    }

    /// Writes whatever is unsaved.
    pub async fn close(&self) -> Result<()> {
        match self {
            Self::Local(local) => local.close(),
            Self::Shared(shared) => shared.close().await,
        }
    }
}

/// Of sessions with their last-seen times, those that are idle or, being the oldest, over the cap.
fn to_evict(mut sessions: Vec<(u64, String)>, limits: &Limits) -> Vec<String> {
    sessions.sort_unstable();
    let now = now();
    let idle = sessions.partition_point(|(last_seen, _)| last_seen + limits.idle_seconds * 1000 < now);
    let count = idle.max(sessions.len().saturating_sub(limits.live_sessions));
    sessions.into_iter().take(count).map(|(_, id)| id).collect()
}
