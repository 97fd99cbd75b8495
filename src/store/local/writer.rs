//! The thread that writes to SQLite, off the request path, and lets idle sessions leave memory.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::{Disk, Local, Slot};
use crate::store::codec::Snapshot;
use crate::store::journal::{self, Journal};
use crate::store::sqlite::{self, Database, Saved};
use crate::store::{now, to_evict};

/// Well within the 200 ms that a kill may lose, to leave time for the write itself.
const TICK: Duration = Duration::from_millis(50);
const TICKS_TO_RETRY_OR_EVICT: u32 = 10;
/// A checkpoint saves each changed session whole, and then drops the journal. It is due at this age or size of the
/// journal, which bounds the work that a kill leaves.
const CHECKPOINT_AGE: Duration = Duration::from_secs(60);
const CHECKPOINT_BYTES: usize = 64 << 20;
/// A session that is needed after a kill waits for its own share of the journal. So few sessions, which are cheap to
/// save, get a short one.
const JOURNAL_BYTES_A_SESSION: usize = 1 << 20;
/// A checkpoint goes in slices, so that it never holds up the journal for long.
const SLICE_BYTES: usize = 1 << 20;

/// Dropping the sender tells the thread to finish.
pub type Handle = (mpsc::Sender<()>, std::thread::JoinHandle<Result<()>>);

struct Writer {
    database: Database,
    /// Journal entries that are not on disk yet.
    batch: Journal,
    /// The sessions that the running checkpoint has still to save, and the last entry that it covers.
    checkpoint: Option<(Vec<String>, u64)>,
    journal_bytes: usize,
    checkpoint_bytes: usize,
    checkpointed: Instant,
    failing: bool,
}

pub fn start(local: Local, database: Option<Database>) -> Arc<Local> {
    let (local, (stop, stopped)) = (Arc::new(local), mpsc::channel());
    std::thread::spawn({
        let local = local.clone();
        move || {
            local.apply_backlogs(&local.present());
            local.fill_summaries();
        }
    });
    let thread = std::thread::spawn({
        let local = local.clone();
        move || run(&local, database, &stopped)
    });
    *local.writer.lock() = Some((stop, thread));
    local
}

fn run(local: &Local, database: Option<Database>, stopped: &Receiver<()>) -> Result<()> {
    let mut writer = database.map(|database| {
        // What a kill left in the journal is saved at once.
        Writer {
            database,
            batch: Journal::default(),
            checkpoint: None,
            journal_bytes: if local.was_killed { CHECKPOINT_BYTES } else { 0 },
            checkpoint_bytes: CHECKPOINT_BYTES,
            checkpointed: Instant::now(),
            failing: false,
        }
    });
    for tick in 0u64.. {
        let stopping = stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
        let slow_tick = tick.is_multiple_of(TICKS_TO_RETRY_OR_EVICT.into());
        if let (Some(active), Some(disk)) = (&mut writer, &local.disk) {
            let describe = |error: &sqlite::Error| format!("cannot write to the store {}: {error}", disk.name);
            if stopping {
                return active
                    .finish(local, disk)
                    .map_err(|error| anyhow!("{}; what was unsaved is lost", describe(&error)));
            }
            let written = match (slow_tick, active.failing) {
                (true, _) => active.check_files(disk).and_then(|()| active.write(local, disk)),
                (false, false) => active.write(local, disk),
                (false, true) => Ok(()),
            };
            match written {
                Ok(()) => {}
                Err(error) if error.is_damage() => {
                    local.condition.fail(format!(
                        "{}. It is left as it is, and nothing is saved until a restart",
                        describe(&error)
                    ));
                    writer = None;
                }
                Err(error) => local.condition.fail(describe(&error)),
            }
        } else if let Some(disk) = &local.disk {
            disk.journal.lock().drain_into(&mut Journal::default());
        }
        if stopping {
            break;
        }
        if slow_tick {
            evict(local, writer.as_mut().filter(|writer| !writer.failing));
        }
    }
    Ok(())
}

fn is_unsaved(slot: &Slot) -> bool {
    slot.entry != slot.saved && !slot.unreadable
}

impl Writer {
    fn check_files(&mut self, disk: &Disk) -> Result<(), sqlite::Error> {
        if let Some(reader) = self.database.restore_if_gone().inspect_err(|_| self.failing = true)? {
            *disk.reader.lock() = reader;
            tracing::warn!("the store {} was deleted or moved while in use, and has been written anew", disk.name);
        }
        Ok(())
    }

    fn begin_checkpoint(&mut self, local: &Local) {
        let unsaved = local.slots.iter().filter(|slot| is_unsaved(slot)).map(|slot| slot.key().clone());
        self.checkpoint = Some((unsaved.collect(), self.batch.last));
        (self.journal_bytes, self.checkpointed) = (0, Instant::now());
    }

    fn write(&mut self, local: &Local, disk: &Disk) -> Result<(), sqlite::Error> {
        disk.journal.lock().drain_into(&mut self.batch);
        if self.batch.entries.len() > journal::MAX_BYTES {
            // The sessions themselves are still in memory, and the next checkpoint saves them.
            (self.batch.entries, self.journal_bytes) = (Vec::new(), CHECKPOINT_BYTES);
            local.condition.count_drop();
        }
        let old = self.journal_bytes > 0 && self.checkpointed.elapsed() >= CHECKPOINT_AGE;
        // Until every backlog is applied, the journal is their only copy.
        if self.checkpoint.is_none()
            && (old || self.journal_bytes >= self.checkpoint_bytes)
            && *local.recovered.borrow()
        {
            disk.journal.lock().drain_into(&mut self.batch);
            self.begin_checkpoint(local);
        }
        if self.batch.is_empty() && self.checkpoint.is_none() && !self.failing {
            return Ok(());
        }
        let (snapshots, left) = self.next_slice(local);
        let covered = self.checkpoint.as_ref().filter(|_| left == 0).map(|(_, covered)| *covered);
        let was_failing = std::mem::replace(&mut self.failing, true);
        self.database.write(&self.batch, &snapshots, covered)?;
        self.failing = false;
        disk.written.store(self.batch.last, Relaxed);
        if was_failing {
            local.condition.recover();
        }
        for Saved { id, entry, .. } in snapshots {
            local.slots.get_mut(&id).into_iter().for_each(|mut slot| slot.saved = entry);
        }
        if covered != Some(self.batch.last) {
            self.journal_bytes += self.batch.entries.len();
        }
        self.batch.deleted.clear();
        self.batch.unread.clear();
        self.batch.terms.clear();
        self.batch.cards = Vec::new();
        self.batch.entries.clear();
        self.batch.entries.shrink_to(1 << 20);
        self.checkpoint.iter_mut().for_each(|(queue, _)| queue.truncate(left));
        self.checkpoint.take_if(|_| left == 0);
        Ok(())
    }

    /// Snapshots from the end of the checkpoint's queue, and how much of the queue they leave.
    fn next_slice(&self, local: &Local) -> (Vec<Saved>, usize) {
        let mut queue = self.checkpoint.as_ref().map_or(&[][..], |(queue, _)| queue);
        let (mut snapshots, mut bytes) = (Vec::new(), 0);
        while let Some((id, rest)) = queue.split_last().filter(|_| bytes < SLICE_BYTES) {
            queue = rest;
            if let Some(slot @ Slot { live: Some(live), .. }) =
                local.slots.get(id).as_deref().filter(|slot| is_unsaved(slot))
            {
                let snapshot = Snapshot::of(&live.session, &live.engine);
                bytes += snapshot.state.len();
                snapshots.push(Saved { id: id.clone(), entry: slot.entry, snapshot });
            }
        }
        (snapshots, queue.len())
    }

    fn finish(&mut self, local: &Local, disk: &Disk) -> Result<(), sqlite::Error> {
        // The journal goes first, in case the server is killed for being slow to stop.
        self.check_files(disk)?;
        self.write(local, disk)?;
        local.apply_backlogs(&local.present());
        self.begin_checkpoint(local);
        while self.checkpoint.is_some() {
            self.write(local, disk)?;
        }
        if let Err(error) = self.database.fold_log() {
            tracing::warn!("all is saved, but some of it only in {}-wal: {error}", disk.name);
        }
        Ok(())
    }
}

/// Takes idle sessions, and the oldest over the cap, out of memory. `writer` is `None` if nothing can be saved now.
fn evict(local: &Local, mut writer: Option<&mut Writer>) {
    let limits = *local.limits.lock();
    let idle_since = if writer.is_some() { now().saturating_sub(limits.idle_seconds * 1000) } else { 0 };
    let (mut live, mut any_idle) = (0usize, false);
    for slot in local.slots.iter().filter(|slot| slot.live.is_some()) {
        (live, any_idle) = (live + 1, any_idle || slot.card.last_seen < idle_since);
    }
    if let Some(writer) = &mut writer {
        writer.checkpoint_bytes = live.max(2).saturating_mul(JOURNAL_BYTES_A_SESSION).min(CHECKPOINT_BYTES);
    }
    if live <= limits.live_sessions && !any_idle {
        return;
    }
    let in_memory = local
        .slots
        .iter()
        .filter(|slot| slot.live.is_some())
        .map(|slot| (slot.card.last_seen, slot.key().clone()))
        .collect();
    let evicted = to_evict(in_memory, &limits);
    let count = if writer.is_some() { evicted.len() } else { live.saturating_sub(limits.live_sessions) };
    for id in evicted.iter().take(count) {
        let Some(mut slot) = local.slots.get_mut(id) else { continue };
        match &mut writer {
            Some(writer) if is_unsaved(&slot) => writer.journal_bytes = CHECKPOINT_BYTES,
            Some(_) => (slot.live, slot.entry) = (None, slot.saved),
            // With nowhere to put it, it goes back to its saved copy if it has one.
            None => {
                (slot.live, slot.entry) = (None, slot.saved);
                drop(slot);
                local.slots.remove_if(id, |_, slot| slot.live.is_none() && slot.saved == 0);
                local.condition.count_drop();
            }
        }
    }
}
