//! The ways by which alerts leave the server. Each has a thread of its own, so that no request waits on it.

mod body;
mod command;
mod webhook;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prometheus_client::metrics::counter::Counter;

use self::webhook::Webhook;
use crate::config::Config;
use crate::engine::session::verdict::Alert;

const QUEUE: usize = 256;

/// Takes an alert and the link to its session.
type Deliver = Box<dyn Fn(&Alert, &str) -> Result<(), String> + Send>;

pub struct Outlet {
    name: &'static str,
    queue: SyncSender<Alert>,
    waiting: Arc<AtomicUsize>,
    dropped: Counter,
}

impl Outlet {
    /// Those that are configured.
    pub fn start_all(config: &Config, dropped: &Counter) -> Vec<Self> {
        let mut outlets = Vec::new();
        if let Some(webhook) = Webhook::of(config) {
            let deliver = move |alert: &Alert, link: &str| webhook.deliver(alert, link);
            outlets.push(Self::start("the webhook", Box::new(deliver), config, dropped));
        }
        if let Some((program, arguments)) = config.alerts.command.split_first() {
            let (program, arguments) = (program.clone(), arguments.to_vec());
            let deliver = move |alert: &Alert, link: &str| command::deliver(&program, &arguments, alert, link);
            outlets.push(Self::start("alerts.command", Box::new(deliver), config, dropped));
        }
        outlets
    }

    fn start(name: &'static str, deliver: Deliver, config: &Config, dropped: &Counter) -> Self {
        let courier =
            Courier { name, deliver, dashboard: config.dashboard_url(), per_minute: config.alerts.per_minute };
        let (queue, alerts) = mpsc::sync_channel(QUEUE);
        let outlet = Self { name, queue, waiting: Arc::default(), dropped: dropped.clone() };
        let (waiting, dropped) = (outlet.waiting.clone(), dropped.clone());
        std::thread::spawn(move || courier.deliver_all(alerts, &waiting, &dropped));
        outlet
    }

    /// Whether two configurations lead to the same ones.
    pub fn are_same(a: &Config, b: &Config) -> bool {
        let parts = |config: &Config| {
            let alerts = config.alerts.clone();
            (alerts.webhook, alerts.format, alerts.command, alerts.per_minute, config.dashboard_url())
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
            tracing::warn!("alerts that {} has not taken, and are only in this log: {unsent}", self.name);
        }
    }
}

struct Courier {
    name: &'static str,
    deliver: Deliver,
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
                let session = utf8_percent_encode(&alert.session, NON_ALPHANUMERIC);
                if let Err(cause) = (self.deliver)(&alert, &format!("{}/#/session/{session}", self.dashboard)) {
                    tracing::warn!("{} did not take an alert: {cause}", self.name);
                    dropped.inc();
                }
            }
            waiting.fetch_sub(1, Relaxed);
        }
    }
}
