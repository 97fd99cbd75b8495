//! How an agent's prompt cache has been doing.
//!
//! Many providers cache only a fixed prefix, or hit and miss by turns. Neither is a loss. A cache is lost if it
//! followed the conversation, on the same model, and then misses for far longer than it ever did.

use crate::engine::event::Usage;
use crate::engine::read::fingerprint::{Tag, hash};

/// Hits that show a cache to work, and misses in a row that show a faultless one to be lost. Two are chance.
const PROOF: u32 = 3;

#[apply(stored)]
pub struct Cache {
    pub agent: Option<Tag>,
    /// The operator has heard of its loss. Its next hit ends the episode.
    pub is_reported: bool,
    /// The model as the session names it, and as responses do. One may be an alias of the other.
    session_model: Option<Tag>,
    response_model: Option<Tag>,
    record: CacheRecord,
}

/// Since the model last changed.
#[apply(stored)]
struct CacheRecord {
    previous_input: u64,
    previous_cached: u64,
    hits: u32,
    /// The rows of misses that a hit has ended: how many there were, the longest, and their misses in all.
    lapses: u32,
    longest_lapse: u32,
    misses: u32,
    /// The row of misses that is going on, and the tokens that it has paid for again.
    misses_in_a_row: u32,
    tokens_lost: u64,
}

impl CacheRecord {
    fn note_hit(&mut self, has_grown: bool) {
        let row = std::mem::take(&mut self.misses_in_a_row);
        self.hits = self.hits.saturating_add(has_grown.into());
        self.lapses = self.lapses.saturating_add((row > 0).into());
        self.longest_lapse = self.longest_lapse.max(row);
        self.misses = self.misses.saturating_add(row);
        self.tokens_lost = 0;
    }

    /// The more often and the longer a cache has lapsed and come back, the longer a row it takes to give it up.
    fn is_lost(&self) -> bool {
        let has_worked = self.hits >= PROOF.max(self.misses / 2);
        let patience = self.lapses.saturating_mul(2).max(self.longest_lapse.saturating_mul(3));
        has_worked && self.misses_in_a_row >= PROOF.saturating_add(patience)
    }
}

/// What one response shows of the cache.
pub enum CacheUse {
    Unknown,
    Hit,
    /// A cache that worked has missed so many times in a row, which paid again for so many tokens.
    Lost {
        misses: u32,
        tokens: u64,
    },
}

impl Cache {
    pub fn of(agent: Option<Tag>) -> Self {
        Self { agent, ..Self::default() }
    }

    pub fn note_session_model(&mut self, model: Option<&str>) {
        if has_changed(&mut self.session_model, model) {
            self.record = CacheRecord::default();
        }
    }

    pub fn note_response_model(&mut self, model: Option<&str>) {
        if has_changed(&mut self.response_model, model) {
            self.record = CacheRecord::default();
        }
    }

    /// A cache that `may_be_cold`, as after a pause, is not blamed for a miss.
    pub fn note_usage(&mut self, usage: Usage, may_be_cold: bool) -> CacheUse {
        let record = &mut self.record;
        let known = std::mem::replace(&mut record.previous_input, usage.input_tokens).min(usage.input_tokens);
        let has_grown = std::mem::replace(&mut record.previous_cached, usage.cached_tokens) < usage.cached_tokens;
        if known > 0 && usage.cached_tokens >= known / 5 * 4 {
            record.note_hit(has_grown);
            return CacheUse::Hit;
        }
        if may_be_cold || usage.cached_tokens >= known / 2 {
            return CacheUse::Unknown;
        }
        record.misses_in_a_row = record.misses_in_a_row.saturating_add(1);
        record.tokens_lost = record.tokens_lost.saturating_add(known - usage.cached_tokens);
        if !record.is_lost() {
            return CacheUse::Unknown;
        }
        CacheUse::Lost { misses: record.misses_in_a_row, tokens: record.tokens_lost }
    }
}

fn has_changed(known: &mut Option<Tag>, model: Option<&str>) -> bool {
    let Some(model) = model.map(|name| hash(name.as_bytes()) as Tag) else { return false };
    known.replace(model).is_some_and(|earlier| earlier != model)
}
