//! The passages that queries have brought in this turn.

use crate::engine::read::fingerprint::{Key, Tag};

/// A shorter piece is a title, a score or an address, which may change while the passage stays the same.
const PASSAGE_BYTES: usize = 60;
const PASSAGES_A_RESULT: usize = 24;
const REMEMBERED: usize = 96;

#[apply(stored)]
pub struct Passages {
    agent: Option<Tag>,
    known: Vec<Tag>,
    /// Queries in a row that brought several passages, and no new one.
    pub stale_queries: u32,
}

/// A result may be lines of text, or JSON in one line.
pub fn passages_in(result: &str, key: Key) -> Vec<Tag> {
    let pieces =
        result.split(['\n', '"']).map(|piece| piece.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end());
    let passages = pieces.filter(|piece| piece.len() >= PASSAGE_BYTES && !piece.starts_with("http"));
    passages.take(PASSAGES_A_RESULT).map(|passage| key.tag(passage)).collect()
}

impl Passages {
    pub fn note_result(&mut self, agent: Option<Tag>, passages: &[Tag]) {
        if self.agent != agent {
            *self = Self { agent, ..Self::default() };
        }
        let new = Vec::from_iter(passages.iter().copied().filter(|passage| !self.known.contains(passage)));
        self.stale_queries = if new.is_empty() && passages.len() >= 2 { self.stale_queries + 1 } else { 0 };
        self.known.extend(new);
        self.known.drain(..self.known.len().saturating_sub(REMEMBERED));
    }
}
