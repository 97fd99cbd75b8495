//! A step: one model response and its calls.
//!
//! Steps and calls are most of a session's memory, so their fields are as narrow as they can be.

use std::num::NonZero;

use super::call::Call;
use crate::engine::config::Kind;
use crate::engine::event::{Tier, Usage};
use crate::engine::read::fingerprint::Fingerprint;
use crate::engine::read::prose::Prose;

#[apply(stored)]
pub struct Step {
    /// Counts this agent's steps.
    number: u32,
    /// Counts the session's steps. 0 until the step has an event: a turn begins with such a blank one.
    serial: u32,
    name: Option<NonZero<Fingerprint>>,
    opens_turn: bool,
    /// The agent meant to end its turn with it.
    is_last_word: bool,
    follows_compaction: bool,
    has_message: bool,
    /// It began with a message and has no result yet, so further calls join it.
    takes_calls: bool,
    text: Option<Box<Prose>>,
    /// It may have said anything.
    text_unknown: bool,
    spend: Option<StepSpend>,
    silence: Silence,
}

/// A step's usage, and its uncached tokens beside what the agent's steps cost before it.
#[apply(stored)]
#[derive(Copy)]
pub struct StepSpend {
    input: u32,
    output: u32,
    cached: u32,
    cache_write: u32,
    cache_write_1h: u32,
    tier: Tier,
    regional: bool,
    dollars: f32,
    pub tokens: f32,
    pub baseline: Option<f32>,
}

/// How long the agent has been silent, up to and including a step. It can outlast the steps kept.
#[apply(stored)]
#[derive(Copy)]
pub struct Silence {
    /// Steps with no report and nothing to show.
    pub steps: u32,
    /// Those of them that ran a program.
    pub runs: u32,
    /// Calls since the last text.
    pub calls: u32,
}

impl Step {
    pub(super) fn blank(number: u32) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn serial(&self) -> u32 {
        self.serial
    }

    pub fn is_blank(&self) -> bool {
        self.serial == 0
    }

    pub fn opens_turn(&self) -> bool {
        self.opens_turn
    }

    pub fn is_last_word(&self) -> bool {
        self.is_last_word
    }

    pub fn follows_compaction(&self) -> bool {
        self.follows_compaction
    }

    pub fn text(&self) -> Option<&Prose> {
        self.text.as_deref()
    }

    pub fn spend(&self) -> Option<StepSpend> {
        self.spend
    }

    pub fn usage(&self) -> Option<Usage> {
        let spend = self.spend?;
        Some(Usage {
            input_tokens: spend.input.into(),
            output_tokens: spend.output.into(),
            cached_tokens: spend.cached.into(),
            cache_write_tokens: spend.cache_write.into(),
            cache_write_1h_tokens: spend.cache_write_1h.into(),
            tier: spend.tier,
            regional: spend.regional,
            dollars: spend.dollars,
        })
    }

    pub fn silence(&self) -> Silence {
        self.silence
    }

    pub(super) fn name(&self) -> Option<Fingerprint> {
        self.name.map(NonZero::get)
    }

    pub(super) fn has_message(&self) -> bool {
        self.has_message
    }

    pub(super) fn takes_calls(&self) -> bool {
        self.takes_calls
    }

    pub(super) fn open_turn(&mut self) {
        self.opens_turn = true;
    }

    pub(super) fn mark_last_word(&mut self) {
        self.is_last_word = true;
    }

    /// It gets its first event.
    pub(super) fn begin(&mut self, serial: u32, name: Option<Fingerprint>, follows_compaction: bool) {
        (self.serial, self.name, self.follows_compaction) = (serial, name.and_then(NonZero::new), follows_compaction);
    }

    pub(super) fn name_if_nameless(&mut self, name: Option<Fingerprint>) {
        self.name = self.name.or(name.and_then(NonZero::new));
    }

    pub(super) fn open_to_calls(&mut self) {
        self.takes_calls = true;
    }

    pub(super) fn close_to_calls(&mut self) {
        self.takes_calls = false;
    }

    /// Hosts tell of a response again and again, in growing pieces. Returns whether this text is more than was known.
    pub(super) fn hear(&mut self, text: Option<Prose>) -> bool {
        self.has_message = true;
        let is_more = text.is_some_and(|new| self.text().is_none_or(|old| new.words > old.words));
        if is_more {
            self.text = text.map(Box::new);
        }
        is_more
    }

    pub(super) fn mark_text_unknown(&mut self) {
        self.text_unknown = true;
    }

    pub(super) fn drop_text(&mut self) {
        self.text = None;
    }

    pub(super) fn charge(&mut self, usage: Usage, tokens: f32, baseline: Option<f32>) {
        let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        self.spend = Some(StepSpend {
            input: narrow(usage.input_tokens),
            output: narrow(usage.output_tokens),
            cached: narrow(usage.cached_tokens),
            cache_write: narrow(usage.cache_write_tokens),
            cache_write_1h: narrow(usage.cache_write_1h_tokens),
            tier: usage.tier,
            regional: usage.regional,
            dollars: usage.dollars,
            tokens,
            baseline,
        });
    }

    /// `earlier` are the turn's steps before this one.
    pub(super) fn count_silence(&mut self, earlier: &[Self], calls: &[Call]) {
        if self.text_unknown {
            return self.silence = Silence::default();
        }
        let before = earlier.last().map(Self::silence).unwrap_or_default();
        let counted = || calls.iter().map(Call::facts).filter(|facts| !facts.exempt);
        // A repeated sentence is no report, and a word or two is half of one.
        let report = || self.text().filter(|text| !earlier.iter().filter_map(Self::text).any(|said| said.echoes(text)));
        let (steps, runs) = match () {
            () if calls.iter().any(Call::changed_something) => (0, 0),
            () if let Some(text) = report() => {
                if text.words < 5 {
                    (before.steps / 2, before.runs / 2)
                } else {
                    (0, 0)
                }
            }
            () if counted().all(|facts| facts.waits) => (before.steps, before.runs),
            () => (before.steps + 1, before.runs + u32::from(counted().any(|facts| facts.kind == Kind::Shell))),
        };
        let calls = if self.text.is_some() { 0 } else { before.calls } + counted().count() as u32;
        self.silence = Silence { steps, runs, calls };
    }
}
