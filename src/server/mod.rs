//! The HTTP server: routes, access checks, alerts, metrics and the dashboard.

mod access;
mod alerts;
mod body;
mod connections;
mod error;
mod events;
pub mod listing;
pub mod metrics;
mod pages;
mod sessions;
mod stream;
mod watch;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, broadcast};

use self::alerts::Webhook;
use self::error::Refusal;
use self::metrics::Metrics;
use crate::config::{Config, Place};
use crate::engine::Engine;
use crate::store::{self, Store};

/// What every request shares.
pub struct App {
    config: Config,
    engine: Arc<Engine>,
    store: Store,
    metrics: Metrics,
    webhook: Option<Webhook>,
    /// Messages for `/stream`.
    stream: broadcast::Sender<Arc<str>>,
    stopping: tokio::sync::watch::Sender<bool>,
    /// Kibibytes that large request bodies may take up at once.
    body_room: Semaphore,
    /// Large bodies being parsed at once.
    parsers: Semaphore,
    started: u64,
}

impl App {
    pub async fn open(config: Config, engine: Engine, store: &Place) -> Result<Arc<Self>> {
        let (engine, metrics, stream) = (Arc::new(engine), Metrics::new(), broadcast::Sender::new(stream::BACKLOG));
        Ok(Arc::new(Self {
            store: Store::open(store, engine.clone(), config.limits, stream.clone()).await?,
            webhook: config.alerts.webhook.clone().map(|url| Webhook::start(url, config.alerts.per_minute, &metrics)),
            config,
            engine,
            metrics,
            stream,
            stopping: tokio::sync::watch::Sender::new(false),
            body_room: Semaphore::new(body::ROOM_KIB),
            parsers: Semaphore::new(2),
            started: store::now(),
        }))
    }

    /// Serves until `shutdown`, lets requests finish, and saves everything.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: impl Future<Output = ()>) -> Result<()> {
        let watch = tokio::spawn(watch::run(self.clone()));
        connections::serve(&self, listener, routes().with_state(self.clone()), shutdown).await;
        watch.abort();
        let closed = self.store.close().await;
        if let Some(webhook) = &self.webhook {
            webhook.drain().await;
        }
        closed
    }
}

fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/events", post(events::post_events))
        .route("/hooks/{host}", post(events::post_hook))
        .route("/sessions", get(listing::list_sessions))
        .route(
            "/sessions/{id}",
            get(sessions::get_session).patch(sessions::patch_session).delete(sessions::delete_session),
        )
        .route("/sessions/{id}/timeline", get(sessions::get_timeline))
        .route("/stream", get(stream::get_stream))
        .route("/healthz", get(metrics::get_health))
        .route("/metrics", get(metrics::get_metrics))
        .route("/openapi.json", get(pages::get_openapi))
        .route("/", get(pages::get_dashboard))
        .route("/assets/{file}", get(pages::get_asset))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "no such route; /openapi.json lists them".into()))
        .method_not_allowed_fallback(async || {
            Refusal(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method; see /openapi.json".into())
        })
}
