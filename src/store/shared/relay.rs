//! Passes `/stream`'s messages and word of deletions between replicas. Sessions are shared well enough without it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::StreamExt;
use redis::RedisError;
use redis::aio::PubSub;
use tokio::sync::{broadcast, mpsc};
use tokio::time::{sleep, timeout};

use super::upkeep::TICK;
use super::{Shared, is_forbidden};

/// A subscription that has died silently looks like a quiet one, so a quiet one is tested this often.
const QUIET: Duration = Duration::from_secs(5);
/// A message begins with its replica, in hexadecimal.
const SENDER_BYTES: usize = 16;
/// Begins a message that is not for `/stream`, and is followed by a session's id.
const FORGET: &str = "forget ";

pub async fn start(shared: &Arc<Shared>, inbox: mpsc::Receiver<String>, stream: broadcast::Sender<Arc<str>>) {
    // Subscribed before serving, so that the first client of `/stream` misses nothing.
    let subscription = if shared.link().is_some() { shared.subscribe().await } else { None };
    tokio::spawn(shared.clone().listen(subscription, stream));
    tokio::spawn(shared.clone().speak(inbox));
}

impl Shared {
    pub fn publish(&self, message: &str) {
        if self.outbox.try_send(format!("{:016x}{message}", self.replica)).is_err() {
            self.condition.count_drop();
        }
    }

    /// Another replica's copy would bring the session back if Redis lost its data.
    pub(super) fn publish_deletion(&self, id: &str) {
        self.publish(&format!("{FORGET}{id}"));
    }

    /// An outage is for the upkeep to notice.
    fn report_if_refused(&self, error: &RedisError) {
        if is_forbidden(error) && !self.channel_refused.swap(true, Relaxed) {
            tracing::warn!(
                "Redis refuses the channel between replicas, so /stream has only this replica's events; sessions are \
                 shared all the same. Grant its user &{} +publish +subscribe",
                self.connector.channel()
            );
        }
    }

    async fn speak(self: Arc<Self>, mut inbox: mpsc::Receiver<String>) {
        let (channel, mut messages) = (self.connector.channel(), Vec::new());
        while inbox.recv_many(&mut messages, 256).await > 0 {
            if let Some(mut link) = self.link() {
                link.publish(&channel, &messages).await.unwrap_or_else(|error| self.report_if_refused(&error));
            }
            messages.clear();
        }
    }

    async fn subscribe(&self) -> Option<PubSub> {
        let subscribe = async {
            let mut subscription = self.connector.subscriber().await?;
            subscription.subscribe(self.connector.channel()).await.map(|()| subscription)
        };
        timeout(QUIET, subscribe).await.ok()?.inspect_err(|error| self.report_if_refused(error)).ok()
    }

    async fn listen(self: Arc<Self>, mut subscription: Option<PubSub>, stream: broadcast::Sender<Arc<str>>) {
        loop {
            let Some(active) = &mut subscription else {
                sleep(TICK).await;
                subscription = self.subscribe().await;
                continue;
            };
            let next = timeout(QUIET, active.on_message().next()).await;
            match next {
                Ok(Some(message)) => self.hear(&String::from_utf8_lossy(message.get_payload_bytes()), &stream),
                // Subscribing again changes nothing, unless the right to has been granted since.
                Err(_) if matches!(timeout(QUIET, active.subscribe(self.connector.channel())).await, Ok(Ok(()))) => {}
                _ => subscription = None,
            }
        }
    }

    fn hear(&self, message: &str, stream: &broadcast::Sender<Arc<str>>) {
        // This replica's own clients have had its messages already.
        let is_others = |(sender, _): &(&str, &str)| u64::from_str_radix(sender, 16) != Ok(self.replica);
        let Some((_, text)) = message.split_at_checked(SENDER_BYTES).filter(is_others) else { return };
        let epoch = self.written.epoch();
        match text.strip_prefix(FORGET) {
            Some(id) => drop(self.copies.remove_if(id, |_, copy| {
                Arc::strong_count(copy) == 1 && copy.try_lock().is_ok_and(|copy| !copy.is_unsaved(epoch))
            })),
            None => drop(stream.send(text.into())),
        }
    }
}
