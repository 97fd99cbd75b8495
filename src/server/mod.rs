//! The HTTP server: routes, access checks, alerts, metrics and the dashboard.

mod access;
mod alerts;
pub mod assets;
mod audience;
mod body;
pub mod build;
mod caps;
mod connections;
mod error;
mod events;
pub mod health;
mod hooks;
mod intake;
pub mod lessons;
pub mod listing;
pub mod log;
mod lone_jobs;
mod metrics;
mod outlets;
mod pages;
mod parameters;
mod passed_over;
mod process;
mod project_offer;
pub mod reload;
pub mod report;
mod rights;
mod routes;
pub mod runs;
mod sessions;
mod settings;
mod socket;
mod stream;
mod survey;
mod telemetry;
mod traces;
mod usage;
mod watch;

use std::sync::Arc;

use anyhow::Result;
use arc_swap::Guard;
use tokio::net::TcpListener;

pub use self::access::OwnUserOnly;
use self::audience::Audience;
use self::body::BodyRoom;
use self::caps::CapLog;
use self::metrics::Metrics;
use self::process::ServerProcess;
use self::reload::LiveConfig;
use self::survey::Surveys;
use self::telemetry::Telemetry;
use crate::config::{Config, StoreLocation};
use crate::engine::Engine;
use crate::store::Store;

/// What every request shares. Each part does one job, and the routes put them together.
pub struct App {
    live: LiveConfig,
    process: ServerProcess,
    store: Store,
    bodies: BodyRoom,
    traces: traces::Inbox,
    runs: runs::Ledger,
    lone_jobs: lone_jobs::LoneJobs,
    surveys: Surveys,
    audience: Audience,
    telemetry: Option<Telemetry>,
    metrics: Metrics,
    caps: CapLog,
    passed_over: passed_over::PassedOver,
}

impl App {
    /// `exports` lets it send STOPs and alerts to where the `OTEL_*` variables say.
    pub async fn open(
        config: Config,
        engine: Engine,
        store: &StoreLocation,
        own_user_only: Option<OwnUserOnly>,
        exports: bool,
    ) -> Result<Arc<Self>> {
        let (engine, metrics) = (Arc::new(engine), Metrics::new());
        let audience = Audience::new(&config, metrics.dropped("webhook"));
        Ok(Arc::new(Self {
            store: Store::open(store, engine.clone(), config.limits, audience.stream()).await?,
            live: LiveConfig::new(config, engine),
            process: ServerProcess::new(own_user_only)?,
            bodies: BodyRoom::default(),
            traces: traces::Inbox::open(store),
            runs: runs::Ledger::default(),
            lone_jobs: lone_jobs::LoneJobs::default(),
            surveys: Surveys::default(),
            audience,
            telemetry: exports.then(|| Telemetry::from_environment(metrics.dropped("otlp"))).flatten(),
            metrics,
            caps: CapLog::default(),
            passed_over: Default::default(),
        }))
    }

    fn config(&self) -> Guard<Arc<Config>> {
        self.live.config.load()
    }

    fn engine(&self) -> Guard<Arc<Engine>> {
        self.live.engine.load()
    }

    /// Serves until `shutdown`, lets requests finish, and saves everything.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, shutdown: impl Future<Output = ()>) -> Result<()> {
        let watch = tokio::spawn(watch::run(self.clone()));
        let scoring = traces::SpanScorer::start(self.clone());
        connections::serve(&self, listener, shutdown).await;
        scoring.finish().await;
        watch.abort();
        // While the store is still ours: the next server may be waiting for it.
        self.traces.forget_spooled();
        let closed = self.store.close().await;
        self.audience.drain().await;
        if let Some(telemetry) = &self.telemetry {
            tokio::task::block_in_place(|| telemetry.drain());
        }
        closed
    }
}
