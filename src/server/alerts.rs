//! Alerts to the log, `/stream`, the outlets and OpenTelemetry.

use axum::http::HeaderMap;
use opentelemetry::trace::SpanContext;

use super::App;
use crate::engine::alert_kind::AlertKind;
use crate::engine::session::verdict::Alert;

impl App {
    /// The span that a request's `traceparent` names, if there is any use for it.
    pub(super) fn trace_in(&self, headers: &HeaderMap) -> Option<Box<SpanContext>> {
        self.telemetry.as_ref()?.span_in(headers).map(Box::new)
    }

    pub(super) fn export(&self, alert: &Alert, trace: Option<&SpanContext>) {
        if let Some(telemetry) = self.telemetry.as_ref().filter(|_| !alert.is_replayed) {
            telemetry.export(alert, trace);
        }
    }

    pub(super) fn alert(&self, alert: &Alert, trace: Option<&SpanContext>) {
        self.export(alert, trace);
        if alert.kind == AlertKind::Stop && !self.config().alerts.each_stop {
            return tracing::info!("{}", logged(alert));
        }
        self.send_alert(alert);
    }

    /// Whatever its kind.
    pub(super) fn send_alert(&self, alert: &Alert) {
        tracing::warn!(alert = alert.kind.name(), "{}", logged(alert));
        self.metrics.count_alert(alert.kind);
        self.audience.broadcast(&self.store, "alert", alert.user.as_deref(), alert);
        if !self.audience.post(alert) {
            self.caps.note("dropped an alert, as too many are waiting for the webhook or the command");
        }
    }
}

fn logged(alert: &Alert) -> &str {
    alert.text.trim_start_matches("de-monitor: ")
}
