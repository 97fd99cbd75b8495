//! What a session's agents share: the user's request, and what has happened under it.

use super::call::Call;
use super::trees::OwnTrees;
use crate::engine::read::call::Targets;
use crate::engine::read::fingerprint::Fingerprint;
use crate::engine::read::prompt::Request;
use crate::engine::read::prose::Prose;

#[apply(stored)]
pub struct Turn {
    request: Request,
    compacted: bool,
    /// The user has answered a question since the request, and may have allowed anything.
    consulted: bool,
    trees: OwnTrees,
}

/// A turn's closing text, with the request it answered.
#[apply(stored)]
pub struct Reply {
    pub text: Prose,
    pub question: Option<Prose>,
    /// The calls made for it, if any.
    pub work: Option<Fingerprint>,
}

impl Turn {
    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn was_consulted(&self) -> bool {
        self.consulted
    }

    /// There is a request, and the user has not been asked since. So what it does not allow has not been allowed.
    pub fn rests_on_request(&self) -> bool {
        self.request.prose.is_some() && !self.consulted
    }

    pub fn was_compacted(&self) -> bool {
        self.compacted
    }

    pub fn trees(&self) -> &OwnTrees {
        &self.trees
    }

    pub(super) fn note_compaction(&mut self) {
        self.compacted = true;
    }

    pub(super) fn begin(&mut self, request: Request) {
        *self = Self { request, trees: std::mem::take(&mut self.trees), ..Self::default() };
    }

    pub(super) fn note_call(&mut self, call: &Call, targets: &Targets) {
        self.trees.follow(call.facts(), targets);
    }

    pub(super) fn note_outcome(&mut self, call: &Call) {
        self.consulted |= call.consulted_user();
    }
}
