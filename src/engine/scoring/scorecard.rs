//! One agent's scores, step by step.
//!
//! A step is always scored from the previous step's values, so it moves an axis once however many events it has,
//! and text or usage that comes late can be put where it belongs.

use arcstr::ArcStr;
use enum_map::EnumMap;
use serde::{Deserialize, Serialize};

use super::alarm::{Alarm, Delivery};
use super::average::{ALPHA, Evidence, Levels, Reading, alpha_for};
use super::profile::{Profile, Role};
use super::trouble::Trouble;
use crate::engine::history::{Agent, Call, Step, Turn, Update};
use crate::engine::limits::{self, make_room};
use crate::engine::signals::{
    Axis, AxisSource, CallContext, Families, Hit, Signal, SignalId, Stage, StepContext, Taken,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scorecard {
    agent: Option<String>,
    /// In order. Those that can still be rescored, and older ones in which something was read.
    pub(super) steps: Vec<StepScore>,
    pub(super) alarm: Alarm,
    pub(super) own_costs: Vec<OwnCost>,
    pub trouble: Trouble,
    /// A STOP that its own turn could not deliver, and that waits for the next.
    pub carried: Option<Delivery>,
}

/// The agent that is being scored, and what is known of its session.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    pub families: &'a Families,
}

/// What one of the operator's own axes takes from health.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnCost {
    pub signal: SignalId,
    pub level: f32,
    pub cost: f32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StepScore {
    pub number: u32,
    pub of_calls: Vec<CallReading>,
    /// Over the step and all its calls, one for each signal.
    pub readings: Vec<Reading>,
    pub levels: Levels,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CallReading {
    pub call: u32,
    pub label: ArcStr,
    pub reading: Reading,
}

fn reading(id: SignalId, signal: &Signal<Families>, Hit { strength, count, rule }: Hit, profile: &Profile) -> Reading {
    let strength = if profile.role(id) == Role::Note { 0.0 } else { strength };
    Reading { signal: id, axis: signal.axis(), strength, count, rule }
}

impl Scorecard {
    pub(super) fn new(agent: &Agent) -> Self {
        Self { agent: agent.id().map(String::from), ..Self::default() }
    }

    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    pub fn levels(&self) -> Option<&Levels> {
        self.steps.last().map(|step| &step.levels)
    }

    pub fn health(&self, profile: &Profile) -> f64 {
        let own_cost = self.own_costs.iter().map(|own| own.cost).sum();
        self.levels().map_or(1.0, |levels| levels.health_less(own_cost, profile))
    }

    pub fn set_own_costs(&mut self, costs: impl Iterator<Item = OwnCost>) {
        self.own_costs.clear();
        self.own_costs.extend(costs);
    }

    pub fn readings_in(&self, step: u32) -> &[Reading] {
        self.steps.iter().rfind(|score| score.number == step).map_or(&[], |score| &score.readings)
    }

    /// Each signal that was read in a step that is still kept, with that step, and the call if it was read in one.
    pub fn sightings(&self) -> impl Iterator<Item = (SignalId, u32, Option<u32>)> {
        self.steps.iter().flat_map(|step| {
            let in_calls = step.of_calls.iter().map(|known| (known.reading.signal, step.number, Some(known.call)));
            let is_of_step =
                |reading: &&Reading| step.of_calls.iter().all(|known| known.reading.signal != reading.signal);
            in_calls.chain(step.readings.iter().filter(is_of_step).map(|reading| (reading.signal, step.number, None)))
        })
    }

    /// Whether a signal has read a call for which it is now ignored.
    pub(super) fn has_excused_reading(&self, signal: SignalId, profile: &Profile) -> bool {
        let mut readings = self.steps.iter().flat_map(|step| &step.of_calls);
        readings.any(|known| known.reading.signal == signal && profile.excuses(signal, &known.label))
    }

    /// True once in a turn for each signal.
    pub fn take_alert(&mut self, signal: SignalId) -> bool {
        let is_first = !self.alarm.alerted.contains(&signal);
        self.alarm.alerted.extend(is_first.then_some(signal));
        is_first
    }

    pub fn readings_of(&self, call: &Call) -> impl Iterator<Item = &Reading> {
        let of_step = self.steps.iter().filter(|score| score.number == call.step()).flat_map(|score| &score.of_calls);
        of_step.filter(|known| known.call == call.number()).map(|known| &known.reading)
    }

    /// Brings the scores up to date with what an event changed.
    pub fn update(
        &mut self,
        update: &Update,
        Subject { agent, turn, families }: Subject,
        taken: &Taken,
        profile: &Profile,
    ) {
        for (number, stage) in [(update.described, Stage::Call), (update.answered, Stage::Result)] {
            if let Some(call) = number.and_then(|number| agent.call(number)) {
                self.read_call(&CallContext::new(call, agent, turn, families, taken), stage, profile);
            }
        }
        if let Some(call) = update.granted.and_then(|number| agent.call(number)) {
            let is_waived = |known: &CallReading| known.reading.axis.is_waived_by_consent();
            self.score_mut(call.step()).of_calls.retain(|known| known.call != call.number() || !is_waived(known));
        }
        let (Some(changed), current) = (update.changed_from, agent.current().number()) else { return };
        let oldest = current.saturating_sub(limits::LATE_STEPS - 1).max(agent.steps()[0].number());
        for step in changed.max(oldest)..=current {
            self.rescore(&StepContext::new(step, agent, turn, families), profile);
        }
        // A slow axis may owe its level to a step long past, which is then what explains it.
        let kept = agent.steps()[0].number();
        self.steps.retain(|score| score.number + 1 >= oldest || (score.number >= kept && !score.readings.is_empty()));
    }

    fn score_mut(&mut self, number: u32) -> &mut StepScore {
        let place = self.steps.partition_point(|score| score.number < number);
        if self.steps.get(place).is_none_or(|score| score.number != number) {
            make_room(&mut self.steps);
            self.steps.insert(place, StepScore { number, ..StepScore::default() });
        }
        &mut self.steps[place]
    }

    fn read_call(&mut self, context: &CallContext<Families>, stage: Stage, profile: &Profile) {
        let (call, readings) = (context.call, &mut self.score_mut(context.call.step()).of_calls);
        readings
            .retain(|old| old.call != call.number() || profile.catalog().signal(old.reading.signal).stage() != stage);
        // Those of calls that history has let go are no longer part of the step.
        if readings.len() > 4 * limits::CALLS {
            readings.drain(..limits::CALLS);
        }
        for (id, signal) in profile.signals_at(stage) {
            if let Some(hit) = signal.read_call(context).filter(|_| !profile.excuses(id, &call.facts().label)) {
                let label = call.facts().label.clone();
                readings.reserve_exact(1);
                readings.push(CallReading { call: call.number(), label, reading: reading(id, signal, hit, profile) });
            }
        }
    }

    fn rescore(&mut self, context: &StepContext<Families>, profile: &Profile) {
        let number = context.step.number();
        let readings = read_step(&self.score_mut(number).of_calls, context, profile);
        let (evidence, none) = (evidence(readings, context, profile), Levels::default());
        let previous = self.steps.iter().rfind(|score| score.number < number).map_or(&none, |score| &score.levels);
        let mut levels = previous.advanced(&evidence, profile);
        // Bad evidence counts at once, but recovery waits until the step has shown all it has.
        if !is_complete(context.step, context.agent) {
            for axis in Axis::all().filter(|axis| !has_arrived(axis.source(), context)) {
                levels.hold(axis, previous, evidence.opens_turn, profile);
            }
        }
        let score = self.score_mut(number);
        (score.readings, score.levels) = (evidence.readings, levels);
    }

    pub fn evidence(&self, step: u32, Subject { agent, turn, families }: Subject, profile: &Profile) -> Evidence {
        evidence(self.readings_in(step).to_vec(), &StepContext::new(step, agent, turn, families), profile)
    }
}

fn read_step(of_calls: &[CallReading], context: &StepContext<Families>, profile: &Profile) -> Vec<Reading> {
    let mut readings: Vec<Reading> = Vec::new();
    let counted = context.calls.iter().filter(|call| !call.facts().exempt).count().max(1) as f32;
    for CallReading { reading, .. } in of_calls {
        // One stale result among five new ones is a fifth of a stale step. One forbidden call is a whole one.
        let averaged = profile.catalog().signal(reading.signal).stage() == Stage::Result;
        let strength = if averaged { reading.strength / counted } else { reading.strength };
        match readings.iter_mut().find(|known| known.signal == reading.signal) {
            Some(known) => {
                known.strength =
                    if averaged { (known.strength + strength).min(1.0) } else { known.strength.max(strength) };
                known.count = known.count.max(reading.count);
                if known.rule.is_projects || !reading.rule.is_projects {
                    known.rule = reading.rule;
                }
            }
            None => readings.push(Reading { strength, ..*reading }),
        }
    }
    for (id, signal) in profile.signals_at(Stage::Step) {
        let is_excused =
            || !context.calls.is_empty() && context.calls.iter().all(|call| profile.excuses(id, &call.facts().label));
        readings
            .extend(signal.read_step(context).filter(|_| !is_excused()).map(|hit| reading(id, signal, hit, profile)));
    }
    readings
}

fn evidence(readings: Vec<Reading>, context: &StepContext<Families>, profile: &Profile) -> Evidence {
    let alpha = EnumMap::from_fn(|axis: Axis| {
        let mut own = readings.iter().filter(|reading| reading.weighs_on(axis)).peekable();
        let textual = match own.peek() {
            Some(_) => own.all(|reading| profile.catalog().signal(reading.signal).is_textual()),
            None if is_reported(axis.source(), context) => axis.source() == AxisSource::Text,
            None => return None,
        };
        Some(context.step.text().filter(|_| textual).map_or(ALPHA, |text| alpha_for(text.words)))
    });
    Evidence { alpha, opens_turn: context.step.opens_turn(), readings }
}

/// Whether the client tells of this at all. What it never sends is no evidence.
fn is_reported(source: AxisSource, StepContext { step, calls, agent, .. }: &StepContext<Families>) -> bool {
    match source {
        AxisSource::Text => agent.sends_messages() || step.text().is_some(),
        AxisSource::Usage => step.usage().is_some(),
        AxisSource::Results => calls.is_empty() || !agent.sends_results() || !calls.iter().all(Call::is_open),
        AxisSource::Calls => true,
    }
}

/// Whether this part of a step is all there, though the step is not.
fn has_arrived(source: AxisSource, context: &StepContext<Families>) -> bool {
    match source {
        AxisSource::Text => context.step.text().is_some(),
        AxisSource::Usage => context.step.usage().is_some(),
        AxisSource::Results | AxisSource::Calls => false,
    }
}

/// Whether the step is over, or all its calls have been answered.
pub(super) fn is_complete(step: &Step, agent: &Agent) -> bool {
    let calls = agent.calls_in(step.number());
    let over = !step.is_blank() && (agent.is_turn_over() || step.number() < agent.current().number());
    over || (!calls.is_empty() && (!agent.sends_results() || !calls.iter().any(Call::is_open)))
}
