//! Every session's card, to be gone through on any thread.

use std::sync::Arc;

use super::local::Local;
use super::maps::UnsharedCards;
use super::shared::Shared;
use crate::engine::view::SessionIndexEntry;

pub struct SessionIndex {
    pub(super) source: IndexSource,
    /// False if other replicas cannot be heard, so that their sessions are as they were last read.
    pub is_current: bool,
}

pub(super) enum IndexSource {
    Local(Arc<Local>),
    Shared(Arc<Shared>, UnsharedCards),
}

impl SessionIndex {
    pub fn for_each(&self, mut each: impl FnMut(&str, &SessionIndexEntry)) {
        match &self.source {
            IndexSource::Local(local) => local.each_card(each),
            IndexSource::Shared(shared, own) => {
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
    pub(super) fn for_each_in_reach(&self, each: impl FnMut(&str, &SessionIndexEntry)) {
        match &self.source {
            IndexSource::Shared(_, own) if !self.is_current => each_own(own, each),
            _ => self.for_each(each),
        }
    }
}

fn each_own(own: &UnsharedCards, mut each: impl FnMut(&str, &SessionIndexEntry)) {
    own.iter().for_each(|(id, card)| card.iter().for_each(|card| each(id, card)));
}
