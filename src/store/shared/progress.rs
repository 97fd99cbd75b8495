//! How many of this replica's writes Redis has taken. A count that has fallen shows that Redis has lost data.

use parking_lot::Mutex;

use crate::store::redis::{SHARDS, Shard};

#[derive(Default)]
pub struct WriteCounts(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// An epoch ends when any shard turns out to have lost writes.
    epoch: u64,
    shards: [Count; SHARDS],
}

#[derive(Clone, Copy, Default)]
struct Count {
    /// The epoch that began with this shard's latest loss.
    since: u64,
    writes: u64,
}

/// How things stood for one shard when a command was sent.
#[derive(Clone, Copy)]
pub struct Progress {
    pub epoch: u64,
    pub writes: u64,
    since: u64,
    place: usize,
}

impl WriteCounts {
    pub fn epoch(&self) -> u64 {
        self.0.lock().epoch
    }

    pub fn of(&self, Shard { place, .. }: Shard) -> Progress {
        let counts = self.0.lock();
        let Count { since, writes } = counts.shards[place];
        Progress { epoch: counts.epoch, writes, since, place }
    }

    pub fn note_written(&self, before: Progress, writes: u64) {
        let count = &mut self.0.lock().shards[before.place];
        if count.since == before.since {
            count.writes = count.writes.max(writes);
        }
    }

    pub fn note_loss(&self, before: Progress) {
        let mut counts = self.0.lock();
        if counts.shards[before.place].since == before.since {
            counts.epoch += 1;
            counts.shards[before.place] = Count { since: counts.epoch, writes: 0 };
            tracing::warn!("Redis has lost data; the sessions in this replica's memory are written back");
        }
    }
}
