//! The changes made since sessions were last saved whole.
//!
//! A session is some 20 KB and a change some 300 bytes. Saving every busy session within the 200 ms that a kill may
//! lose would cost more than all the scoring; appending the changes costs next to nothing.

use serde::{Deserialize, Serialize};

use super::change::Change;

/// While the disk takes nothing, this much is held for it.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Journal {
    /// Each entry is its number and length, little-endian, and then its MessagePack.
    pub entries: Vec<u8>,
    /// Deleted sessions, each with the number of its entry.
    pub deleted: Vec<(String, u64)>,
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

/// Done before any lock is taken.
pub fn encode(id: &str, now: u64, change: Option<&Change>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    rmp_serde::encode::write_named(&mut bytes, &Entry { id, now, change })
        .expect("plain data always serialises to memory");
    bytes
}

impl Journal {
    /// Returns the entry's number.
    pub fn append(&mut self, encoded: &[u8]) -> u64 {
        self.last += 1;
        self.entries.extend(self.last.to_le_bytes());
        self.entries.extend((encoded.len() as u32).to_le_bytes());
        self.entries.extend_from_slice(encoded);
        self.last
    }

    /// Moves everything to the end of `batch`.
    pub fn drain_into(&mut self, batch: &mut Self) {
        if batch.entries.is_empty() {
            std::mem::swap(&mut batch.entries, &mut self.entries);
        }
        batch.entries.append(&mut self.entries);
        batch.deleted.append(&mut self.deleted);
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

pub fn decode(bytes: &[u8]) -> Option<Entry> {
    rmp_serde::from_slice(bytes).ok()
}
