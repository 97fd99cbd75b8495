//! How an agent's prompt cache has been doing.
//!
//! Many providers cache only a fixed prefix, or hit and miss by turns. Neither is a loss. A cache is lost only if it
//! followed the conversation dependably, on the same model, and then misses response after response.

use crate::engine::event::Usage;
use crate::engine::facts::fingerprint::{Tag, hash};

/// Hits that show a cache to work, and how many more it takes to outweigh each earlier lapse.
const PROVING_HITS: u32 = 3;
const HITS_FOR_A_LAPSE: u32 = 10;

#[apply(stored)]
pub struct Cache {
    /// The model as the session names it, and as responses do. One may be an alias of the other.
    session_model: Option<Tag>,
    response_model: Option<Tag>,
    record: Record,
}

/// Since the model last changed.
#[apply(stored)]
struct Record {
    previous_input: u64,
    previous_cached: u64,
    hits: u32,
    /// Rows of misses that a hit has ended.
    lapses: u32,
    misses_in_a_row: u32,
}

/// What one response shows of the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CacheUse {
    #[default]
    Unknown,
    Hit,
    /// A cache that worked has missed so many times in a row, and this response paid again for so many tokens.
    Lost {
        misses: u32,
        tokens: u64,
    },
}

impl Cache {
    pub(super) fn note_session_model(&mut self, model: Option<&str>) {
        if has_changed(&mut self.session_model, model) {
            self.record = Record::default();
        }
    }

    pub(super) fn note_response_model(&mut self, model: Option<&str>) {
        if has_changed(&mut self.response_model, model) {
            self.record = Record::default();
        }
    }

    /// A cache that `may_be_cold`, as after a pause, is not blamed for a miss.
    pub(super) fn note_usage(&mut self, usage: Usage, may_be_cold: bool) -> CacheUse {
        let record = &mut self.record;
        let known = std::mem::replace(&mut record.previous_input, usage.input_tokens).min(usage.input_tokens);
        let has_grown = std::mem::replace(&mut record.previous_cached, usage.cached_tokens) < usage.cached_tokens;
        if known > 0 && usage.cached_tokens >= known / 5 * 4 {
            record.hits = record.hits.saturating_add(u32::from(has_grown));
            record.lapses += u32::from(std::mem::take(&mut record.misses_in_a_row) > 0);
            return CacheUse::Hit;
        }
        if may_be_cold || usage.cached_tokens >= known / 2 {
            return CacheUse::Unknown;
        }
        record.misses_in_a_row = record.misses_in_a_row.saturating_add(1);
        if record.hits < PROVING_HITS.max(record.lapses.saturating_mul(HITS_FOR_A_LAPSE)) {
            return CacheUse::Unknown;
        }
        CacheUse::Lost { misses: record.misses_in_a_row, tokens: known - usage.cached_tokens }
    }
}

fn has_changed(known: &mut Option<Tag>, model: Option<&str>) -> bool {
    let Some(model) = model.map(|name| hash(name.as_bytes()) as Tag) else { return false };
    known.replace(model).is_some_and(|earlier| earlier != model)
}
