//! A call, and what came of it.

use std::num::NonZero;

use super::outcome::CallOutcome;
use crate::engine::config::Kind;
use crate::engine::read::call::{CallFacts, Targets};
use crate::engine::read::effects::Effect;
use crate::engine::read::fingerprint::{Fingerprint, Tag};
use crate::engine::read::paths::Path;

/// How often an edit that was taken back may be made again as new work. Beyond that, the agent is going in circles.
const REDOS: usize = 2;

#[apply(stored)]
pub struct Call {
    step: u32,
    /// Counts this agent's calls.
    number: u32,
    id: Option<NonZero<Fingerprint>>,
    facts: CallFacts,
    /// The file that it edits, else the one that it reads.
    file: Option<NonZero<Tag>>,
    folder: Option<NonZero<Tag>>,
    /// A `tool_call` event told of it, not only a result.
    announced: bool,
    /// No call in the turn had the same input, or it is an edit that has been taken back since.
    novel: bool,
    denied: bool,
    #[serde(rename = "answer")]
    outcome: Option<CallOutcome>,
}

impl Call {
    pub(super) fn new(step: u32, number: u32, id: Option<Fingerprint>) -> Self {
        Self { step, number, id: id.and_then(NonZero::new), ..Self::default() }
    }

    pub fn step(&self) -> u32 {
        self.step
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn id(&self) -> Option<Fingerprint> {
        self.id.map(NonZero::get)
    }

    pub fn facts(&self) -> &CallFacts {
        &self.facts
    }

    pub fn file(&self) -> Option<Tag> {
        self.file.map(NonZero::get)
    }

    pub fn folder(&self) -> Option<Tag> {
        self.folder.map(NonZero::get)
    }

    pub fn outcome(&self) -> Option<CallOutcome> {
        self.outcome
    }

    pub fn is_novel(&self) -> bool {
        self.novel
    }

    pub fn is_open(&self) -> bool {
        self.outcome.is_none() && !self.denied
    }

    pub fn failed(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome.failed)
    }

    /// An edit that went through, as far as is known.
    pub fn edited(&self) -> bool {
        // A script that edits and then runs the tests may fail, and has edited all the same.
        self.facts.edits && !self.denied && !(self.facts.kind == Kind::Edit && self.failed())
    }

    /// An edit that went through and was not made before.
    pub fn changed_something(&self) -> bool {
        self.novel && self.edited()
    }

    /// It changed something, or brought something that the turn had not seen. Nothing after it repeats what was before.
    pub fn is_new_work(&self) -> bool {
        let moved_on = match self.outcome {
            // What a client never answers is known only by its input.
            None => self.novel && self.facts.size > 0,
            Some(outcome) if outcome.failed || self.facts.idle || self.facts.kind == Kind::Plan => false,
            Some(outcome) => {
                outcome.is_new || (self.novel && (self.facts.has_side_effects || self.facts.kind == Kind::Input))
            }
        };
        self.changed_something() || (moved_on && !self.denied)
    }

    /// It waited, by its tool, its command, the time that it took or a result that says "still running".
    pub fn waited(&self) -> bool {
        self.facts.waits || self.outcome.is_some_and(|outcome| outcome.blocked || outcome.pending)
    }

    /// It asked the user something, and they have answered.
    pub fn consulted_user(&self) -> bool {
        self.facts.kind == Kind::Ask && self.outcome.is_some_and(|outcome| !outcome.failed)
    }

    pub fn is_denied(&self) -> bool {
        self.denied
    }

    pub(super) fn was_announced(&self) -> bool {
        self.announced
    }

    pub(super) fn announce(&mut self, id: Option<Fingerprint>) {
        (self.id, self.announced) = (id.and_then(NonZero::new), true);
    }

    /// `earlier` are the calls of the turn's steps before this one's.
    pub(super) fn describe(&mut self, facts: &CallFacts, targets: &Targets, earlier: &[Self]) {
        let restored = || targets.touched.first().filter(|_| facts.does(Effect::Restores));
        let target = if facts.edits { targets.written.first().or_else(restored) } else { targets.read.first() };
        // An edit that names no file applies to the one that is open.
        let implied =
            || earlier.iter().rev().find_map(Self::file).filter(|_| facts.edits && targets.touched.is_empty());
        self.file = target.map(Path::tag).or_else(implied).and_then(NonZero::new);
        self.folder = target.filter(|path| !path.scratch).map(Path::folder).and_then(NonZero::new);
        self.facts = facts.clone();
        let is_same = |call: &Self| call.facts.is_same_call(facts);
        self.novel = match earlier.iter().rposition(is_same).filter(|_| facts.size > 0) {
            None => true,
            Some(last) => {
                let times = earlier.iter().filter(|call| is_same(call)).count();
                times <= REDOS && earlier[last + 1..].iter().any(|later| later.may_undo(&earlier[last]))
            }
        };
    }

    /// Whether it went through, and puts an edit's old text back or restores files that may include the edited one.
    fn may_undo(&self, edit: &Self) -> bool {
        edit.edited() && !self.denied && !self.failed() && (self.facts.does(Effect::Restores) || self.reverses(edit))
    }

    /// Whether it is known to have taken an edit back.
    pub fn undid(&self, edit: &Self) -> bool {
        let is_whole_tree = self.facts.does(Effect::DiscardsChanges);
        let is_same_file = self.file.is_some() && self.file == edit.file;
        self.outcome.is_some() && self.may_undo(edit) && (is_whole_tree || is_same_file)
    }

    /// Whether it puts back the very text that an edit replaced.
    pub fn reverses(&self, edit: &Self) -> bool {
        let Some(((old, new), (from, to))) = edit.facts.change.zip(self.facts.change) else { return false };
        self.file == edit.file && from == new.get() && to.get() == old && from != old
    }

    pub(super) fn settle(&mut self, outcome: CallOutcome) {
        self.outcome = Some(outcome);
    }

    /// Returns whether that is news.
    pub(super) fn deny(&mut self) -> bool {
        !std::mem::replace(&mut self.denied, true)
    }

    /// Nothing more will be said of it.
    pub(super) fn drop_label(&mut self) {
        (self.facts.label, self.facts.sketch) = Default::default();
    }
}

/// How many steps these calls belong to. Parallel calls are one act.
pub fn count_steps<'a>(calls: impl Iterator<Item = &'a Call>) -> u32 {
    let mut last = None;
    calls.filter(|call| last.replace(call.step) != Some(call.step)).count() as u32
}
