//! Posts alerts to a webhook, from a thread of its own, so that no request waits on it.

mod body;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prometheus_client::metrics::counter::Counter;

use crate::config::{AlertFormat, Config, is_loopback};
use crate::engine::session::verdict::Alert;

const QUEUE: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(5);
/// About 1, 2, 4, 8 and 16 seconds, which outlasts a restart of the receiver.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new().with_max_times(5).with_jitter();
/// Later alerts wait too, so a receiver cannot ask for more.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Webhook {
    queue: SyncSender<Alert>,
    waiting: Arc<AtomicUsize>,
    dropped: Counter,
}

impl Webhook {
    /// `None` if there is none.
    pub fn start(config: &Config, dropped: Counter) -> Option<Self> {
        let url = config.alerts.webhook.clone()?;
        let agent = ureq::Agent::config_builder()
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(&url)))
            .tls_config(crate::tls::config_for(&url))
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        let courier = Courier {
            agent: agent.build().into(),
            format: config.alerts.format.unwrap_or_else(|| AlertFormat::for_address(&url)),
            url,
            dashboard: config.dashboard_url(),
            per_minute: config.alerts.per_minute,
        };
        let (queue, alerts) = mpsc::sync_channel(QUEUE);
        let webhook = Self { queue, waiting: Arc::default(), dropped: dropped.clone() };
        let waiting = webhook.waiting.clone();
        std::thread::spawn(move || courier.deliver_all(alerts, &waiting, &dropped));
        Some(webhook)
    }

    /// Whether two configurations lead to the same one.
    pub fn is_same(a: &Config, b: &Config) -> bool {
        let parts = |config: &Config| {
            (config.alerts.webhook.clone(), config.alerts.format, config.alerts.per_minute, config.dashboard_url())
        };
        parts(a) == parts(b)
    }

    /// Returns false if the queue is full.
    pub fn send(&self, alert: &Alert) -> bool {
        self.waiting.fetch_add(1, Relaxed);
        let is_queued = self.queue.try_send(alert.clone()).is_ok();
        if !is_queued {
            self.waiting.fetch_sub(1, Relaxed);
            self.dropped.inc();
        }
        is_queued
    }

    /// Gives the last alerts a moment to go out before the process ends.
    pub async fn drain(&self) {
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.waiting.load(Relaxed) > 0 && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if let unsent @ 1.. = self.waiting.load(Relaxed) {
            tracing::warn!("alerts that the webhook has not taken, and are only in this log: {unsent}");
        }
    }
}

struct Courier {
    agent: ureq::Agent,
    url: String,
    format: AlertFormat,
    dashboard: String,
    per_minute: u32,
}

impl Courier {
    fn deliver_all(&self, alerts: Receiver<Alert>, waiting: &AtomicUsize, dropped: &Counter) {
        let (mut minute, mut sent, mut held_back) = (Instant::now(), 0, 0);
        for mut alert in alerts {
            if minute.elapsed() >= Duration::from_secs(60) {
                (minute, sent) = (Instant::now(), 0);
            }
            if sent >= self.per_minute {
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
                if let Err(cause) = self.deliver(&alert) {
                    tracing::warn!("the webhook did not take an alert: {cause}");
                    dropped.inc();
                }
            }
            waiting.fetch_sub(1, Relaxed);
        }
    }

    /// The error never has the address, which for chat tools is the secret.
    fn deliver(&self, alert: &Alert) -> Result<(), String> {
        let link = format!("{}/#/session/{}", self.dashboard, utf8_percent_encode(&alert.session, NON_ALPHANUMERIC));
        let (body, mut waits) = (body::of(self.format, alert, &link).to_string(), BACK_OFF.build());
        loop {
            let (cause, asked) = match self.agent.post(&self.url).content_type("application/json").send(&body) {
                Ok(reply) => match reply.status().as_u16() {
                    200..300 => return Ok(()),
                    status @ (408 | 429 | 500..) => {
                        let header = reply.headers().get("retry-after").and_then(|value| value.to_str().ok());
                        (
                            format!("it answered {status}"),
                            header.and_then(|text| retry_after(text, jiff::Timestamp::now())),
                        )
                    }
                    status => return Err(format!("it answered {status}")),
                },
                Err(error) => (error.to_string().replace(&self.url, "alerts.webhook"), None),
            };
            std::thread::sleep(waits.next().ok_or(cause)?.max(asked.unwrap_or_default()).min(LONGEST_WAIT));
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(text: &str, now: jiff::Timestamp) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let seconds = text.trim().parse().ok().or_else(|| Some(until()?.duration_since(now).as_secs_f64()))?;
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_asked_for_in_seconds_or_by_a_date() {
        let now = "2026-03-02T10:00:00Z".parse().unwrap();
        let asked = ["8", "0.5", "Mon, 02 Mar 2026 10:01:00 GMT", "Mon, 02 Mar 2026 09:00:00 GMT", "-1", "NaN", "soon"];
        let waits = asked.map(|text| retry_after(text, now).map(|wait| wait.as_millis()));
        assert_eq!(waits, [Some(8000), Some(500), Some(60_000), None, None, None, None]);
    }
}
