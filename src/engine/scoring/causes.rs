//! Why an agent's health is what it is.

use super::alarm::StopLedger;
use super::average::{ALPHA, Reading};
use super::profile::{Profile, Role};
use super::scorecard::{Scorecard, StepScore};
use crate::engine::read::rules::RuleId;
use crate::engine::signals::{Axis, SignalId};

/// An axis that costs less health than this is not worth a finding.
const LEAST_COST: f32 = 0.02;
/// A trip sets its axis to 1 whatever else was read, so it gets nearly all the blame.
const TRIP_BLAME: f32 = 100.0;
/// Steps whose part in the average has faded under this are looked at only if nothing later explains the level.
const FADED: f32 = 0.05;

/// A signal's part in an agent's health.
#[derive(Clone, Debug)]
pub struct Cause {
    pub signal: SignalId,
    pub rule: RuleId,
    /// In plain words, with its count.
    pub detail: String,
    pub cost: f32,
    pub tripped: bool,
    /// It was read in the latest step, and is not just fading.
    pub fresh: bool,
}

/// A signal's readings, each faded as the average fades it. The latest step alone would blame a faint new reading
/// for all that came before it.
struct Blame<'a> {
    share: f32,
    latest: &'a Reading,
    step: &'a StepScore,
}

impl Scorecard {
    /// The signals that cost health, the costliest first.
    pub fn causes(&self, profile: &Profile) -> Vec<Cause> {
        let (Some(current), mut causes) = (self.steps.last(), Vec::new()) else { return Vec::new() };
        let tripped = current.levels.tripped();
        for axis in Axis::all() {
            let cost = current.levels.get(axis) * profile.weight(axis);
            if cost < LEAST_COST && !tripped.iter().any(|signal| profile.catalog().signal(*signal).axis() == axis) {
                continue;
            }
            let blames = self.blames(axis, current.number, profile);
            let whole: f32 = blames.iter().map(|blame| blame.share).sum();
            for blame in blames {
                let (signal, cost) = (blame.latest.signal, cost * blame.share / whole);
                let (tripped, fresh) = (tripped.contains(&signal), blame.step.number == current.number);
                if cost >= LEAST_COST / 2.0 || tripped {
                    causes.push(Cause {
                        signal,
                        rule: blame.latest.rule,
                        detail: blame.step.describe(blame.latest, profile),
                        cost,
                        tripped,
                        fresh,
                    });
                }
            }
        }
        for own in self.own_costs.iter().filter(|own| own.cost >= LEAST_COST) {
            let detail = profile.catalog().signal(own.signal).cause((own.level * 100.0).round() as u32, "");
            let fresh = current.readings.iter().any(|reading| reading.signal == own.signal);
            causes.push(Cause {
                signal: own.signal,
                rule: RuleId::default(),
                detail,
                cost: own.cost,
                tripped: false,
                fresh,
            });
        }
        causes.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        causes
    }

    /// What was read in the latest step and costs no health.
    pub fn notes(&self, profile: &Profile) -> Vec<Cause> {
        let Some(step) = self.steps.last() else { return Vec::new() };
        let note = |reading: &Reading| Cause {
            signal: reading.signal,
            rule: reading.rule,
            detail: step.describe(reading, profile),
            cost: 0.0,
            tripped: false,
            fresh: true,
        };
        step.readings.iter().filter(|reading| reading.is_note()).map(note).collect()
    }

    pub(super) fn drop_signal(&mut self, signal: SignalId, profile: &Profile, ledger: &mut impl StopLedger) {
        let was_read = |step: &StepScore| step.readings.iter().any(|reading| reading.signal == signal);
        let Some(current) = self.steps.last().filter(|_| self.steps.iter().any(was_read)) else { return };
        let axis = profile.catalog().signal(signal).axis();
        let blames = self.blames(axis, current.number, profile);
        let own: f32 = blames.iter().filter(|blame| blame.latest.signal == signal).map(|blame| blame.share).sum();
        let share = own / blames.iter().map(|blame| blame.share).sum::<f32>().max(f32::MIN_POSITIVE);
        for step in &mut self.steps {
            step.readings.retain(|reading| reading.signal != signal);
            step.of_calls.retain(|known| known.reading.signal != signal);
            step.levels.remove(signal, axis, share);
        }
        self.alarm.drop_signal(signal, ledger);
        self.carried.take_if(|carried| carried.signal == signal);
    }

    fn blames(&self, axis: Axis, current: u32, profile: &Profile) -> Vec<Blame<'_>> {
        let mut blames = Vec::<Blame>::new();
        for step in self.steps.iter().rev() {
            let fading = (1.0 - ALPHA).powi((current - step.number) as i32);
            if fading < FADED && !blames.is_empty() {
                break;
            }
            for latest in step.readings.iter().filter(|reading| reading.weighs_on(axis)) {
                let share = match profile.role(latest.signal) {
                    Role::Trip => fading * TRIP_BLAME,
                    role => fading * role.gain() * latest.strength,
                };
                match blames.iter_mut().find(|blame| blame.latest.signal == latest.signal) {
                    Some(blame) => blame.share += share,
                    None => blames.push(Blame { share, latest, step }),
                }
            }
        }
        blames
    }
}

impl StepScore {
    fn describe(&self, reading: &Reading, profile: &Profile) -> String {
        let is_source =
            |own: &Reading| own.signal == reading.signal && own.count == reading.count && own.rule == reading.rule;
        let source = self.of_calls.iter().filter(|known| is_source(&known.reading)).min_by_key(|known| known.call);
        profile.catalog().signal(reading.signal).cause(reading.count, source.map_or("", |known| &known.label))
    }
}
