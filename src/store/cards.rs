//! Every session's card, to be gone through on any thread.

use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::FxHashMap;

use super::local::Local;
use super::shared::Shared;
use crate::engine::view::Card;

/// Going through a map locks one shard at a time. With so many, an event waits for a few hundred cards at most.
const SHARDS: usize = 256;

pub(super) fn by_session<T>() -> DashMap<String, T> {
    DashMap::with_shard_amount(SHARDS)
}

pub struct Cards {
    pub(super) source: Source,
    /// False if other replicas cannot be heard, so that their sessions are as they were last read.
    pub is_current: bool,
}

pub(super) enum Source {
    Local(Arc<Local>),
    Shared(Arc<Shared>, Own),
}

/// What a replica has and Redis may lack. `None` for a session that it has deleted.
pub(super) type Own = FxHashMap<String, Option<Card>>;

impl Cards {
    pub fn for_each(&self, mut each: impl FnMut(&str, &Card)) {
        match &self.source {
            Source::Local(local) => local.each_card(each),
            Source::Shared(shared, own) => {
                shared.mirror.for_each(|id, card| {
                    if !own.contains_key(id) {
                        each(id, card);
                    }
                });
                each_own(own, each);
            }
        }
    }

    /// Only those whose sessions can be opened now.
    pub(super) fn for_each_in_reach(&self, each: impl FnMut(&str, &Card)) {
        match &self.source {
            Source::Shared(_, own) if !self.is_current => each_own(own, each),
            _ => self.for_each(each),
        }
    }
}

fn each_own(own: &Own, mut each: impl FnMut(&str, &Card)) {
    own.iter().for_each(|(id, card)| card.iter().for_each(|card| each(id, card)));
}
