//! One agent's history: its turns, and which step each of its responses is.

use std::ops::Range;
use std::sync::LazyLock;

use super::call::Call;
use super::forgotten::ForgottenCalls;
use super::known_lines::KnownLines;
use super::nudges::Nudges;
use super::step::Step;
use super::turn::Reply;
use super::update::{Intake, Update};
use crate::engine::event::Usage;
use crate::engine::limits::{self, push_capped};
use crate::engine::read::call::Targets;
use crate::engine::read::fact::{Fact, Occurrence};
use crate::engine::read::fingerprint::{Fingerprint, Tag, chain, hash};
use crate::engine::read::prose::Prose;

#[apply(stored)]
pub struct Agent {
    /// `None` for the main agent.
    id: Option<String>,
    /// Never empty.
    pub(super) steps: Vec<Step>,
    /// In order of step.
    pub(super) calls: Vec<Call>,
    pub(super) details: Vec<Details>,
    pub(super) forgotten: ForgottenCalls,
    pub(super) known_lines: KnownLines,
    replies: Vec<Reply>,
    question: Option<Prose>,
    pub(super) nudges: Nudges,
    /// The number of the turn's first step.
    turn_start: u32,
    /// The latest step can get no more events.
    turn_over: bool,
    /// It has been given one more response in this turn.
    was_sent_back: bool,
    /// The numbers of the steps that came next after the turn's last two compactions.
    last_compaction: Option<u32>,
    earlier_compaction: Option<u32>,
    pub(super) sends_messages: bool,
    pub(super) sends_results: bool,
    narrations: u32,
    spend_baseline: Option<f32>,
    pub(super) calls_made: u32,
    /// The session's step when this agent last began one, or arrived.
    last_serial: u32,
}

/// What is kept of the latest calls only: a refusal or a result may still need it.
#[apply(stored)]
pub struct Details {
    pub call: u32,
    pub started: Option<f64>,
    pub targets: Targets,
}

impl Agent {
    pub(super) fn new(id: Option<String>, last_serial: u32) -> Self {
        let mut agent = Self { id, last_serial, steps: vec![Step::blank(1)], ..Self::default() };
        agent.begin_turn(None, &mut Update::default());
        agent
    }

    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// A short stand-in for its id.
    pub fn tag(&self) -> Option<Tag> {
        self.id().map(|id| hash(id.as_bytes()) as Tag)
    }

    pub fn is_turn_over(&self) -> bool {
        self.turn_over
    }

    pub fn was_sent_back(&self) -> bool {
        self.was_sent_back
    }

    /// The client reports what the agent says along with its calls, not only its last word.
    pub fn sends_messages(&self) -> bool {
        self.sends_messages
    }

    /// How often it has said something on its way, rather than at the end of a turn.
    pub fn narrations(&self) -> u32 {
        self.narrations
    }

    pub fn sends_results(&self) -> bool {
        self.sends_results
    }

    pub fn nudges(&self) -> &Nudges {
        &self.nudges
    }

    pub fn replies(&self) -> &[Reply] {
        &self.replies
    }

    pub fn last_compaction(&self) -> Option<u32> {
        self.last_compaction
    }

    pub fn earlier_compaction(&self) -> Option<u32> {
        self.earlier_compaction
    }

    pub(super) fn last_serial(&self) -> u32 {
        self.last_serial
    }

    pub(super) fn is_in_this_turn(&self, step: u32) -> bool {
        step >= self.turn_start
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn current(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// How many steps have had an event.
    pub fn steps_taken(&self) -> u32 {
        self.current().number() - u32::from(self.current().is_blank())
    }

    /// The step of this number, or the oldest kept.
    pub fn step(&self, number: u32) -> &Step {
        &self.steps[self.index_of(number)]
    }

    /// The steps before one, of any turn.
    pub fn all_steps_before(&self, step: u32) -> &[Step] {
        &self.steps[..self.index_of(step)]
    }

    /// The steps before one, of its own turn.
    pub fn steps_before(&self, step: u32) -> &[Step] {
        &self.steps[self.turn_opening(step)..self.index_of(step)]
    }

    fn turn_opening(&self, step: u32) -> usize {
        if self.is_in_this_turn(step) {
            return self.index_of(self.turn_start);
        }
        // A late event has reached a step of an earlier turn.
        self.steps[..=self.index_of(step)].iter().rposition(Step::opens_turn).unwrap_or(0)
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub fn call(&self, number: u32) -> Option<&Call> {
        self.calls.iter().rfind(|call| call.number() == number)
    }

    pub fn calls_in(&self, step: u32) -> &[Call] {
        &self.calls[self.span_of(step)]
    }

    /// The calls of this turn's steps before one.
    pub fn calls_before(&self, step: u32) -> &[Call] {
        &self.calls[self.span_before(step)]
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        let calls = if self.turn_over { &[] } else { self.calls_in(self.current().number()) };
        calls.iter().filter(|call| call.is_open())
    }

    /// A cache is expected to be cold after a compaction, a pause for the user or a wait.
    pub fn may_find_cache_cold(&self, step: &Step) -> bool {
        step.follows_compaction() || step.opens_turn() || self.calls_in(step.number() - 1).iter().any(Call::waited)
    }

    /// What a call reaches, while it is among the latest. An older one reaches nothing.
    pub fn targets_of(&self, call: &Call) -> &Targets {
        static NONE: LazyLock<Targets> = LazyLock::new(Targets::default);
        self.details_of(call).map_or(&NONE, |details| &details.targets)
    }

    pub(super) fn details_of(&self, call: &Call) -> Option<&Details> {
        self.details.iter().rfind(|details| details.call == call.number())
    }

    pub(super) fn span_of(&self, step: u32) -> Range<usize> {
        self.calls.partition_point(|call| call.step() < step)..self.calls.partition_point(|call| call.step() <= step)
    }

    pub(super) fn span_before(&self, step: u32) -> Range<usize> {
        let first_of = |step| self.calls.partition_point(|call| call.step() < step);
        first_of(self.turn_start.min(step))..first_of(step)
    }

    fn index_of(&self, step: u32) -> usize {
        step.saturating_sub(self.steps[0].number()) as usize
    }

    pub(super) fn begin_turn(&mut self, question: Option<Prose>, update: &mut Update) {
        let number = self.blank_step(update);
        self.change_step(number, update).open_turn();
        (self.turn_start, self.turn_over, self.question) = (number, false, question);
        self.was_sent_back = false;
        self.known_lines = KnownLines::default();
        (self.last_compaction, self.earlier_compaction) = (None, None);
    }

    pub(super) fn mark_last_word(&mut self, update: &mut Update) {
        let number = self.current().number();
        if self.current().text().is_some() && self.calls_in(number).is_empty() {
            self.change_step(number, update).mark_last_word();
        }
    }

    /// Its next response is a step of its own, though no call lies between the two.
    pub(super) fn send_back(&mut self, update: &mut Update) {
        self.was_sent_back = true;
        self.blank_step(update);
    }

    pub(super) fn end_turn(&mut self, update: &mut Update) {
        if std::mem::replace(&mut self.turn_over, true) {
            return;
        }
        let number = self.current().number();
        if let Some(text) = self.current().text().copied().filter(|_| self.calls_in(number).is_empty()) {
            let work = self.calls_before(number).iter().map(|call| call.facts().fingerprint).reduce(chain);
            push_capped(&mut self.replies, Reply { text, question: self.question, work }, limits::REPLIES);
        }
        update.mark_changed(number);
    }

    /// Whether an event is a prompt that begins a turn.
    pub fn is_prompted_by(&self, event: Occurrence) -> bool {
        match *event.fact {
            Fact::Request(_) => true,
            Fact::Nudge { text } => self.nudges.begins_turn(text, event.ts, self.turn_over),
            _ => false,
        }
    }

    pub(super) fn note_compaction(&mut self) {
        let next = Some(self.steps_taken() + 1);
        // Hosts report one compaction in more than one way.
        if self.last_compaction != next {
            self.earlier_compaction = std::mem::replace(&mut self.last_compaction, next);
        }
    }

    pub(super) fn add_message(&mut self, intake: &mut Intake, text: Option<Prose>, usage: Option<Usage>) {
        let Some(number) = self.step_for_message(intake) else { return };
        self.sends_messages |= !self.calls_in(number).is_empty();
        if self.calls_in(number).is_empty() {
            self.nudges.note_reply(intake.event.ts);
        }
        intake.update.message = Some(number);
        if intake.event.hints.text_unknown {
            self.step_mut(number).mark_text_unknown();
        }
        if self.step_mut(number).hear(text) {
            intake.update.new_text = true;
            intake.update.mark_changed(number);
        }
        let known = self.step(number).usage();
        if let Some(usage) = usage.filter(|usage| known != Some(*usage)) {
            (intake.update.usage, intake.update.replaced_usage) = (Some(usage), known);
            self.charge(number, usage);
            intake.update.mark_changed(number);
        }
    }

    fn step_for_message(&mut self, intake: &mut Intake) -> Option<u32> {
        let (Occurrence { step: name, hints, .. }, current) = (intake.event, self.current());
        let calls = self.calls_in(current.number());
        let unnamed = name.is_none() && !current.is_blank();
        if unnamed && hints.supplement {
            return calls.is_empty().then_some(current.number());
        }
        // A host may show a response's text in pieces, and after its calls have begun.
        if unnamed && hints.hosted && !self.turn_over && current.name().is_none() && calls.iter().all(Call::is_open) {
            return Some(current.number());
        }
        self.named_step(name).or_else(|| {
            let number = (!hints.supplement).then(|| self.open_step(intake))?;
            self.step_mut(number).open_to_calls();
            Some(number)
        })
    }

    fn charge(&mut self, number: u32, usage: Usage) {
        let earlier = || self.all_steps_before(number).iter().rev().filter_map(Step::usage);
        let previous = earlier().next();
        // A client that reports no caching pays for the whole context each time; only its growth says anything.
        let uncached_client = usage.cached_tokens == 0 && earlier().all(|usage| usage.cached_tokens == 0);
        let carried = if uncached_client { previous.unwrap_or(usage).input_tokens } else { 0 };
        let tokens = Usage { cached_tokens: usage.cached_tokens.max(carried), ..usage }.spend() as f32;
        let known = self.step(number).spend();
        let baseline = known.map_or(self.spend_baseline, |spend| spend.baseline);
        // The first response pays for the whole prompt. Later, a spike may barely move the baseline, or a runaway
        // would become its own normal.
        if known.is_none() && previous.is_some() {
            self.spend_baseline =
                Some(baseline.map_or(tokens, |usual| 0.9 * usual + 0.1 * tokens.min(2.0 * usual + 500.0)));
        }
        self.step_mut(number).charge(usage, tokens, baseline);
    }

    pub(super) fn recount_silence(&mut self, from: u32) {
        let last = self.current().number();
        for number in from.max(last.saturating_sub(limits::LATE_STEPS - 1)).max(self.steps[0].number())..=last {
            let (opening, index, calls) = (self.turn_opening(number), self.index_of(number), self.span_of(number));
            let (earlier, rest) = self.steps.split_at_mut(index);
            rest[0].count_silence(&earlier[opening..], &self.calls[calls]);
        }
    }

    pub(super) fn named_step(&self, name: Option<Fingerprint>) -> Option<u32> {
        name.and_then(|_| self.steps.iter().rfind(|step| step.name() == name)).map(Step::number)
    }

    pub(super) fn open_step(&mut self, intake: &mut Intake) -> u32 {
        let number = self.blank_step(intake.update);
        *intake.session_steps = intake.session_steps.saturating_add(1);
        (self.turn_over, self.last_serial, intake.update.new_step) = (false, *intake.session_steps, true);
        let follows_compaction = self.last_compaction == Some(number);
        self.change_step(number, intake.update).begin(*intake.session_steps, intake.event.step, follows_compaction);
        number
    }

    /// The latest step if it has had no event, else a new one.
    fn blank_step(&mut self, update: &mut Update) -> u32 {
        let last = self.current().number();
        if self.current().is_blank() {
            return last;
        }
        // It is complete now, so an axis that was waiting for its evidence moves on.
        update.mark_changed(last);
        let latest = &self.calls[self.span_of(last)];
        self.narrations += u32::from(self.current().text().is_some() && !latest.is_empty());
        self.details.retain(|details| latest.iter().any(|call| call.number() == details.call));
        self.details.shrink_to(2);
        let old = self.span_of(last.saturating_sub(limits::LATE_STEPS));
        self.calls[old].iter_mut().filter(|call| !call.is_open()).for_each(Call::drop_label);
        if push_capped(&mut self.steps, Step::blank(last + 1), limits::STEPS) {
            self.calls.drain(..self.span_of(self.steps[0].number()).start);
            // A burst of parallel calls would otherwise keep its room for good.
            if self.calls.capacity() > self.calls.len() + self.calls.len() / 6 + 2 {
                self.calls.shrink_to(self.calls.len() + 2);
            }
        }
        self.steps.iter_mut().rev().nth(limits::NARRATED_STEPS).into_iter().for_each(Step::drop_text);
        self.forgotten.begin_step(self.steps[0].number());
        last + 1
    }

    pub(super) fn step_mut(&mut self, number: u32) -> &mut Step {
        let index = self.index_of(number);
        &mut self.steps[index]
    }

    /// A step that is about to change, and so has to be scored again.
    pub(super) fn change_step(&mut self, number: u32, update: &mut Update) -> &mut Step {
        update.mark_changed(number);
        self.step_mut(number)
    }
}
