//! The HTTP server: routes, access checks, alerts, metrics and the dashboard.

mod access;
mod alerts;
mod body;
mod caps;
mod connections;
mod error;
mod events;
pub mod listing;
pub mod log;
pub mod metrics;
mod pages;
mod routes;
pub mod runs;
mod sessions;
mod socket;
mod stream;
mod watch;
mod webhook;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, broadcast};

use self::caps::CapLog;
use self::metrics::Metrics;
use self::webhook::Webhook;
use crate::config::{Config, Place};
use crate::engine::Engine;
use crate::store::Store;

/// What every request shares.
pub struct App {
    config: Config,
    engine: Arc<Engine>,
    store: Store,
    metrics: Metrics,
    caps: CapLog,
    runs: runs::Ledger,
    webhook: Option<Webhook>,
    /// Messages for `/stream`.
    stream: broadcast::Sender<Arc<str>>,
    /// Places for its readers.
    readers: Arc<Semaphore>,
    stopping: tokio::sync::watch::Sender<bool>,
    /// Kibibytes that large request bodies may take up at once.
    body_room: Semaphore,
    /// Large bodies being parsed at once.
    parsers: Semaphore,
    started: Instant,
}

impl App {
    pub async fn open(config: Config, engine: Engine, store: &Place) -> Result<Arc<Self>> {
        let (engine, metrics, stream) = (Arc::new(engine), Metrics::new(), broadcast::Sender::new(stream::BACKLOG));
        Ok(Arc::new(Self {
            store: Store::open(store, engine.clone(), config.limits, stream.clone()).await?,
            webhook: Webhook::start(&config, metrics.dropped("webhook")),
            readers: Arc::new(Semaphore::new(stream::most_readers(&config))),
            caps: CapLog::default(),
            runs: runs::Ledger::default(),
            config,
            engine,
            metrics,
            stream,
            stopping: tokio::sync::watch::Sender::new(false),
            body_room: Semaphore::new(body::ROOM_KIB),
            parsers: Semaphore::new(2),
            started: Instant::now(),
        }))
    }

    /// Serves until `shutdown`, lets requests finish, and saves everything.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: impl Future<Output = ()>) -> Result<()> {
        let watch = tokio::spawn(watch::run(self.clone()));
        connections::serve(&self, listener, shutdown).await;
        watch.abort();
        let closed = self.store.close().await;
        if let Some(webhook) = &self.webhook {
            webhook.drain().await;
        }
        closed
    }
}
