//! Who hears of verdicts and alerts: the readers of `/stream`, and the outlets.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arc_swap::ArcSwap;
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tokio::sync::broadcast;

use super::outlets::Outlet;
use crate::config::Config;
use crate::engine::session::verdict::Alert;
use crate::store::Store;

/// Messages that a slow reader may fall behind by. Nothing ever waits for a reader.
const BACKLOG: usize = 1024;

pub struct Audience {
    stream: broadcast::Sender<Arc<str>>,
    /// The channel would take a lock to count them.
    readers: Arc<AtomicUsize>,
    outlets: ArcSwap<Vec<Outlet>>,
    dropped_alerts: Counter,
}

/// A reader's place, which it holds until it is dropped.
pub struct StreamReader {
    pub messages: broadcast::Receiver<Arc<str>>,
    readers: Arc<AtomicUsize>,
}

impl Drop for StreamReader {
    fn drop(&mut self) {
        self.readers.fetch_sub(1, Relaxed);
    }
}

impl Audience {
    pub fn new(config: &Config, dropped_alerts: Counter) -> Self {
        let outlets = ArcSwap::from_pointee(Outlet::start_all(config, &dropped_alerts));
        Self { stream: broadcast::Sender::new(BACKLOG), readers: Arc::default(), outlets, dropped_alerts }
    }

    /// For what other replicas publish.
    pub fn stream(&self) -> broadcast::Sender<Arc<str>> {
        self.stream.clone()
    }

    /// `None` if there are `most` already.
    pub fn admit_reader(&self, most: usize) -> Option<StreamReader> {
        let others = self.readers.fetch_add(1, Relaxed);
        let reader = StreamReader { messages: self.stream.subscribe(), readers: self.readers.clone() };
        (others < most).then_some(reader)
    }

    /// Through the store, it reaches the readers of other replicas too. A message is the event's name, the session's
    /// user in hexadecimal, and the data, with a space between them.
    pub fn broadcast(&self, store: &Store, event: &str, user: Option<&str>, data: &impl Serialize) {
        let publisher = store.publisher();
        if self.readers.load(Relaxed) > 0 || publisher.is_some() {
            let user = hex::encode(user.unwrap_or_default());
            let message = format!("{event} {user} {}", serde_json::to_string(data).unwrap_or_default());
            if let Some(publish) = publisher {
                publish(&message);
            }
            let _ = self.stream.send(message.into());
        }
    }

    /// Returns false if too many are waiting already.
    pub fn post(&self, alert: &Alert) -> bool {
        self.outlets.load().iter().filter(|outlet| !outlet.send(alert)).count() == 0
    }

    /// An outlet that is replaced still delivers what it had been given.
    pub fn reconfigure(&self, before: &Config, config: &Config) {
        if !Outlet::are_same(before, config) {
            self.outlets.store(Arc::new(Outlet::start_all(config, &self.dropped_alerts)));
        }
    }

    pub async fn drain(&self) {
        for outlet in self.outlets.load_full().iter() {
            outlet.drain().await;
        }
    }
}
