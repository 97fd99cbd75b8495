//! What a session leaves behind for reports and lessons: when it ran, what its trouble cost, and what failed in it.

use serde::{Deserialize, Serialize};

use crate::engine::config::Kind;
use crate::engine::event::TurnError;
use crate::engine::history::{Agent, Call};
use crate::engine::limits;
use crate::engine::read::failure::{Failure, FailureKind};
use crate::engine::scoring::Spent;

/// Two commands are one with another program in front if they have this share of their words in common.
const ALIKE: f32 = 0.3;

#[apply(stored)]
pub struct Account {
    /// Unix milliseconds, by the events' own times if they have any. 0 if there is no clock.
    pub began: u64,
    pub ended: u64,
    pub trouble: Spent,
    pub first_stop: Option<Box<FirstStop>>,
    /// The ledger knows these two by their places, so they are only ever added to.
    pub failures: Vec<Failed>,
    pub incidents: Vec<(Incident, u32)>,
    /// The number of the latest turn that an error ended, and that error.
    failed_turn: Option<(u32, TurnError)>,
    /// Programs and calls that have worked here, since they failed in this session or in a lesson that it was given.
    pub worked: Vec<String>,
    /// Those that are still waited for.
    watched: Vec<String>,
    /// Nothing is to be learnt from it.
    pub forgotten: bool,
}

/// The first that was given or withheld.
#[apply(stored)]
pub struct FirstStop {
    pub number: u64,
    pub call: u64,
    pub signal: String,
    pub detail: String,
    /// As it was sent, or would have been.
    pub text: String,
    /// The call that it was about, if that was failing.
    pub failing: Option<String>,
    /// Only where chance decided whether the agent would see it.
    pub trial: Option<Trial>,
}

/// What followed a STOP until its turn ended.
#[apply(stored)]
#[derive(Copy)]
pub struct Trial {
    pub delivered: bool,
    pub steps: u32,
    pub dollars: f64,
    pub is_over: bool,
}

#[apply(stored)]
pub struct Failed {
    pub failure: Failure,
    pub count: u32,
    /// Of the responses whose calls had it.
    pub dollars: f64,
    /// The call that did the job of a missing command.
    pub instead: Option<String>,
}

/// Stored by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Incident {
    TurnFailed(TurnError),
    EndedOwnHost,
    /// By its name.
    RuleBroken(String),
}

impl Incident {
    pub fn is_dead_turn(&self) -> bool {
        !matches!(self, Self::RuleBroken(_))
    }

    /// What ended the turn, or the rule's name.
    pub fn name(&self) -> &str {
        match self {
            Self::TurnFailed(error) => error.describe(),
            Self::EndedOwnHost => "the agent restarting its own gateway",
            Self::RuleBroken(name) => name,
        }
    }
}

impl Account {
    pub fn broken_rules(&self) -> impl Iterator<Item = (String, u64)> {
        self.incidents.iter().filter_map(|(incident, count)| match incident {
            Incident::RuleBroken(name) => Some((name.clone(), u64::from(*count))),
            _ => None,
        })
    }

    pub fn count(&mut self, incident: Incident) {
        match self.incidents.iter().position(|(known, _)| *known == incident) {
            Some(place) => self.incidents[place].1 += 1,
            None if self.incidents.len() < limits::INCIDENTS => self.incidents.push((incident, 1)),
            None => {}
        }
    }

    /// Hosts try again after an error, so a turn may end several times. Only its last ending counts.
    pub fn end_turn(&mut self, turn: u32, error: Option<TurnError>) {
        if let Some((_, earlier)) = self.failed_turn.take().filter(|(failed, _)| *failed == turn)
            && let Some((_, count)) =
                self.incidents.iter_mut().find(|(known, _)| *known == Incident::TurnFailed(earlier))
        {
            *count = count.saturating_sub(1);
        }
        if let Some(error) = error {
            self.failed_turn = Some((turn, error));
            self.count(Incident::TurnFailed(error));
        }
    }

    /// The place of a call's failure, once it has been noted.
    pub(super) fn place_of(&self, call: &Call, failure: Option<&Failure>) -> Option<usize> {
        let failure = failure.filter(|failure| is_real(failure, call))?;
        self.failures.iter().position(|known| known.failure == *failure)
    }

    pub(super) fn charge_failure(&mut self, place: usize, dollars: f64) {
        if let Some(failed) = self.failures.get_mut(place) {
            failed.dollars += dollars;
        }
    }

    pub fn note_time(&mut self, time: u64) {
        if time > 0 {
            self.began = if self.began == 0 { time } else { self.began.min(time) };
            self.ended = self.ended.max(time);
        }
    }

    /// Waits for a program or a call to work.
    pub fn watch(&mut self, subject: &str) {
        self.worked.retain(|known| known != subject);
        if self.watched.len() < limits::FAILURES && !self.watched.iter().any(|known| known == subject) {
            self.watched.push(subject.into());
        }
    }

    pub fn note_answer(&mut self, call: &Call, failure: Option<&Failure>, agent: &Agent) {
        match failure.filter(|failure| is_real(failure, call)) {
            Some(failure) => self.note_failure(failure),
            None if !call.failed() && !self.watched.is_empty() => self.note_success(call, agent),
            None => {}
        }
    }

    fn note_failure(&mut self, failure: &Failure) {
        failure.program.iter().for_each(|program| self.watch(program));
        match self.failures.iter().position(|known| known.failure == *failure) {
            Some(place) => self.failures[place].count += 1,
            None if self.failures.len() < limits::FAILURES => {
                self.failures.reserve_exact(1);
                self.failures.push(Failed { failure: failure.clone(), count: 1, ..Failed::default() });
            }
            None => {}
        }
    }

    fn note_success(&mut self, call: &Call, agent: &Agent) {
        self.worked.extend(self.watched.extract_if(.., |subject| is_about(call, subject)));
        let Some(before) = agent.calls_before(call.step()).last().filter(|before| before.failed()) else { return };
        let sketches = before.facts().sketch.as_deref().zip(call.facts().sketch.as_deref());
        if before.facts().program != call.facts().program && sketches.is_some_and(|(a, b)| a.similarity(b) >= ALIKE) {
            let was_missing =
                |known: &&mut Failed| known.failure.program.as_ref().is_some_and(|name| is_about(before, name));
            self.failures
                .iter_mut()
                .filter(was_missing)
                .for_each(|known| known.instead = program_of(call).map(String::from));
        }
    }

    pub(super) fn keep_first_stop(&mut self, first: Box<FirstStop>) {
        if let Some(label) = &first.failing {
            self.watch(label);
        }
        self.first_stop = Some(first);
    }

    /// Adds an event to what followed the first STOP.
    pub fn follow_trial(&mut self, is_new_step: bool, dollars: f64) {
        if let Some(trial) = self.open_trial() {
            (trial.steps, trial.dollars) = (trial.steps + u32::from(is_new_step), trial.dollars + dollars);
        }
    }

    pub fn end_trial(&mut self) {
        self.open_trial().into_iter().for_each(|trial| trial.is_over = true);
    }

    fn open_trial(&mut self) -> Option<&mut Trial> {
        self.first_stop.as_mut()?.trial.as_mut().filter(|trial| !trial.is_over)
    }
}

/// A pipe hides the shell's own complaint from the exit code.
fn is_real(failure: &Failure, call: &Call) -> bool {
    let is_shell = matches!(call.facts().kind, Kind::Shell | Kind::Search | Kind::Read);
    call.failed() || (is_shell && matches!(failure.kind, FailureKind::GlobRefused | FailureKind::MissingCommand))
}

/// `make` of `Bash (make)`.
fn program_of(call: &Call) -> Option<&str> {
    call.facts().label.split_once(" (")?.1.strip_suffix(')')
}

fn is_about(call: &Call, subject: &str) -> bool {
    *call.facts().label == *subject || program_of(call) == Some(subject)
}
