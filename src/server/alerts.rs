//! Alerts to the log, `/stream` and a webhook. The webhook has a thread of its own, so no request waits on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;

use super::App;
use super::metrics::Metrics;
use crate::config::is_loopback;
use crate::engine::verdict::{Alert, AlertKind};

const QUEUE: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(5);
/// The waits before the second try and the third.
const RETRIES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

impl App {
    pub(super) fn alert(&self, alert: &Alert) {
        let text = alert.text.trim_start_matches("de-monitor: ");
        if alert.kind == AlertKind::Stop && !self.config.alerts.each_stop {
            return tracing::info!("{text}");
        }
        tracing::warn!(alert = alert.kind.name(), "{text}");
        self.metrics.count_alert(alert.kind);
        self.broadcast("alert", alert);
        self.webhook.iter().for_each(|webhook| webhook.send(alert));
    }
}

pub struct Webhook {
    queue: SyncSender<Alert>,
    waiting: Arc<AtomicUsize>,
    dropped: Counter,
}

impl Webhook {
    pub fn start(url: String, per_minute: u32, metrics: &Metrics) -> Self {
        let (queue, alerts) = mpsc::sync_channel(QUEUE);
        let webhook = Self { queue, waiting: Arc::default(), dropped: metrics.dropped("webhook") };
        let (waiting, dropped) = (webhook.waiting.clone(), webhook.dropped.clone());
        std::thread::spawn(move || deliver_all(&url, per_minute, alerts, &waiting, &dropped));
        webhook
    }

    fn send(&self, alert: &Alert) {
        self.waiting.fetch_add(1, Relaxed);
        if self.queue.try_send(alert.clone()).is_err() {
            self.waiting.fetch_sub(1, Relaxed);
            self.dropped.inc();
        }
    }

    /// Gives the last alerts a moment to go out before the process ends.
    pub async fn drain(&self) {
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.waiting.load(Relaxed) > 0 && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

fn deliver_all(url: &str, per_minute: u32, alerts: Receiver<Alert>, waiting: &AtomicUsize, dropped: &Counter) {
    let proxy = ureq::Proxy::try_from_env().filter(|_| !is_loopback(url));
    let config = ureq::Agent::config_builder()
        .proxy(proxy)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(TIMEOUT));
    let agent = config.build().into();
    let (mut minute, mut sent, mut held_back) = (Instant::now(), 0, 0);
    for mut alert in alerts {
        if minute.elapsed() >= Duration::from_secs(60) {
            (minute, sent) = (Instant::now(), 0);
        }
        if sent >= per_minute {
            held_back += 1;
            dropped.inc();
        } else {
            sent += 1;
            if held_back > 0 {
                alert.text += &format!(
                    " ({} earlier alerts were over the rate limit; the log has them.)",
                    std::mem::take(&mut held_back)
                );
            }
            if let Err(cause) = deliver(&agent, url, &alert) {
                tracing::warn!("the webhook did not take an alert: {cause}");
                dropped.inc();
            }
        }
        waiting.fetch_sub(1, Relaxed);
    }
}

/// The error never has the address, which for chat tools is the secret.
fn deliver(agent: &ureq::Agent, url: &str, alert: &Alert) -> Result<(), String> {
    let (body, mut waits) = (serde_json::to_vec(alert).unwrap_or_default(), RETRIES.into_iter());
    loop {
        let cause =
            match agent.post(url).content_type("application/json").send(&body).map(|reply| reply.status().as_u16()) {
                Ok(200..300) => return Ok(()),
                Ok(status @ (408 | 429 | 500..)) => format!("it answered {status}"),
                Ok(status) => return Err(format!("it answered {status}")),
                Err(error) => error.to_string().replace(url, "alerts.webhook"),
            };
        std::thread::sleep(waits.next().ok_or(cause)?);
    }
}
