//! The search for weights. It is deterministic: no random numbers, and sums in a fixed order.
//!
//! Counting stopped runs gives a staircase, on which a search finds the gaps between this data's runs and does worse
//! on any other. So a run near the threshold counts as partly stopped, and each cost is pulled towards its floor.

use rayon::prelude::*;

use super::data::{LabelledRun, RunClass};
use super::limits::{self, FitLimits};
use crate::engine::scoring::Profile;
use crate::engine::scoring::average::THRESHOLD;
use crate::engine::scoring::profile::Role;
use crate::engine::signals::{Axis, SignalId};

/// How far from the threshold, in health, a run still counts in part.
const SOFTNESS: f64 = 0.06;
/// Runaways caught that a search gives up to keep a signal's cost at its floor, per squared unit of cost.
const PULL: f64 = 0.01;
/// The range searched for the price of a false stop, in runaways caught, and how often it is halved.
const PRICES: (f64, f64) = (1.0, 128.0);
const PRICE_STEPS: usize = 6;
/// What a false stop costs on top, in prices, once its source is far over the rate. It is high because the only other
/// remedy, easing every cost at once, loses more runaways.
const SURCHARGE: f64 = 8.0;
const STRIDES: [f32; 5] = [0.15, 0.15, 0.1, 0.05, 0.03];
/// An axis of this weight can just cause a STOP alone.
const LEAST_WEIGHT: f32 = 0.4;
const MOST_WEIGHT: f32 = 1.8;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// Its gain times its axis's weight.
    Cost(SignalId),
    Weight(Axis),
}

/// A number being fitted.
#[derive(Clone, Copy)]
struct Knob {
    target: Target,
    value: f32,
    range: (f32, f32),
}

/// The profile that catches the most runaways and stuck sessions within the [`FitLimits`] for `rate`.
pub fn fit(base: &Profile, runs: &[&LabelledRun], rate: f64) -> Profile {
    let runs: Vec<_> =
        runs.iter().copied().filter(|run| !matches!(run.class, RunClass::Other | RunClass::Unknown)).collect();
    // A hard limit would trap the search: at the limit, no one cost can rise. So false stops get a price, and the
    // search is for the lowest price at which they keep to the rate.
    let floors = knobs(base, &runs);
    let (mut knobs, mut prices) = (floors.clone(), PRICES);
    for _ in 0..PRICE_STEPS {
        let price = (prices.0 * prices.1).sqrt();
        let (found, stopped) = climb(base, &runs, floors.clone(), price, rate);
        if stopped <= rate {
            (knobs, prices.1) = (found, price);
        } else {
            prices.0 = price;
        }
    }
    // The promise is about whole runs through the whole engine, so that has the last word.
    let eased = |share: f32| {
        knobs
            .iter()
            .map(|knob| Knob { value: knob.range.0 + share * (knob.value - knob.range.0), ..*knob })
            .collect::<Vec<_>>()
    };
    let mut profiles = (0..=20).rev().map(|twentieths| apply(base, &eased(twentieths as f32 / 20.0)));
    let mildest = apply(base, &floors);
    let limits = FitLimits::new(&runs, rate, &mildest);
    profiles.find(|profile| limits.admit(profile)).unwrap_or_else(|| scale(&mildest, &runs, rate, 1.0))
}

/// Moves one knob at a time while that pays. Returns the knobs and the share of good runs that they stop.
fn climb(base: &Profile, runs: &[&LabelledRun], mut knobs: Vec<Knob>, price: f64, rate: f64) -> (Vec<Knob>, f64) {
    let count = |class| runs.iter().filter(|run| run.class == class).count().max(1) as f64;
    let (good, runaways, quotas) = (count(RunClass::Good), count(RunClass::Runaway), limits::source_quotas(runs, rate));
    let sum = |stopped: &[f64], class| {
        runs.iter().zip(stopped).filter(|(run, _)| run.class == class).map(|(_, stopped)| stopped).sum::<f64>()
    };
    // A stuck session is worth one runaway, and a calm one costs as much as one good run.
    let merit = |knobs: &[Knob], stopped: &[f64]| {
        let strain: f64 = knobs.iter().map(|knob| f64::from(knob.value - knob.range.0).powi(2)).sum();
        let over =
            quotas.iter().map(|quota| quota.members.iter().map(|place| stopped[*place]).sum::<f64>() - quota.allowed);
        let excess: f64 = over.map(|over| over.max(0.0)).sum();
        let caught = sum(stopped, RunClass::Runaway) + sum(stopped, RunClass::Stuck);
        let false_stops = sum(stopped, RunClass::Good) + sum(stopped, RunClass::Calm) + SURCHARGE * excess;
        caught / runaways - price * false_stops / good - PULL * strain
    };
    let start = apply(base, &knobs);
    let mut stopped: Vec<_> = runs.par_iter().map(|run| softly_stopped(run, &start)).collect();
    for stride in STRIDES {
        for (index, direction) in (0..knobs.len()).flat_map(|index| [(index, 1.0), (index, -1.0)]) {
            let (mut trial, Knob { target, value, range }) = (knobs.clone(), knobs[index]);
            trial[index].value = (value + direction * stride).clamp(range.0, range.1);
            if trial[index].value == value {
                continue;
            }
            let profile = apply(base, &trial);
            // A signal's cost changes only the runs that show it.
            let affected = |run: &LabelledRun| !matches!(target, Target::Cost(id) if !run.trace.signals.contains(&id));
            let rescore = |(run, known): (&&LabelledRun, &f64)| {
                if affected(run) { softly_stopped(run, &profile) } else { *known }
            };
            let trial_stopped: Vec<_> = runs.par_iter().zip(&stopped).with_min_len(64).map(rescore).collect();
            if merit(&trial, &trial_stopped) > merit(&knobs, &stopped) {
                (knobs, stopped) = (trial, trial_stopped);
            }
        }
    }
    (knobs, sum(&stopped, RunClass::Good) / good)
}

/// The base profile with all weights scaled, by at most `most`, as far as the [`FitLimits`] for `rate` admit.
pub fn scale(base: &Profile, runs: &[&LabelledRun], rate: f64, most: f32) -> Profile {
    let scaled = |factor: f32| {
        let mut profile = base.clone();
        for axis in Axis::all() {
            profile.set_weight(axis, hundredths((base.weight(axis) * factor).max(LEAST_WEIGHT.min(base.weight(axis)))));
        }
        profile
    };
    let factors: Vec<_> = (10..=(most * 50.0) as u32).map(|fiftieths| fiftieths as f32 / 50.0).collect();
    let limits = FitLimits::new(runs, rate, &scaled(factors[0]));
    let allowed = factors.partition_point(|factor| limits.admit(&scaled(*factor)));
    scaled(factors[allowed.saturating_sub(1)])
}

/// A signal that the data never shows gets no knob, and so keeps its cost.
fn knobs(base: &Profile, runs: &[&LabelledRun]) -> Vec<Knob> {
    let graded = || base.signals().filter(|(id, _)| matches!(base.role(*id), Role::Gain(_)));
    let is_shown = |id: &SignalId| runs.iter().any(|run| run.trace.signals.contains(id));
    let fitted: Vec<_> = graded().filter(|(id, signal)| signal.cost_range().0 > 0.0 && is_shown(id)).collect();
    let knob = |target, range: (f32, f32)| Knob { target, value: range.0, range };
    let mut knobs: Vec<_> = fitted.iter().map(|(id, signal)| knob(Target::Cost(*id), signal.cost_range())).collect();
    for axis in Axis::all().filter(|axis| fitted.iter().any(|(_, signal)| signal.axis() == *axis)) {
        // A sample is at most 1, so the weight must cover the floor of each of its signals.
        let floors = graded().filter(|(_, signal)| signal.axis() == axis).map(|(_, signal)| signal.cost_range().0);
        knobs.push(knob(Target::Weight(axis), (floors.fold(LEAST_WEIGHT, f32::max), MOST_WEIGHT)));
    }
    knobs
}

fn apply(base: &Profile, knobs: &[Knob]) -> Profile {
    let (mut profile, value_of) =
        (base.clone(), |target| knobs.iter().find(|knob| knob.target == target).map(|knob| knob.value));
    for axis in Axis::all() {
        profile.set_weight(axis, value_of(Target::Weight(axis)).map_or(base.weight(axis), hundredths));
    }
    for (id, signal) in base.signals() {
        let cost = value_of(Target::Cost(id)).unwrap_or(base.role(id).gain() * base.weight(signal.axis()));
        profile.set_gain(id, hundredths(cost / profile.weight(signal.axis()).max(0.01)).max(0.01));
    }
    profile
}

fn hundredths(value: f32) -> f32 {
    (value * 100.0).round() / 100.0
}

/// A ramp with rounded corners, made of arithmetic alone so that every platform gets the same bits.
fn softly_stopped(run: &LabelledRun, profile: &Profile) -> f64 {
    let x = (0.5 + (THRESHOLD - run.trace.min_health(profile)) / (2.0 * SOFTNESS)).clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}
