//! What a lost prompt cache has cost, and when that is worth a person's attention.

use crate::engine::history::CacheUse;

/// Either is a real cost. Tokens count too, as a model may have no price.
const DOLLARS: f64 = 5.0;
const TOKENS: u64 = 2_000_000;
/// One or two misses of a huge context can cost as much, and are chance.
const MISSES: u32 = 3;

/// One episode: from the first miss of a cache that worked to its next hit.
#[apply(stored)]
pub struct LostCache {
    /// The agent that missed last. Another's hits are of another cache.
    agent: Option<String>,
    tokens: u64,
    dollars: f64,
    alerted: bool,
}

impl LostCache {
    /// Takes in a response, whose uncached tokens cost `dollars_a_token`. Returns the tokens paid for again in this
    /// episode, if the operator is to hear of it now.
    pub(super) fn follow(&mut self, agent: Option<&str>, cache_use: CacheUse, dollars_a_token: f64) -> Option<u64> {
        if cache_use == CacheUse::Hit && self.agent.as_deref() == agent {
            *self = Self::default();
        }
        let CacheUse::Lost { misses, tokens } = cache_use else { return None };
        self.agent = agent.map(String::from);
        self.tokens = self.tokens.saturating_add(tokens);
        self.dollars += tokens as f64 * dollars_a_token;
        let is_due = !self.alerted && misses >= MISSES && (self.dollars > DOLLARS || self.tokens > TOKENS);
        self.alerted |= is_due;
        is_due.then_some(self.tokens)
    }
}
