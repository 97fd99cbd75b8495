//! The clones and worktrees that a session has made. Whatever changes there is its own.

use crate::engine::limits::{TURN_ITEMS, push_capped};
use crate::engine::read::call::{CallFacts, Targets};
use crate::engine::read::effects::Effect;
use crate::engine::read::paths::Path;

#[apply(stored)]
pub struct OwnTrees {
    folders: Vec<Path>,
    /// The latest call ran in one. Some shells keep their folder, so the next may do so without a word.
    stands_in_one: bool,
}

impl OwnTrees {
    pub fn stands_in_one(&self) -> bool {
        self.stands_in_one
    }

    /// Whether a file that the latest call names is in one.
    pub fn hold(&self, file: &Path) -> bool {
        self.stands_in_one || self.folders.iter().any(|tree| tree.covers(file))
    }

    pub(super) fn follow(&mut self, call: &CallFacts, targets: &Targets) {
        for tree in &targets.new_trees {
            push_capped(&mut self.folders, tree.clone(), TURN_ITEMS);
        }
        self.stands_in_one &= !targets.leaves_folder;
        self.stands_in_one = call.does(Effect::EntersNewTree)
            || targets.workdir.as_ref().map_or(self.stands_in_one, |folder| self.hold(folder));
    }
}
