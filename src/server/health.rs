//! `GET /healthz` and `GET /metrics`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use enum_map::EnumMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::listing::status_now;
use super::rights::Rights;
use super::{App, log};
use crate::config::Role;
use crate::engine::event::Mode;
use crate::engine::session::verdict::Status;
use crate::store;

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
    pub config_error: Option<String>,
    /// Keys that have changed, and count only after a restart.
    pub needs_restart: Vec<String>,
    /// Where a token is set, this needs it.
    pub process: Option<Process>,
    /// Whose token the request had, if it is a named one.
    #[serde(default)]
    pub holder: Option<Holder>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Holder {
    pub name: String,
    pub role: Role,
}

/// The running server, and its present defaults.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Process {
    pub pid: u32,
    pub uptime_seconds: f64,
    pub profile: String,
    pub mode: Mode,
    /// The version, and when the program's file was written, in seconds since 1970.
    pub build: String,
}

/// Check that the server lives
///
/// Always 200, since it goes on scoring when its store fails, and a restart would lose what it holds.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "It lives", body = Health)))]
pub async fn get_health(State(app): State<Arc<App>>, headers: HeaderMap) -> Json<Health> {
    let rights = Rights::of(&app.config(), &headers);
    let trusted = rights == Some(Rights::Full);
    let holder = match &rights {
        Some(Rights::Member(name)) => Some(Holder { name: name.to_string(), role: Role::Member }),
        Some(Rights::Viewer(name)) => Some(Holder { name: name.to_string(), role: Role::Viewer }),
        Some(Rights::Full) | None => None,
    };
    let store_error =
        app.store.condition().fault().map(|fault| if trusted { fault } else { "the store is failing".into() });
    let status = if store_error.is_some() { "degraded" } else { "ok" };
    let reload = app.live.status.lock().clone();
    Json(Health {
        status: status.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        store: app.store.kind().into(),
        store_error,
        config_error: reload.error.map(|error| if trusted { error } else { "the configuration cannot be used".into() }),
        needs_restart: reload.needs_restart,
        holder,
        process: rights.is_some().then(|| Process {
            pid: std::process::id(),
            uptime_seconds: app.process.uptime_ms() as f64 / 1e3,
            profile: app.engine().profile().name().into(),
            mode: app.engine().settings().mode,
            build: app.process.build.to_str().unwrap_or_default().into(),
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
    metrics.sessions_in_memory.set(app.store.sessions_in_memory() as i64);
    metrics.unwritten_changes.set(app.store.unwritten_changes() as i64);
    metrics.dropped("store").inc_by(app.store.condition().dropped.swap(0, Relaxed));
    metrics.dropped("unreadable").inc_by(app.store.condition().unreadable.swap(0, Relaxed));
    metrics.dropped("log").inner().store(log::lost_lines(), Relaxed);
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &metrics.registry);
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
