//! Opens a SQLite store: lists its sessions, and applies what a kill left in its journal.
//!
//! Scoring a long journal again takes seconds. So a start only deals its entries out to their sessions, each of which
//! catches up when it is first needed, or else in the background.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Disk, Live, Local, Slot};
use crate::engine::read::fingerprint::Key;
use crate::engine::session::record::Ruling;
use crate::engine::{Engine, ScoringConfig};
use crate::store::codec::{self, Snapshot};
use crate::store::journal::{self, Entry, Frame};
use crate::store::migrate::{format_1, format_2};
use crate::store::sqlite::{Database, Error, FORMAT, Saved};
use crate::store::{scoring_config_from, terms_of};

/// The terms under which a journal was written.
pub(super) struct Eras {
    pub format: u32,
    first: Arc<Engine>,
    /// Each with the number of the last entry before it.
    later: Vec<(u64, Arc<Engine>)>,
}

impl Eras {
    fn at(&self, entry: u64) -> &Arc<Engine> {
        self.later.iter().rfind(|(after, _)| *after < entry).map_or(&self.first, |(_, engine)| engine)
    }

    pub fn at_start_of(&self, mut backlog: &[u8]) -> &Arc<Engine> {
        self.at(journal::next_frame(&mut backlog).map_or(u64::MAX, |frame| frame.number))
    }

    /// Applies a backlog. Returns its last entry's number, and those that cannot be read.
    pub fn replay<'a>(&self, mut backlog: &'a [u8], live: &mut Live) -> (Option<u64>, Vec<&'a [u8]>) {
        let (mut last, mut unread) = (None, Vec::new());
        while let Some(Frame { number, bytes }) = journal::next_frame(&mut backlog) {
            match decode(bytes, self.format) {
                Some((Entry { now, change: Some(change), .. }, rulings)) => {
                    live.apply(&change, self.at(number), now, rulings.as_deref());
                }
                _ => unread.push(bytes),
            }
            last = Some(number);
        }
        (last, unread)
    }
}

impl Local {
    pub(super) fn present(&self) -> Eras {
        Eras { format: FORMAT, first: self.engine.load_full(), later: Vec::new() }
    }

    pub(super) fn recover(&mut self, path: &Path) -> Result<Database, Error> {
        let mut database = Database::own(path, self.key.0)?;
        self.key = Key(database.key()?);
        let (name, reader) = (path.display().to_string(), Mutex::new(Database::reader(path)?));
        self.disk = Some(Disk {
            name,
            path: database.path().unwrap_or(path).into(),
            journal: Mutex::default(),
            reader,
            written: 0.into(),
        });
        let (format, terms_then) = (database.format()?.unwrap_or(FORMAT), database.terms()?);
        let (now, later) = (self.engine.load_full(), database.later_terms()?);
        let terms_now = terms_of(&now);
        let has_changed = format != FORMAT || terms_then != terms_now || !later.is_empty();
        // What the journal holds happened under the terms of that time, and history must stay as it was.
        let engine = |terms: &str| Arc::new(engine_of(terms, format, &now));
        let first = if has_changed { engine(&terms_then) } else { now.clone() };
        let eras = Eras { format, first, later: later.iter().map(|(after, terms)| (*after, engine(terms))).collect() };
        let last = self.list_sessions(&database, &eras, &now)?.max(self.deal_journal(&database, format)?);
        // A start leaves the journal one set of terms, so the old one must be gone before the first new entry.
        if has_changed {
            self.apply_backlogs(&eras);
            let unread = self.disk.as_ref().map(|disk| std::mem::take(&mut disk.journal.lock().unread));
            database.start_afresh(&self.put_all_to_sleep(&now), &unread.unwrap_or_default(), &terms_now)?;
            self.has_new_terms = format == FORMAT;
        }
        if let Some(disk) = &mut self.disk {
            disk.journal.get_mut().last = last;
            disk.written = last.into();
        }
        Ok(database)
    }

    /// Returns the last journal entry that any includes.
    fn list_sessions(&self, database: &Database, eras: &Eras, now: &Engine) -> Result<u64, Error> {
        let mut last = 0;
        database.cards(|id, entry, stored| {
            let card = codec::decode_card(stored, now);
            if card.is_some() && !codec::has_summary(stored) {
                self.bare.lock().push((id.clone(), entry, stored.into()));
            }
            let card = card.or_else(|| {
                let then = eras.at(entry);
                let mut card = then.card(&self.load(&id, then, false).ok()??);
                now.adopt_card(&mut card);
                Some(card)
            });
            let unreadable = card.is_none();
            if unreadable {
                self.condition.count_unreadable();
            }
            self.slots.insert(
                id,
                Slot { card: card.unwrap_or_default(), entry, saved: entry, unreadable, ..Slot::default() },
            );
            last = last.max(entry);
        })?;
        Ok(last)
    }

    /// Gives each session its backlog. Returns the last entry's number.
    fn deal_journal(&mut self, database: &Database, format: u32) -> Result<u64, Error> {
        let mut last = 0;
        database.journal(|mut rest| {
            self.was_killed = true;
            while let Some(frame) = journal::next_frame(&mut rest) {
                if let Some(id) = journal::session_changed(frame.bytes) {
                    self.deal(id, &frame);
                } else if let Some((Entry { id, change, .. }, _)) = decode(frame.bytes, format) {
                    match change {
                        Some(_) => self.deal(&id, &frame),
                        None => drop(self.slots.remove_if(&id, |_, slot| slot.saved < frame.number)),
                    }
                } else {
                    self.set_aside(frame.bytes);
                    continue;
                }
                last = last.max(frame.number);
            }
            if !rest.is_empty() {
                self.set_aside(rest);
            }
        })?;
        Ok(last)
    }

    fn deal(&self, id: &str, frame: &Frame) {
        let mut slot = self.slots.get_mut(id).unwrap_or_else(|| self.slots.entry(id.into()).or_default());
        if slot.saved < frame.number {
            frame.write_to(&mut slot.backlog);
        }
    }

    pub(super) fn set_aside(&self, entry: &[u8]) {
        tracing::warn!("an entry of the store's journal cannot be read; its table set_aside keeps it");
        self.condition.count_unreadable();
        self.disk.iter().for_each(|disk| disk.journal.lock().unread.push(entry.into()));
    }

    pub(super) fn apply_backlogs(&self, eras: &Eras) {
        let behind = self.slots.iter().filter(|slot| !slot.backlog.is_empty()).map(|slot| slot.key().clone());
        Vec::from_iter(behind).iter().for_each(|id| self.wake_as(id, eras));
        self.recovered.send_replace(true);
    }

    /// Takes every session out of memory, so that it is next loaded under the new terms.
    fn put_all_to_sleep(&self, now: &Engine) -> Vec<Saved> {
        let mut sessions = Vec::new();
        for mut slot in self.slots.iter_mut() {
            now.adopt_card(&mut slot.card);
            if let Some(live) = slot.live.take().filter(|_| !slot.unreadable) {
                slot.saved = slot.entry;
                let snapshot = Snapshot::of(&live.session, &live.engine);
                sessions.push(Saved { id: slot.key().clone(), entry: slot.entry, snapshot });
            }
        }
        sessions
    }
}

/// Formats 1 and 2 kept no rulings, so their events can only be scored again, under the terms of their time.
fn decode(bytes: &[u8], format: u32) -> Option<(Entry, Option<Vec<Ruling>>)> {
    match format {
        1 => Some((format_1::entry(bytes)?, None)),
        2 => Some((format_2::read_changes(bytes)?, None)),
        _ => journal::decode(bytes),
    }
}

fn engine_of(stored: &str, format: u32, now: &Engine) -> Engine {
    let terms = match format {
        1 => Some(ScoringConfig { profiles: vec![stored.into()], ..now.scoring_config() }),
        _ => scoring_config_from(stored.as_bytes()),
    };
    now.under(terms.unwrap_or_else(|| now.scoring_config()))
}
