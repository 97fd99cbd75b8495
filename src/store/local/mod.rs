//! Sessions in this process's memory, kept in SQLite unless the store is `memory`.

mod recovery;
mod settings;
mod summaries;
mod writer;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use arc_swap::ArcSwap;
use dashmap::DashMap;
use dashmap::mapref::one::RefMut;
use parking_lot::Mutex;
use tokio::sync::watch;

use self::recovery::Eras;
use super::change::{Applied, Change};
use super::clock::Leaps;
use super::journal::{self, Journal};
use super::sqlite::{self, Database};
use super::{Condition, codec, maps, random};
use crate::config::Limits;
use crate::engine::Engine;
use crate::engine::read::fingerprint::Key;
use crate::engine::session::Session;
use crate::engine::session::record::Ruling;
use crate::engine::view::{SessionIndexEntry, SessionView};

pub struct Local {
    pub kind: &'static str,
    pub key: Key,
    pub condition: Condition,
    /// The store was last written under other terms.
    pub has_new_terms: bool,
    /// A kill left entries in the journal.
    was_killed: bool,
    engine: ArcSwap<Engine>,
    limits: Mutex<Limits>,
    leaps: Arc<Leaps>,
    slots: DashMap<String, Slot>,
    /// No slot has a backlog any more.
    recovered: watch::Sender<bool>,
    /// Saved cards without a summary, each with its session's id and last entry; and whether all have one by now.
    bare: Mutex<Vec<(String, u64, Vec<u8>)>>,
    summarised: watch::Sender<bool>,
    disk: Option<Disk>,
    writer: Mutex<Option<writer::Handle>>,
}

struct Disk {
    name: String,
    path: PathBuf,
    journal: Mutex<Journal>,
    reader: Mutex<Database>,
    /// The last journal entry that is on disk.
    written: AtomicU64,
}

#[derive(Default)]
struct Slot {
    card: SessionIndexEntry,
    /// `None` while the session is only on disk.
    live: Option<Box<Live>>,
    /// The last journal entry applied to it, and the last that its saved copy includes.
    entry: u64,
    saved: u64,
    /// Its saved copy could not be read, and so must not be overwritten. It is listed only while it is live.
    unreadable: bool,
    /// Entries that a kill left in the journal, to be applied when it wakes. Until then its card is out of date.
    backlog: Vec<u8>,
}

/// A session in memory. Its scores can be read only by the engine that last adopted it.
struct Live {
    session: Session,
    engine: Arc<Engine>,
}

impl Live {
    fn apply(&mut self, change: &Change, engine: &Arc<Engine>, now: u64, recorded: Option<&[Ruling]>) -> Applied {
        if !Arc::ptr_eq(&self.engine, engine) {
            engine.adopt(&mut self.session);
            self.engine = engine.clone();
        }
        change.apply(engine, &mut self.session, now, recorded)
    }
}

impl Local {
    fn new(kind: &'static str, engine: Arc<Engine>, limits: Limits) -> Self {
        let (condition, recovered, bare, summarised, writer) = Default::default();
        Self {
            kind,
            key: Key(random()),
            condition,
            has_new_terms: false,
            was_killed: false,
            engine: engine.into(),
            limits: limits.into(),
            leaps: Leaps::watch(),
            slots: maps::by_session(),
            recovered,
            bare,
            summarised,
            disk: None,
            writer,
        }
    }

    pub fn in_memory(engine: Arc<Engine>, limits: Limits) -> Arc<Self> {
        writer::start(Self::new("memory", engine, limits), None)
    }

    /// Fails only for a store of a newer format. After any other trouble, the file is left alone.
    pub fn on_disk(path: &Path, engine: Arc<Engine>, limits: Limits) -> Result<Arc<Self>> {
        let mut local = Self::new("sqlite", engine.clone(), limits);
        match local.recover(path) {
            Ok(database) => Ok(writer::start(local, Some(database))),
            Err(error @ sqlite::Error::Newer(_)) => bail!("{} is left untouched: {error}", path.display()),
            Err(error) => {
                let local = Self::new("sqlite", engine, limits);
                local.condition.fail(format!(
                    "cannot use the store {}: {error}. It is left as it is, and nothing is saved until a restart",
                    path.display()
                ));
                Ok(writer::start(local, None))
            }
        }
    }

    pub async fn update(self: &Arc<Self>, id: &str, change: &Change, now: u64) -> Option<Applied> {
        loop {
            let applied = match self.disk {
                Some(_) => journal::encode(id, now, Some(change), |entry| self.apply(id, change, now, entry)),
                None => self.apply(id, change, now, &mut Vec::new()),
            };
            match applied {
                Ok(effect) => return effect,
                Err(Asleep) => self.off_thread(id, Self::wake).await,
            }
        }
    }

    fn apply(&self, id: &str, change: &Change, now: u64, encoded: &mut Vec<u8>) -> Result<Option<Applied>, Asleep> {
        let Some(mut slot) = self.slots.get_mut(id).or_else(|| change.opens_session().then(|| self.open_slot(id)))
        else {
            return Ok(None);
        };
        let Slot { card, live, entry, .. } = &mut *slot;
        let live = live.as_mut().ok_or(Asleep)?;
        let engine = self.engine.load();
        // Appended under the session's lock, so that the journal has its changes in the order made.
        if change.opens_session() && self.leaps.interrupted(&live.session, now) {
            let applied = live.apply(&Change::Wake, &engine, now, None);
            journal::encode(id, now, Some(&Change::Wake), |encoded| self.append(encoded, &applied));
        }
        let applied = live.apply(change, &engine, now, None);
        *entry = self.append(encoded, &applied);
        engine.update_card(card, &live.session);
        Ok(Some(applied))
    }

    /// Returns the entry's number.
    fn append(&self, encoded: &mut Vec<u8>, applied: &Applied) -> u64 {
        let Some(disk) = &self.disk else { return 0 };
        journal::add_rulings(encoded, &applied.rulings());
        disk.journal.lock().append(encoded)
    }

    fn open_slot(&self, id: &str) -> RefMut<'_, String, Slot> {
        self.slots.entry(id.into()).or_insert_with(|| {
            let (session, engine) = (Session::new(id.into()), self.engine.load_full());
            Slot { card: engine.card(&session), live: Some(Box::new(Live { session, engine })), ..Slot::default() }
        })
    }

    /// Brings a session back from disk, if that is where it is.
    fn wake(&self, id: &str) {
        self.wake_as(id, &self.present());
    }

    /// `eras` are those of its backlog.
    fn wake_as(&self, id: &str, eras: &Eras) {
        let asleep = self.slots.get(id).filter(|slot| slot.live.is_none());
        let Some((saved, backlog)) = asleep.map(|slot| (slot.saved, slot.backlog.clone())) else { return };
        let engine = eras.at_start_of(&backlog).clone();
        let loaded = self.load(id, &engine, eras.format == 1);
        let unreadable = loaded.is_err();
        let session = loaded.ok().flatten().unwrap_or_else(|| Session::new(id.into()));
        let mut live = Box::new(Live { session, engine });
        let (last, unread) = eras.replay(&backlog, &mut live);
        if let Some(mut slot) = self.slots.get_mut(id).filter(|slot| slot.live.is_none() && slot.saved == saved) {
            if let Some(last) = last {
                live.engine.update_card(&mut slot.card, &live.session);
                slot.entry = last;
            }
            (slot.unreadable, slot.live, slot.backlog) = (unreadable, Some(live), Vec::new());
            unread.into_iter().for_each(|entry| self.set_aside(entry));
        }
    }

    fn load(&self, id: &str, engine: &Engine, scored_as_now: bool) -> Result<Option<Session>, ()> {
        let Some(disk) = &self.disk else { return Ok(None) };
        let report =
            |cause: &dyn Display| self.condition.fail(format!("cannot read from the store {}: {cause}", disk.name));
        let Some(state) = disk.reader.lock().state(id).map_err(|error| report(&error))? else { return Ok(None) };
        codec::decode_as(id, &state, engine, scored_as_now).map(Some).map_err(|cause| {
            report(&cause);
            if self.slots.get_mut(id).is_some_and(|mut slot| !std::mem::replace(&mut slot.unreadable, true)) {
                self.condition.count_unreadable();
            }
        })
    }

    async fn off_thread<T: Default + Send + 'static>(self: &Arc<Self>, id: &str, work: fn(&Self, &str) -> T) -> T {
        let (local, id) = (self.clone(), id.to_string());
        tokio::task::spawn_blocking(move || work(&local, &id)).await.unwrap_or_default()
    }

    /// Looking at a session does not bring it back into memory.
    pub async fn read<T>(self: &Arc<Self>, id: &str, look: impl FnOnce(&Session, &Engine) -> T) -> Option<T> {
        if !self.slots.get(id)?.backlog.is_empty() {
            self.off_thread(id, Self::wake).await;
        }
        if let Some(live) = &self.slots.get(id)?.live {
            return Some(look(&live.session, &live.engine));
        }
        self.off_thread(id, Self::peek).await.map(|saved| look(&saved.session, &saved.engine))
    }

    /// The saved copy, under the present terms.
    fn peek(&self, id: &str) -> Option<Box<Live>> {
        let engine = self.engine.load_full();
        Some(Box::new(Live { session: self.load(id, &engine, false).ok()??, engine }))
    }

    pub fn delete(&self, id: &str) -> bool {
        let journal_it = |_: &String, _: &Slot| {
            if let Some(disk) = &self.disk {
                let mut journal = disk.journal.lock();
                let number = journal::encode(id, 0, None, |entry| journal.append(entry));
                journal.deleted.push((id.into(), number));
            }
            true
        };
        self.slots.remove_if(id, journal_it).is_some()
    }

    pub fn sessions_in_memory(&self) -> usize {
        self.slots.iter().filter(|slot| slot.live.is_some()).count()
    }

    pub fn unwritten_changes(&self) -> u64 {
        self.disk.as_ref().map_or(0, |disk| disk.journal.lock().last.saturating_sub(disk.written.load(Relaxed)))
    }

    /// Until then, some cards are out of date.
    pub async fn wait_for_recovery(&self) {
        let _ = self.recovered.subscribe().wait_for(|recovered| *recovered).await;
    }

    pub fn each_card(&self, mut each: impl FnMut(&str, &SessionIndexEntry)) {
        self.slots
            .iter()
            .filter(|slot| slot.live.is_some() || !slot.unreadable)
            .for_each(|slot| each(slot.key(), &slot.card));
    }

    pub async fn views(self: &Arc<Self>, ids: Vec<String>) -> Vec<SessionView> {
        let local = self.clone();
        let view = move |id: String| {
            if let Some(live) = &local.slots.get(&id)?.live {
                return Some(live.engine.view(&live.session));
            }
            local.peek(&id).map(|saved| saved.engine.view(&saved.session))
        };
        tokio::task::spawn_blocking(|| ids.into_iter().filter_map(view).collect()).await.unwrap_or_default()
    }

    pub fn announce_close(&self) {
        self.disk.iter().for_each(|disk| sqlite::announce_close(&disk.path));
    }

    pub fn close(&self) -> Result<()> {
        let Some((stop, thread)) = self.writer.lock().take() else { return Ok(()) };
        drop(stop);
        thread.join().unwrap_or_else(|_| bail!("the store's writer has crashed"))
    }
}

/// The session is only on disk.
struct Asleep;
