//! The steps in which one of the operator's own rules or axes was matched.

use crate::engine::facts::fingerprint::{Tag, hash};
use crate::engine::limits::{self, push_capped};

#[apply(stored)]
pub struct Cued {
    /// Each with the tag of the rule's or axis's name.
    steps: Vec<(u32, Tag)>,
}

fn tag(name: &str) -> Tag {
    hash(name.as_bytes()) as Tag
}

impl Cued {
    pub fn has(&self, step: u32, name: &str) -> bool {
        self.steps.contains(&(step, tag(name)))
    }

    /// Returns whether that is news.
    pub(super) fn add(&mut self, step: u32, name: &str) -> bool {
        let is_news = !self.has(step, name);
        if is_news {
            self.steps.retain(|(earlier, _)| earlier + limits::LATE_STEPS >= step);
            push_capped(&mut self.steps, (step, tag(name)), limits::CALLS);
        }
        is_news
    }
}
