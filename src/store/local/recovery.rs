//! Opens a SQLite store: lists its sessions, and applies what a kill left in its journal.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Disk, Local, Slot};
use crate::engine::facts::fingerprint::Key;
use crate::engine::{Engine, Terms};
use crate::store::codec::{self, Snapshot};
use crate::store::journal::{self, Entry};
use crate::store::sqlite::{Database, Error, Saved};
use crate::store::{FORMAT, format_1};

impl Local {
    pub(super) fn recover(&mut self, path: &Path) -> Result<Database, Error> {
        let mut database = Database::own(path, self.key.0)?;
        self.key = Key(database.key()?);
        let reader = Mutex::new(Database::reader(path)?);
        self.disk = Some(Disk { name: path.display().to_string(), journal: Mutex::default(), reader });
        let (format, terms_then) = (database.format()?.unwrap_or(FORMAT), database.terms()?);
        let terms_now = serde_json::to_string(&self.engine.terms()).unwrap_or_default();
        // What the journal holds happened under the terms of that time, and history must stay as it was.
        let then = Arc::new(engine_of(&terms_then, format, &self.engine));
        let now = std::mem::replace(&mut self.engine, then);
        let last_saved = self.list_sessions(&database, &now)?;
        let (last, unread) = self.replay_journal(&database, format)?;
        if format != FORMAT || terms_then != terms_now || !unread.is_empty() {
            database.start_afresh(&self.put_all_to_sleep(&now), &unread, &terms_now)?;
        }
        if !unread.is_empty() {
            tracing::warn!(
                "{} of the store's journal entries cannot be read; its table set_aside keeps them",
                unread.len()
            );
        }
        self.engine = now;
        self.disk.iter().for_each(|disk| disk.journal.lock().last = last.max(last_saved));
        Ok(database)
    }

    /// Returns the last journal entry that any includes.
    fn list_sessions(&self, database: &Database, now: &Engine) -> Result<u64, Error> {
        let mut last = 0;
        database.cards(|id, entry, card| {
            let card = codec::decode_card(card, now).or_else(|| {
                let mut card = self.engine.card(&self.load(&id, false).ok()??);
                now.adopt_card(&mut card);
                Some(card)
            });
            let unreadable = card.is_none();
            if unreadable {
                self.condition.count_unreadable();
            }
            self.slots.insert(id, Slot { card: card.unwrap_or_default(), live: None, entry, saved: entry, unreadable });
            last = last.max(entry);
        })?;
        Ok(last)
    }

    /// Returns the last entry's number, and what could not be read.
    fn replay_journal(&self, database: &Database, format: u32) -> Result<(u64, Vec<Vec<u8>>), Error> {
        let (decode, mut last, mut unread) =
            (if format == 1 { format_1::entry } else { journal::decode }, 0, Vec::new());
        database.journal(|bytes| {
            let mut rest = &bytes[..];
            while let Some(frame) = journal::next_frame(&mut rest) {
                match decode(frame.bytes) {
                    Some(entry) => {
                        last = last.max(frame.number);
                        self.replay(frame.number, entry, format == 1);
                    }
                    None => unread.push(frame.bytes.to_vec()),
                }
            }
            unread.extend((!rest.is_empty()).then(|| rest.to_vec()));
        })?;
        unread.iter().for_each(|_| self.condition.count_unreadable());
        Ok((last, unread))
    }

    fn replay(&self, number: u64, Entry { id, now, change }: Entry, is_format_1: bool) {
        if self.slots.get(&id).is_some_and(|slot| slot.entry >= number) {
            return;
        }
        self.wake_as(&id, is_format_1);
        match change {
            Some(change) => drop(self.apply(&id, &change, now, || number)),
            None => drop(self.slots.remove(&id)),
        }
    }

    /// Takes every session out of memory, so that it is next loaded under the new terms.
    fn put_all_to_sleep(&self, now: &Engine) -> Vec<Saved> {
        let mut sessions = Vec::new();
        for mut slot in self.slots.iter_mut() {
            now.adopt_card(&mut slot.card);
            if let Some(session) = slot.live.take().filter(|_| !slot.unreadable) {
                slot.saved = slot.entry;
                let snapshot = Snapshot::of(&session, &self.engine);
                sessions.push(Saved { id: slot.key().clone(), entry: slot.entry, snapshot });
            }
        }
        sessions
    }
}

fn engine_of(stored: &str, format: u32, now: &Engine) -> Engine {
    let terms = match format {
        1 => Some(Terms { profiles: vec![stored.into()], ..now.terms() }),
        _ => serde_json::from_str(stored).ok(),
    };
    now.under(terms.unwrap_or_else(|| now.terms()))
}
