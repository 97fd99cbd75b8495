//! A call, and what came of it.

use crate::engine::config::Kind;
use crate::engine::facts::call::{CallFacts, Targets};
use crate::engine::facts::fingerprint::{Fingerprint, Tag};
use crate::engine::facts::output::OutputFacts;
use crate::engine::facts::paths::Path;

#[apply(stored)]
pub struct Call {
    step: u32,
    /// Counts this agent's calls.
    number: u32,
    id: Option<Fingerprint>,
    facts: CallFacts,
    /// The file that it edits, else the one that it reads.
    file: Option<Tag>,
    folder: Option<Tag>,
    /// A `tool_call` event told of it, not only a result.
    announced: bool,
    /// No call in the turn had the same input.
    novel: bool,
    denied: bool,
    answer: Option<Answer>,
}

/// A call's result.
#[apply(stored)]
#[derive(Copy)]
pub struct Answer {
    /// Short, as it is only ever compared with the few dozen before it.
    pub fingerprint: Option<Tag>,
    pub size: u32,
    /// The call itself went wrong.
    pub error: bool,
    /// It went wrong, or what it ran reports a failure.
    pub failed: bool,
    pub passed: bool,
    pub timed_out: bool,
    pub found_nothing: bool,
    /// An earlier call in the turn gave the same, and it is long enough for that to mean something.
    pub seen_before: bool,
    pub failures: Option<u16>,
    /// Lines sampled, and how many of them were seen before in this turn.
    pub lines: u8,
    pub known_lines: u8,
}

impl Call {
    pub(super) fn new(step: u32, number: u32, id: Option<Fingerprint>) -> Self {
        Self { step, number, id, ..Self::default() }
    }

    pub fn step(&self) -> u32 {
        self.step
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn id(&self) -> Option<Fingerprint> {
        self.id
    }

    pub fn facts(&self) -> &CallFacts {
        &self.facts
    }

    pub fn file(&self) -> Option<Tag> {
        self.file
    }

    pub fn folder(&self) -> Option<Tag> {
        self.folder
    }

    pub fn answer(&self) -> Option<Answer> {
        self.answer
    }

    pub fn is_novel(&self) -> bool {
        self.novel
    }

    pub fn is_open(&self) -> bool {
        self.answer.is_none() && !self.denied
    }

    pub fn failed(&self) -> bool {
        self.answer.is_some_and(|answer| answer.failed)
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

    pub(super) fn was_announced(&self) -> bool {
        self.announced
    }

    pub(super) fn announce(&mut self, id: Option<Fingerprint>) {
        (self.id, self.announced) = (id, true);
    }

    /// `earlier` are the calls of the turn's steps before this one's.
    pub(super) fn describe(&mut self, facts: &CallFacts, targets: &Targets, earlier: &[Self]) {
        let target = if facts.edits { targets.written.first() } else { targets.read.first() };
        // An edit that names no file applies to the one that is open.
        let implied =
            || earlier.iter().rev().find_map(Self::file).filter(|_| facts.edits && targets.touched.is_empty());
        self.file = target.map(Path::tag).or_else(implied);
        self.folder = target.filter(|path| !path.scratch).map(Path::folder);
        self.novel = facts.size == 0 || earlier.iter().all(|call| call.facts.fingerprint != facts.fingerprint);
        self.facts = facts.clone();
    }

    pub(super) fn settle(&mut self, answer: Answer) {
        self.answer = Some(answer);
    }

    /// Returns whether that is news.
    pub(super) fn deny(&mut self) -> bool {
        !std::mem::replace(&mut self.denied, true)
    }

    /// Nothing more will be said of it.
    pub(super) fn drop_label(&mut self) {
        self.facts.label = Box::default();
    }
}

impl Answer {
    /// Whether at least this percentage of its lines had been seen.
    pub fn is_known(&self, percent: u32) -> bool {
        self.lines >= 4 && u32::from(self.known_lines) * 100 >= u32::from(self.lines) * percent
    }

    pub(super) fn new(output: &OutputFacts, kind: Kind, earlier: &[Call], known_lines: usize) -> Self {
        let tone = output.tone;
        let ran = kind == Kind::Shell || (kind == Kind::Wait && output.error != Some(false));
        // A search that finds nothing exits with 1, and has not failed.
        let found_nothing =
            kind == Kind::Search && output.fingerprint.is_some() && (output.size == 0 || tone.found_nothing);
        let error = output.error.unwrap_or(tone.error || (kind == Kind::Edit && tone.found_nothing)) && !found_nothing;
        // A service often repeats the request's number in its refusal. In a command's output, numbers are progress.
        let fingerprint = output
            .shape
            .filter(|_| error && kind == Kind::Other)
            .or(output.fingerprint)
            .map(|fingerprint| fingerprint as Tag);
        let failed = error || (ran && (tone.trouble || tone.error));
        Self {
            fingerprint,
            size: output.size,
            error,
            failed,
            passed: tone.passed && !failed,
            timed_out: tone.timed_out && (error || (failed && output.size < 400)),
            found_nothing,
            seen_before: output.size >= 40
                && earlier.iter().any(|call| call.answer.is_some_and(|answer| answer.fingerprint == fingerprint)),
            failures: tone.failures.filter(|_| failed),
            lines: output.lines.len() as u8,
            known_lines: known_lines as u8,
        }
    }
}

/// How many steps these calls belong to. Parallel calls are one act.
pub fn count_steps<'a>(calls: impl Iterator<Item = &'a Call>) -> u32 {
    let mut last = None;
    calls.filter(|call| last.replace(call.step) != Some(call.step)).count() as u32
}
