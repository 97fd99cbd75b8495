//! The HTTP server: routes, access checks, alerts, metrics and the dashboard.

mod access;
mod alerts;
pub mod assets;
mod body;
pub mod build;
mod caps;
mod connections;
mod error;
mod events;
mod filter;
pub mod lessons;
pub mod listing;
pub mod log;
pub mod metrics;
mod pages;
mod project_offer;
pub mod reload;
pub mod report;
mod routes;
pub mod runs;
mod sessions;
mod socket;
mod stream;
mod survey;
mod traces;
mod usage;
mod watch;
mod webhook;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use anyhow::Result;
use arc_swap::{ArcSwap, Guard};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, broadcast};

pub use self::access::OwnUserOnly;
use self::build::Build;
use self::caps::CapLog;
use self::metrics::Metrics;
use self::survey::Lane;
use self::webhook::Webhook;
use crate::config::{Config, Place};
use crate::engine::Engine;
use crate::store::Store;

/// What every request shares.
pub struct App {
    /// These three are replaced when the configuration changes, and read without a lock.
    config: ArcSwap<Config>,
    engine: ArcSwap<Engine>,
    webhook: ArcSwap<Option<Webhook>>,
    reload: Mutex<reload::Report>,
    /// This program's [`Build`], for hooks.
    build: axum::http::HeaderValue,
    own_user_only: Option<OwnUserOnly>,
    store: Store,
    metrics: Metrics,
    caps: CapLog,
    runs: runs::Ledger,
    traces: traces::Inbox,
    /// Messages for `/stream`.
    stream: broadcast::Sender<Arc<str>>,
    /// How many are reading it.
    readers: AtomicUsize,
    stopping: tokio::sync::watch::Sender<bool>,
    /// Kibibytes that large request bodies may take up at once.
    body_room: Semaphore,
    /// Large bodies being parsed at once.
    parsers: Semaphore,
    reporting: Lane,
    teaching: Lane,
    started: Instant,
}

impl App {
    pub async fn open(
        config: Config,
        engine: Engine,
        store: &Place,
        own_user_only: Option<OwnUserOnly>,
    ) -> Result<Arc<Self>> {
        let build = Build::own().to_string().try_into()?;
        let (engine, metrics, stream) = (Arc::new(engine), Metrics::new(), broadcast::Sender::new(stream::BACKLOG));
        Ok(Arc::new(Self {
            store: Store::open(store, engine.clone(), config.limits, stream.clone()).await?,
            webhook: ArcSwap::from_pointee(Webhook::start(&config, metrics.dropped("webhook"))),
            readers: AtomicUsize::default(),
            caps: CapLog::default(),
            config: ArcSwap::from_pointee(config),
            engine: engine.into(),
            reload: Mutex::default(),
            build,
            own_user_only,
            runs: runs::Ledger::default(),
            traces: traces::Inbox::open(store),
            metrics,
            stream,
            stopping: tokio::sync::watch::Sender::new(false),
            body_room: Semaphore::new(body::ROOM_KIB),
            parsers: Semaphore::new(2),
            reporting: Lane::default(),
            teaching: Lane::default(),
            started: Instant::now(),
        }))
    }

    fn config(&self) -> Guard<Arc<Config>> {
        self.config.load()
    }

    fn engine(&self) -> Guard<Arc<Engine>> {
        self.engine.load()
    }

    /// Serves until `shutdown`, lets requests finish, and saves everything.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: impl Future<Output = ()>) -> Result<()> {
        let watch = tokio::spawn(watch::run(self.clone()));
        let scoring = traces::Scoring::start(self.clone());
        connections::serve(&self, listener, shutdown).await;
        scoring.finish().await;
        watch.abort();
        // While the store is still ours: the next server may be waiting for it.
        self.traces.forget_spooled();
        let closed = self.store.close().await;
        if let Some(webhook) = &*self.webhook.load_full() {
            webhook.drain().await;
        }
        closed
    }
}
