//! What a replica does in the background: watches the link, sends what an outage left, and tidies up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::future::try_join_all;
use redis::RedisResult;
use tokio::time::{sleep, timeout};

use super::Shared;
use crate::store::redis::{FORMAT, RedisLink, Shard};
use crate::store::{now, to_evict};

pub const TICK: Duration = Duration::from_millis(500);
/// A session this quiet is written whole, so that reading it is cheap and a later release need not score it again.
const FOLD_AFTER_MS: u64 = 60_000;
/// That only saves work, so it may not hold up a stop or the next tick for longer.
const TIME_TO_FOLD: Duration = Duration::from_secs(1);

impl Shared {
    pub(super) async fn keep_up(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            if let Err(refusal) = self.check_link().await {
                self.condition.fail(refusal);
            }
            if self.catch_up().await == 0 && self.link().is_some() {
                self.condition.recover();
                self.fold_logs(now().saturating_sub(FOLD_AFTER_MS)).await;
            }
            self.evict();
        }
    }

    pub async fn close(&self) -> Result<()> {
        self.check_link().await.map_err(|refusal| anyhow!(refusal))?;
        // The upkeep may be in the middle of a write, whose outcome counts.
        for copy in Vec::from_iter(self.copies.iter().map(|copy| copy.clone())) {
            drop(copy.lock().await);
        }
        let behind = self.catch_up().await;
        if behind > 0 {
            bail!("Redis takes no writes; sessions whose latest changes are lost: {behind}");
        }
        self.fold_logs(u64::MAX).await;
        Ok(())
    }

    /// Connects if need be. An outage is no error; a store of a newer format is.
    pub(super) async fn check_link(&self) -> Result<(), String> {
        let known = match self.link() {
            Some(link) if link.is_to_a_former_primary(&self.connector).await => None,
            link => link,
        };
        let is_new = known.is_none();
        let link = if is_new { self.survive(RedisLink::connect(&self.connector).await) } else { known };
        let Some(usual) = link else { return Ok(()) };
        let mut link = usual.patient();
        let Some(meta) = self.survive(link.meta(self.key.load(Relaxed)).await) else { return Ok(()) };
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
        if is_new {
            match self.survive(link.relocate().await) {
                None => return Ok(()),
                Some(0) => {}
                Some(moved) => tracing::info!("sessions moved to the keys that this Redis needs: {moved}"),
            }
        }
        let checks = Vec::from_iter(link.layout().shards().map(|shard| self.check_for_loss(link.clone(), shard)));
        if self.survive(try_join_all(checks).await).is_none() {
            return Ok(());
        }
        self.key.store(meta.key, Relaxed);
        *self.link.lock() = Some(usual);
        Ok(())
    }

    async fn check_for_loss(&self, link: RedisLink, shard: Shard) -> RedisResult<()> {
        let progress = self.written.of(shard);
        if link.writes(shard, self.replica).await? < progress.writes {
            self.written.note_loss(progress);
        }
        Ok(())
    }

    /// Sends what Redis lacks, and returns for how many sessions that failed.
    async fn catch_up(&self) -> usize {
        let (epoch, mut behind) = (self.written.epoch(), 0);
        for (id, copy) in self.copies(|copy| copy.is_unsaved(epoch)) {
            let mut copy = copy.lock().await;
            // After one refusal the rest would be refused too, but for a deletion, which makes room.
            if behind == 0 || copy.deleted {
                self.send(&id, &mut copy, false).await;
            }
            behind += usize::from(copy.is_unsaved(self.written.epoch()));
        }
        behind
    }

    async fn fold_logs(&self, quiet_since: u64) {
        let fold = async {
            for (id, copy) in self.copies(|copy| copy.has_log() && copy.last_seen() < quiet_since) {
                self.send(&id, &mut *copy.lock().await, true).await;
            }
        };
        let _ = timeout(TIME_TO_FOLD, fold).await;
    }

    fn evict(&self) {
        let copies =
            self.copies.iter().filter_map(|copy| Some((copy.try_lock().ok()?.last_seen(), copy.key().clone())));
        let (epoch, limits) = (self.written.epoch(), *self.limits.lock());
        for id in to_evict(copies.collect(), &limits) {
            let crowded = self.copies.len() > limits.live_sessions;
            self.copies.remove_if(&id, |_, copy| {
                // Another task that holds it would go on with a copy that nobody else can find.
                let Some(copy) = copy.try_lock().ok().filter(|_| Arc::strong_count(copy) == 1) else { return false };
                let unsaved = copy.is_unsaved(epoch);
                if unsaved && crowded {
                    self.condition.count_drop();
                }
                !unsaved || crowded
            });
        }
    }
}
