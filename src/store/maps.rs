//! Maps by session.

use dashmap::DashMap;
use rustc_hash::FxHashMap;

use crate::engine::view::SessionIndexEntry;

/// Going through a map locks one shard at a time. With so many, an event waits for a few hundred cards at most.
const SHARDS: usize = 256;

pub(super) fn by_session<T>() -> DashMap<String, T> {
    DashMap::with_shard_amount(SHARDS)
}

/// What a replica has and Redis may lack. `None` for a session that it has deleted.
pub(super) type UnsharedCards = FxHashMap<String, Option<SessionIndexEntry>>;
