//! When a lost prompt cache is worth a person's attention.

use crate::engine::history::CacheUse;
use crate::engine::limits::{self, push_capped};

/// Either is a real cost. Tokens count too, as a model may have no price.
const DOLLARS: f64 = 5.0;
const TOKENS: u64 = 2_000_000;

#[apply(stored)]
pub struct LostCache {
    /// The agents whose loss the operator has heard of. Their next hit ends the episode.
    alerted: Vec<Option<String>>,
}

impl LostCache {
    /// Takes in a response, whose uncached tokens cost `dollars_a_token`. Returns the tokens paid for again in this
    /// episode, if the operator is to hear of it now.
    pub(super) fn follow(&mut self, agent: Option<&str>, cache_use: CacheUse, dollars_a_token: f64) -> Option<u64> {
        if cache_use == CacheUse::Hit {
            self.alerted.retain(|known| known.as_deref() != agent);
        }
        let CacheUse::Lost { tokens, .. } = cache_use else { return None };
        let is_costly = tokens as f64 * dollars_a_token > DOLLARS || tokens > TOKENS;
        if !is_costly || self.alerted.iter().any(|known| known.as_deref() == agent) {
            return None;
        }
        push_capped(&mut self.alerted, agent.map(String::from), limits::AGENTS);
        Some(tokens)
    }
}
