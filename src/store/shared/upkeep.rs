//! What a replica does in the background: watches the link, sends what an outage left, and relays `/stream`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::StreamExt;
use redis::aio::PubSub;
use tokio::sync::{broadcast, mpsc};
use tokio::time::{sleep, timeout};

use super::{FORGET, Shared};
use crate::store::redis::{Link, channel};
use crate::store::{FORMAT, random, to_evict};

const TICK: Duration = Duration::from_millis(500);
/// A subscription that has died silently looks like a quiet one, so a quiet one is tested this often.
const QUIET: Duration = Duration::from_secs(5);

pub async fn start(shared: &Arc<Shared>, inbox: mpsc::Receiver<String>, stream: broadcast::Sender<Arc<str>>) {
    // Subscribed before serving, so that the first client of `/stream` misses nothing.
    let subscription = if shared.link().is_some() { shared.subscribe().await } else { None };
    tokio::spawn(shared.clone().listen(subscription, stream));
    tokio::spawn(shared.clone().speak(inbox));
    let shared = shared.clone();
    tokio::spawn(async move {
        loop {
            sleep(TICK).await;
            if let Err(refusal) = shared.check_link().await {
                shared.condition.fail(refusal);
            }
            if shared.catch_up().await == 0 && shared.link().is_some() {
                shared.condition.recover();
            }
            shared.evict();
        }
    });
}

impl Shared {
    /// Connects if need be. An outage is no error; a store of a newer format is.
    pub(super) async fn check_link(&self) -> Result<(), String> {
        let link = match self.link() {
            Some(link) => Some(link),
            None => self.survive(Link::connect(&self.client).await),
        };
        let Some(mut link) = link else { return Ok(()) };
        let Some(meta) = self.survive(link.meta(self.key.load(Relaxed), random()).await) else { return Ok(()) };
        if meta.format > FORMAT {
            *self.link.lock() = None;
            return Err(format!(
                "the Redis store is left untouched: it has format {}, from a newer de-monitor, and this one reads format {FORMAT}",
                meta.format
            ));
        }
        if meta.format < FORMAT && self.survive(link.upgrade().await).is_none() {
            return Ok(());
        }
        self.key.store(meta.key, Relaxed);
        self.epoch.store(meta.epoch, Relaxed);
        *self.link.lock() = Some(link);
        Ok(())
    }

    /// Sends what Redis lacks, and returns for how many sessions that failed.
    pub(super) async fn catch_up(&self) -> usize {
        let is_behind = |copy: &super::Copy| {
            let is_missed = copy.session.is_some() && copy.epoch != self.epoch.load(Relaxed);
            copy.deleted || !copy.unreadable && (is_missed || !copy.unsent.is_empty())
        };
        // One that is locked is being sent.
        let candidates = self.copies.iter().filter(|copy| copy.try_lock().is_ok_and(|copy| is_behind(&copy)));
        let (candidates, mut behind) =
            (candidates.map(|copy| (copy.key().clone(), copy.value().clone())).collect::<Vec<_>>(), 0);
        for (id, copy) in candidates {
            let mut copy = copy.lock().await;
            self.send(&id, &mut copy).await;
            behind += usize::from(is_behind(&copy));
        }
        behind
    }

    fn evict(&self) {
        let last_seen =
            |copy: &super::Copy| copy.session.as_ref().map_or(0, |session| session.record().presence().last_seen());
        let copies = self
            .copies
            .iter()
            .filter_map(|copy| Some((last_seen(&*copy.try_lock().ok()?), copy.key().clone())))
            .collect();
        for id in to_evict(copies, &self.limits) {
            let crowded = self.copies.len() > self.limits.live_sessions;
            self.copies.remove_if(&id, |_, copy| {
                // Another task that holds it would go on with a copy that nobody else can find.
                let Some(copy) = copy.try_lock().ok().filter(|_| Arc::strong_count(copy) == 1) else { return false };
                let unsent = copy.deleted || !copy.unsent.is_empty();
                if unsent && crowded {
                    self.condition.count_drop();
                }
                !unsent || crowded
            });
        }
    }

    async fn speak(self: Arc<Self>, mut inbox: mpsc::Receiver<String>) {
        let (channel, mut messages) = (channel(&self.client), Vec::new());
        while inbox.recv_many(&mut messages, 256).await > 0 {
            if let Some(mut link) = self.link() {
                self.survive(link.publish(&channel, &messages).await);
            }
            messages.clear();
        }
    }

    async fn subscribe(&self) -> Option<PubSub> {
        let subscribe = async {
            let mut subscription = self.client.get_async_pubsub().await.ok()?;
            subscription.subscribe(channel(&self.client)).await.ok().map(|()| subscription)
        };
        timeout(QUIET, subscribe).await.ok().flatten()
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
                Ok(Some(message)) => {
                    let payload = String::from_utf8_lossy(message.get_payload_bytes());
                    // This replica's own clients have had its messages already.
                    if let Some((_, text)) =
                        payload.split_at_checked(self.replica.len()).filter(|(from, _)| *from != self.replica)
                    {
                        match text.strip_prefix(FORGET) {
                            Some(id) => drop(self.copies.remove_if(id, |_, copy| {
                                Arc::strong_count(copy) == 1 && copy.try_lock().is_ok_and(|copy| copy.unsent.is_empty())
                            })),
                            None => drop(stream.send(text.into())),
                        }
                    }
                }
                Err(_) if matches!(timeout(QUIET, active.ping::<redis::Value>()).await, Ok(Ok(_))) => {}
                _ => subscription = None,
            }
        }
    }
}
