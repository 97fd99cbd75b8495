//! Alerts to the log, `/stream` and the outlets.

use super::App;
use crate::engine::alert_kind::AlertKind;
use crate::engine::session::verdict::Alert;

impl App {
    pub(super) fn alert(&self, alert: &Alert) {
        if alert.kind == AlertKind::Stop && !self.config().alerts.each_stop {
            return tracing::info!("{}", logged(alert));
        }
        self.send_alert(alert);
    }

    /// Whatever its kind.
    pub(super) fn send_alert(&self, alert: &Alert) {
        tracing::warn!(alert = alert.kind.name(), "{}", logged(alert));
        self.metrics.count_alert(alert.kind);
        self.audience.broadcast(&self.store, "alert", alert);
        if !self.audience.post(alert) {
            self.caps.note("dropped an alert, as too many are waiting for the webhook or the command");
        }
    }
}

fn logged(alert: &Alert) -> &str {
    alert.text.trim_start_matches("de-monitor: ")
}
