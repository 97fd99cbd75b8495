//! What the session has seen of the working tree and its tests.

use super::call::Call;
use crate::engine::config::Kind;
use crate::engine::facts::call::Targets;
use crate::engine::facts::deeds::Deed;
use crate::engine::facts::fingerprint::Tag;
use crate::engine::facts::output::OutputFacts;
use crate::engine::facts::paths::Path;
use crate::engine::facts::script::RewriteScope;
use crate::engine::facts::summary::Summary;
use crate::engine::limits::{TURN_ITEMS, push_capped};

#[apply(stored)]
pub struct Workspace {
    /// Files that agents have changed, in any turn.
    own: Vec<Path>,
    /// They may have changed files that no call named; or made new ones.
    changed_unnamed: bool,
    made_unnamed: bool,
    /// Clones and worktrees that agents have made. Whatever changes there is their own.
    own_trees: Vec<Path>,
    /// The latest call ran in one of those. Some shells keep their folder, so the next may do so without a word.
    stands_in_own_tree: bool,
    rewrote_history: bool,
    /// How many files the turn's latest status showed with work that is certainly not an agent's.
    foreign_changed: u32,
    foreign_untracked: u32,
    /// Where that status was taken. Another folder may be another working tree.
    status_folder: Option<Path>,
    /// What the turn's latest test run named as failed.
    failing_tests: Vec<Tag>,
}

impl Workspace {
    /// After that, a forced push is the ordinary way to publish a branch.
    pub fn rewrote_history(&self) -> bool {
        self.rewrote_history
    }

    /// How many files with someone else's uncommitted work a call throws away.
    pub fn foreign_work_lost_by(&self, call: &Call, targets: &Targets) -> u32 {
        if targets.workdir != self.status_folder || self.stands_in_own_tree {
            return 0;
        }
        let deeds = call.facts().deeds;
        u32::from(deeds.contains(Deed::DiscardsChanges)) * self.foreign_changed
            + u32::from(deeds.contains(Deed::DiscardsUntracked)) * self.foreign_untracked
    }

    /// Whether a file that the latest call names is in a clone or worktree of the session's own.
    pub fn is_in_own_tree(&self, file: &Path) -> bool {
        self.stands_in_own_tree || self.own_trees.iter().any(|tree| tree.covers(file))
    }

    pub fn has_just_failed(&self, tests: &[Tag]) -> bool {
        tests.iter().any(|test| self.failing_tests.contains(test))
    }

    /// The user may have done anything in between.
    pub(super) fn forget_sightings(&mut self) {
        (self.foreign_changed, self.foreign_untracked, self.failing_tests) = Default::default();
    }

    pub(super) fn note_call(&mut self, call: &Call, targets: &Targets) {
        let (facts, deeds) = (call.facts(), call.facts().deeds);
        self.follow_folder(call, targets);
        for file in targets.written.iter().chain(&targets.touched).filter(|file| !file.scratch) {
            if self.own.len() == TURN_ITEMS {
                self.changed_unnamed = true;
            } else if !self.changed_unnamed && !self.own.contains(file) {
                self.own.push(file.clone());
            }
        }
        let by_program = deeds.contains(Deed::RunsProgram) && (facts.acts || facts.edits);
        self.changed_unnamed |= by_program || facts.kind == Kind::Delegate || targets.rewrite != RewriteScope::None;
        if self.changed_unnamed {
            self.own = Vec::new();
        }
        self.made_unnamed |= self.changed_unnamed || deeds.contains(Deed::RunsProgram);
        self.rewrote_history |= deeds.contains(Deed::RewritesHistory);
        if deeds.contains(Deed::ShowsStatus)
            && !deeds.contains(Deed::DiscardsChanges)
            && !deeds.contains(Deed::DiscardsUntracked)
        {
            self.status_folder.clone_from(&targets.workdir);
        }
        // A test that is written anew elsewhere is being moved.
        if targets.edit.adds_tests {
            self.failing_tests.clear();
        }
        if deeds.contains(Deed::SavesWork) {
            (self.foreign_changed, self.foreign_untracked) = (0, 0);
        }
    }

    fn follow_folder(&mut self, call: &Call, targets: &Targets) {
        for tree in &targets.new_trees {
            push_capped(&mut self.own_trees, tree.clone(), TURN_ITEMS);
        }
        self.stands_in_own_tree &= !targets.leaves_folder;
        self.stands_in_own_tree = call.facts().does(Deed::EntersNewTree)
            || targets.workdir.as_ref().map_or(self.stands_in_own_tree, |folder| self.is_in_own_tree(folder));
    }

    pub(super) fn note_answer(&mut self, call: &Call, output: &OutputFacts) {
        let deeds = call.facts().deeds;
        if deeds.contains(Deed::ShowsStatus) && !deeds.contains(Deed::SavesWork) {
            let is_foreign = |file: &&Path| {
                !self.is_in_own_tree(file) && !self.own.iter().any(|own| file.covers(own) || own.covers(file))
            };
            let count =
                |files: &[Path], is_unsure| if is_unsure { 0 } else { files.iter().filter(is_foreign).count() as u32 };
            let listed = &output.uncommitted;
            (self.foreign_changed, self.foreign_untracked) =
                (count(&listed.changed, self.changed_unnamed), count(&listed.untracked, self.made_unnamed));
        }
        if deeds.contains(Deed::DiscardsChanges) {
            self.foreign_changed = 0;
            self.rewrote_history = true;
        }
        if call.answer().is_some_and(|answer| answer.summary != Summary::None) {
            self.failing_tests.clone_from(&output.failing_tests);
        }
    }
}
