//! Which step a call joins, and which call a result or an approval answers.

use super::agent::{Agent, Details};
use super::call::Call;
use super::outcome::CallOutcome;
use super::update::{Denial, Intake};
use crate::engine::config::Kind;
use crate::engine::event::Decision;
use crate::engine::limits::{self, make_room, push_capped};
use crate::engine::read::call::{CallFacts, Invocation};
use crate::engine::read::fact::Occurrence;
use crate::engine::read::fingerprint::Fingerprint;
use crate::engine::read::output::OutputFacts;

type Id = Option<Fingerprint>;

/// Whether an id that comes again is sure to mean the same call. Some clients give every call the same one.
fn ids_are_firm(event: Occurrence) -> bool {
    event.hints.hosted || event.step.is_some()
}

impl Agent {
    pub(super) fn add_call(&mut self, intake: &mut Intake, id: Id, call: &Invocation) {
        let index = match self.find_announced(intake.event, id, &call.facts) {
            Some(index) => self.complete(intake, index, call),
            None if ids_are_firm(intake.event) && self.forgotten.knows(id) => return,
            None => self.insert(intake, id, call),
        };
        self.calls[index].announce(id);
    }

    pub(super) fn add_result(&mut self, intake: &mut Intake, id: Id, call: Option<&Invocation>, output: &OutputFacts) {
        let is_kept = || id.is_some() && self.calls.iter().any(|call| call.id() == id);
        if (self.forgotten.knows(id) && !is_kept()) || id.is_none() {
            if self.forgotten.take_result(id) {
                intake.update.new_error = output.error == Some(true);
                return;
            } else if id.is_some() && ids_are_firm(intake.event) {
                return;
            }
        }
        let index = match (self.find_answered(intake.event, id, call.map(|call| &call.facts)), call) {
            (Some(index), Some(call)) => self.complete(intake, index, call),
            (Some(index), None) => index,
            (None, _) if intake.event.hints.supplement => return,
            (None, Some(call)) => self.insert(intake, id, call),
            (None, None) => {
                let facts = CallFacts { label: "a tool".into(), ..CallFacts::default() };
                self.insert(intake, id, &Invocation { facts, ..Invocation::default() })
            }
        };
        let Some(outcome) = self.answer_for(intake, index, output) else { return };
        self.sends_results = true;
        self.calls[index].settle(outcome);
        (intake.update.answered, intake.update.new_error) = (Some(self.calls[index].number()), outcome.error);
        intake.turn.note_outcome(&self.calls[index]);
        self.count_files(intake, index);
        self.change_step(self.calls[index].step(), intake.update).close_to_calls();
    }

    /// `None` if the result tells nothing new.
    fn answer_for(&mut self, intake: &mut Intake, index: usize, output: &OutputFacts) -> Option<CallOutcome> {
        let call = &self.calls[index];
        if let Some(known) = call.outcome() {
            return known.with_late_flag(output, call.facts());
        }
        if intake.event.hints.supplement && output.fingerprint.is_none() {
            return None;
        }
        let started = self.details_of(call).and_then(|details| details.started);
        intake.update.call_seconds = intake.event.ts.zip(started).map(|(end, start)| end - start);
        let lines = self.known_lines.learn(&output.lines);
        let earlier = self.calls_before(call.step()).iter().filter_map(|call| Some((call.facts(), call.outcome()?)));
        Some(CallOutcome::new(output, call.facts(), call.is_novel(), earlier, lines, intake.update.call_seconds))
    }

    pub(super) fn add_approval(&mut self, intake: &mut Intake, id: Id, decision: Decision, directs: bool) {
        let Some(index) = self.find_decided(intake.event, id) else { return };
        match decision {
            Decision::Denied => self.deny(intake, index, directs),
            Decision::Granted => {
                let call = &self.calls[index];
                intake.update.granted = Some(call.number());
                intake.update.mark_changed(call.step());
            }
            Decision::Requested => {}
        }
    }

    fn find_decided(&self, event: Occurrence, id: Id) -> Option<usize> {
        let by_id = self.calls.iter().rposition(|call| id.is_some() && call.id() == id);
        if by_id.is_some() || (id.is_some() && event.hints.supplement) {
            return by_id;
        }
        let named = self.named_step(event.step);
        let step = self.span_of(if event.hints.supplement { named? } else { named.unwrap_or(self.current().number()) });
        step.clone().find(|index| self.calls[*index].is_open()).or(step.last())
    }

    fn deny(&mut self, intake: &mut Intake, index: usize, directs: bool) {
        let (is_news, call) = (self.calls[index].deny(), &self.calls[index]);
        intake.update.denied = Some(Denial {
            call: call.number(),
            is_news: is_news && self.is_in_this_turn(call.step()) && self.details_of(call).is_some(),
            directs: directs || call.outcome().is_some_and(|outcome| outcome.directs),
        });
        intake.update.mark_changed(call.step());
    }

    /// The call with this id in the event's step; for a host, in any step.
    fn find_by_id(&self, event: Occurrence, id: Id) -> Option<usize> {
        let span = match self.named_step(event.step) {
            _ if event.hints.hosted => 0..self.calls.len(),
            Some(step) => self.span_of(step),
            None if event.step.is_some() && self.current().name().is_some() => return None,
            None => self.span_of(self.current().number()),
        };
        span.rev().find(|index| id.is_some() && self.calls[*index].id() == id)
    }

    /// The known call that a `tool_call` tells of again.
    fn find_announced(&self, event: Occurrence, id: Id, told: &CallFacts) -> Option<usize> {
        if let Some(index) = self.find_by_id(event, id)
            && (self.calls[index].is_open() || !self.calls[index].was_announced() || ids_are_firm(event))
        {
            return Some(index);
        }
        // A host whose hooks carry no ids has them in its transcript.
        id.filter(|_| event.hints.hosted)?;
        self.calls.iter().rposition(|known| known.id().is_none() && known.facts().fingerprint == told.fingerprint)
    }

    /// A result finds its call by id, else by input, else it answers the step's oldest open call.
    fn find_answered(&self, event: Occurrence, id: Id, told: Option<&CallFacts>) -> Option<usize> {
        let found = id.and_then(|_| self.find_answered_by_id(event, id, told));
        // Two calls with different ids are different calls, if the result says enough to make one.
        let may_be = |call: &Call| call.outcome().is_none() && (id.is_none() || call.id().is_none() || told.is_none());
        let same_input = |call: &Call| told.is_some_and(|told| told.fingerprint == call.facts().fingerprint);
        if let Some(index) = found.or_else(|| self.calls.iter().rposition(|call| same_input(call) && may_be(call))) {
            return Some(index);
        }
        let step = match event.step {
            Some(_) if event.hints.supplement => self.named_step(event.step).filter(|_| id.is_none())?,
            name => self.named_step(name).unwrap_or(self.current().number()),
        };
        let same_tool = |call: &Call| told.is_none_or(|told| told.tool == call.facts().tool);
        self.span_of(step).find(|index| may_be(&self.calls[*index]) && same_tool(&self.calls[*index]))
    }

    fn find_answered_by_id(&self, event: Occurrence, id: Id, told: Option<&CallFacts>) -> Option<usize> {
        if let Some(open) = self.calls.iter().rposition(|call| call.id() == id && call.outcome().is_none()) {
            return Some(open);
        }
        let Some(told) = told else { return self.calls.iter().rposition(|call| call.id() == id) };
        let again = self.find_by_id(event, id)?;
        (ids_are_firm(event) || self.calls[again].facts().fingerprint == told.fingerprint).then_some(again)
    }

    /// Gives a known call what it lacked: its input, or its step's name.
    fn complete(&mut self, intake: &mut Intake, index: usize, told: &Invocation) -> usize {
        if self.named_step(intake.event.step).is_none() {
            self.step_mut(self.calls[index].step()).name_if_nameless(intake.event.step);
        }
        let known = &self.calls[index];
        let lacks_input = known.facts().size == 0 && known.facts().fingerprint != told.facts.fingerprint;
        if lacks_input && (told.facts.size > 0 || !known.was_announced()) {
            self.describe(intake, index, told);
        }
        index
    }

    fn insert(&mut self, intake: &mut Intake, id: Id, call: &Invocation) -> usize {
        let step = self.named_step(intake.event.step).unwrap_or_else(|| self.step_for_call(intake, &call.facts));
        if self.calls.len() >= limits::CALLS {
            let oldest = self.calls.remove(0);
            intake.update.dropped += u64::from(oldest.is_open());
            self.forgotten.add(&oldest);
        }
        self.calls_made = self.calls_made.wrapping_add(1);
        self.nudges.note_work();
        self.sends_messages |= self.step(step).has_message();
        let siblings = self.span_of(step);
        make_room(&mut self.calls);
        self.calls.insert(siblings.end, Call::new(step, self.calls_made, id));
        intake.update.calls_in_step = Some(siblings.len() + 1);
        self.describe(intake, siblings.end, call);
        siblings.end
    }

    fn step_for_call(&mut self, intake: &mut Intake, call: &CallFacts) -> u32 {
        let (step, Occurrence { step: name, hints, .. }) = (self.current(), intake.event);
        let siblings = self.calls_in(step.number());
        let runs_alone = |call: &CallFacts| hints.edits_alone && call.kind == Kind::Edit;
        let all_running =
            !siblings.is_empty() && siblings.iter().all(|call| call.is_open() && !runs_alone(call.facts()));
        let parallel = step.takes_calls() || hints.hosted && all_running && !runs_alone(call);
        let repeat = siblings.iter().any(|sibling| sibling.facts().is_same_call(call));
        let same_response = !self.is_turn_over() && (name.is_none() || (step.name().is_none() && hints.hosted));
        let (number, takes_calls) = (step.number(), step.takes_calls());
        if parallel && same_response && !repeat {
            self.change_step(number, intake.update).name_if_nameless(name);
            return number;
        }
        let number = self.open_step(intake);
        if takes_calls && same_response {
            self.step_mut(number).open_to_calls();
        }
        number
    }

    /// Sets what a call is, and lets the turn see it.
    fn describe(&mut self, intake: &mut Intake, index: usize, Invocation { facts, targets }: &Invocation) {
        let mut targets = targets.clone();
        for path in targets.written.iter_mut().chain(&mut targets.touched).chain(&mut targets.read) {
            path.make_relative_to(intake.folder);
        }
        targets.workdir.take_if(|folder| Some(&*folder) == intake.folder);
        for folder in targets.workdir.iter_mut().chain(&mut targets.new_trees) {
            folder.make_relative_to(intake.folder);
        }
        let (number, step) = (self.calls[index].number(), self.calls[index].step());
        let earlier = self.span_before(step);
        let (before, rest) = self.calls.split_at_mut(index);
        rest[0].describe(facts, &targets, &before[earlier]);
        intake.turn.note_call(&self.calls[index], &targets);
        self.details.retain(|details| details.call != number);
        push_capped(&mut self.details, Details { call: number, started: intake.event.ts, targets }, limits::TURN_ITEMS);
        intake.update.described = Some(number);
        intake.update.mark_changed(step);
        if !self.sends_results {
            self.count_files(intake, index);
        }
    }

    fn count_files(&self, intake: &mut Intake, index: usize) {
        let call = &self.calls[index];
        if call.edited() {
            let files = self.targets_of(call).written.iter().filter(|file| !file.scratch);
            intake.update.edited_files.extend(files.map(|file| file.file()));
        }
    }
}
