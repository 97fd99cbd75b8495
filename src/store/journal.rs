//! The changes made since sessions were last saved whole.
//!
//! A session is many times the size of a change. Saving every busy session within the 200 ms that a kill may
//! lose would cost more than all the scoring; appending the changes costs next to nothing.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::change::Change;
use crate::engine::session::record::Ruling;

/// While the disk takes nothing, this much is held for it.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Journal {
    /// Each entry is its number and length, little-endian, and then its MessagePack: the change, and its rulings.
    pub entries: Vec<u8>,
    /// Deleted sessions, each with the number of its entry.
    pub deleted: Vec<(String, u64)>,
    /// What a kill left and this release cannot read, to be set aside.
    pub unread: Vec<Vec<u8>>,
    /// Terms that have come into force, as JSON, each with the number of the last entry before it.
    pub terms: Vec<(u64, String)>,
    /// Cards that have been given a summary, each with the last entry that its saved session includes.
    pub cards: Vec<(String, u64, String)>,
    /// The number of the latest entry.
    pub last: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Entry<Id = String, C = Change> {
    pub id: Id,
    pub now: u64,
    /// `None` deletes the session.
    pub change: Option<C>,
}

/// An entry as it lies in the journal.
pub struct Frame<'a> {
    pub number: u64,
    pub bytes: &'a [u8],
}

/// Lends `then` the entry's bytes, to which it may add the rulings. Done before any lock is taken.
pub fn encode<T>(id: &str, now: u64, change: Option<&Change>, then: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    thread_local!(static SPARE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    let mut bytes = SPARE.take();
    bytes.clear();
    rmp_serde::encode::write_named(&mut bytes, &Entry { id, now, change })
        .expect("plain data always serialises to memory");
    let result = then(&mut bytes);
    SPARE.set(bytes);
    result
}

pub fn add_rulings(entry: &mut Vec<u8>, rulings: &[&Ruling]) {
    rmp_serde::encode::write_named(entry, rulings).expect("plain data always serialises to memory");
}

impl Frame<'_> {
    pub fn write_to(&self, entries: &mut Vec<u8>) {
        entries.extend_from_slice(&self.number.to_le_bytes());
        entries.extend_from_slice(&(self.bytes.len() as u32).to_le_bytes());
        entries.extend_from_slice(self.bytes);
    }
}

impl Journal {
    /// Returns the entry's number.
    pub fn append(&mut self, bytes: &[u8]) -> u64 {
        self.last += 1;
        Frame { number: self.last, bytes }.write_to(&mut self.entries);
        self.last
    }

    pub fn is_empty(&self) -> bool {
        self.entries.len() + self.deleted.len() + self.unread.len() + self.terms.len() + self.cards.len() == 0
    }

    /// Moves everything to the end of `batch`.
    pub fn drain_into(&mut self, batch: &mut Self) {
        if batch.entries.is_empty() {
            std::mem::swap(&mut batch.entries, &mut self.entries);
        }
        batch.entries.append(&mut self.entries);
        batch.deleted.append(&mut self.deleted);
        batch.unread.append(&mut self.unread);
        batch.terms.append(&mut self.terms);
        batch.cards.append(&mut self.cards);
        batch.last = self.last;
    }
}

/// Takes the next entry off the front. What it leaves behind at the end is damaged.
pub fn next_frame<'a>(bytes: &mut &'a [u8]) -> Option<Frame<'a>> {
    let (number, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (encoded, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(Frame { number: u64::from_le_bytes(*number), bytes: encoded })
}

/// An entry, with its rulings if it has any.
pub fn decode(mut bytes: &[u8]) -> Option<(Entry, Option<Vec<Ruling>>)> {
    Some((rmp_serde::from_read(&mut bytes).ok()?, rmp_serde::from_slice(bytes).ok()))
}

/// An entry's session, found without decoding its change. `None` for a deletion, or if it is not laid out as usual.
pub fn session_changed(bytes: &[u8]) -> Option<&str> {
    let (start, deletion) = (b"\x83\xa2id", b"\xa6change\xc0");
    rmp_serde::from_slice(bytes.strip_prefix(start).filter(|rest| !rest.ends_with(deletion))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_placed_without_being_decoded() {
        let placed = |change| encode("s", 7, change, |bytes| session_changed(bytes).map(String::from));
        assert_eq!((placed(Some(&Change::Stall(1))), placed(None)), (Some("s".into()), None));
    }
}
