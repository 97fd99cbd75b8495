//! `GET /healthz` and `GET /metrics`. No metric has a session's id or label, whose number has no bound.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use enum_map::EnumMap;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::listing::status_now;
use super::usage::Usage;
use super::{App, access, log};
use crate::engine::event::Mode;
use crate::engine::signals::Axis;
use crate::engine::verdict::{AlertKind, Status};
use crate::store;

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

pub struct Metrics {
    registry: Registry,
    pub events: Counter,
    pub scoring_seconds: Histogram,
    stops: Labelled<Counter>,
    alerts: Labelled<Counter>,
    payloads: Family<[(&'static str, &'static str); 2], Counter>,
    spans: Family<[(&'static str, &'static str); 1], Counter>,
    refusals: Labelled<Counter>,
    dropped: Labelled<Counter>,
    sessions: Labelled<Gauge>,
    store_up: Gauge,
    pub usage: Usage,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("de_monitor");
        let to = &mut registry;
        let metrics = Self {
            events: add(to, "events", "Events scored", Counter::default()),
            scoring_seconds: add(
                to,
                "request_duration_seconds",
                "Time to answer events or a hook",
                Histogram::new(exponential_buckets(25e-6, 4.0, 8)),
            ),
            stops: add(to, "stops", "STOPs delivered or withheld, by leading axis", Family::default()),
            alerts: add(to, "alerts", "Alerts raised, by kind", Family::default()),
            payloads: add(
                to,
                "hook_payloads",
                "Hook payloads, by host and whether they could be used",
                Family::default(),
            ),
            spans: add(to, "spans", "Spans of OpenTelemetry, by what became of them", Family::default()),
            refusals: add(to, "refusals", "Requests refused, by HTTP status", Family::default()),
            dropped: add(to, "dropped", "Items given up at a cap or after retries, by where", Family::default()),
            sessions: add(to, "sessions", "Sessions in the store, by status", Family::default()),
            store_up: add(to, "store_up", "1 if the store works, 0 if scoring goes on from memory", Gauge::default()),
            usage: Usage::new(to),
            registry,
        };
        // A counter that first appears at 1 shows no increase to Prometheus.
        Axis::all().for_each(|axis| drop(metrics.stops.get_or_create(&vec![("axis", axis.to_string())])));
        let kinds = EnumMap::<AlertKind, ()>::default().into_iter().map(|(kind, ())| kind);
        kinds.for_each(|kind| drop(metrics.alerts.get_or_create(&vec![("kind", kind.name().into())])));
        metrics
    }

    pub fn count_stop(&self, axis: Axis) {
        self.stops.get_or_create(&vec![("axis", axis.to_string())]).inc();
    }

    pub fn count_alert(&self, kind: AlertKind) {
        self.alerts.get_or_create(&vec![("kind", kind.name().into())]).inc();
    }

    pub fn count_payload(&self, host: &'static str, usable: bool) {
        self.payloads.get_or_create(&[("host", host), ("usable", if usable { "true" } else { "false" })]).inc();
    }

    pub fn count_spans(&self, outcome: &'static str, count: usize) {
        self.spans.get_or_create(&[("outcome", outcome)]).inc_by(count as u64);
    }

    pub fn count_refusal(&self, status: u16) {
        self.refusals.get_or_create(&vec![("status", status.to_string())]).inc();
    }

    pub fn dropped(&self, place: &str) -> Counter {
        self.dropped.get_or_create(&vec![("where", place.into())]).clone()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Health {
    /// `ok`, or `degraded` while the store fails.
    pub status: String,
    pub version: String,
    /// `sqlite`, `memory` or `redis`.
    pub store: String,
    /// Why the store fails. Where a token is set, the details need it.
    pub store_error: Option<String>,
    /// Why the changed configuration is not in force. Where a token is set, the details need it.
    #[serde(default)]
    pub config_error: Option<String>,
    /// Keys that have changed, and count only after a restart.
    #[serde(default)]
    pub needs_restart: Vec<String>,
    /// Where a token is set, this needs it.
    pub process: Option<Process>,
}

/// The running server, and its present defaults.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Process {
    pub pid: u32,
    pub uptime_seconds: f64,
    pub profile: String,
    pub mode: Mode,
    /// The version, and when the program's file was written, in seconds since 1970.
    #[serde(default)]
    pub build: Option<String>,
}

/// Check that the server lives
///
/// Always 200, since it goes on scoring when its store fails, and a restart would lose what it holds.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "It lives", body = Health)))]
pub async fn get_health(State(app): State<Arc<App>>, headers: HeaderMap) -> Json<Health> {
    let trusted = app.config().token.as_ref().is_none_or(|token| access::has_token(&headers, token));
    let store_error =
        app.store.condition().fault().map(|fault| if trusted { fault } else { "the store is failing".into() });
    let status = if store_error.is_some() { "degraded" } else { "ok" };
    let reload = app.reload.lock().clone();
    Json(Health {
        status: status.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        store: app.store.kind().into(),
        store_error,
        config_error: reload.error.map(|error| if trusted { error } else { "the configuration cannot be used".into() }),
        needs_restart: reload.needs_restart,
        process: trusted.then(|| Process {
            pid: std::process::id(),
            uptime_seconds: app.started.elapsed().as_millis() as f64 / 1e3,
            profile: app.engine().profile().name().into(),
            mode: app.engine().settings().mode,
            build: app.build.to_str().ok().map(String::from),
        }),
    })
}

/// Get metrics for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "OpenMetrics text", content_type = "application/openmetrics-text", body = String)))]
pub async fn get_metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let (metrics, now, mut counts) = (&app.metrics, store::now(), EnumMap::<Status, i64>::default());
    app.store.scan(|_, card| counts[status_now(card.status, card.last_seen, now)] += 1).await;
    for (status, count) in counts {
        metrics.sessions.get_or_create(&vec![("status", status.name().into())]).set(count);
    }
    metrics.store_up.set(app.store.condition().fault().is_none().into());
    metrics.dropped("store").inc_by(app.store.condition().dropped.swap(0, Relaxed));
    metrics.dropped("unreadable").inc_by(app.store.condition().unreadable.swap(0, Relaxed));
    metrics.dropped("log").inner().store(log::lost_lines(), Relaxed);
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &metrics.registry);
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
