//! From readings to axes to health. Live scoring and calibration both go through these functions.

use enum_map::EnumMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::profile::{Profile, Role};
use crate::engine::read::rules::RuleId;
use crate::engine::signals::{Axis, SignalId};

/// An agent is degraded below this health.
pub const THRESHOLD: f64 = 0.65;
/// The back-off starts afresh at this health. The gap keeps an agent at the threshold from being told at every step.
pub const REARM: f64 = 0.75;
const TRIPPED_HEALTH: f64 = 0.6;
pub const ALPHA: f32 = 0.3;
/// For a step whose client left an axis's data out.
pub const DECAY: f32 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub signal: SignalId,
    pub axis: Axis,
    /// 0 for a note.
    pub strength: f32,
    pub count: u32,
    #[serde(default)]
    pub rule: RuleId,
}

impl Reading {
    pub fn is_note(&self) -> bool {
        self.strength == 0.0
    }

    pub fn weighs_on(&self, axis: Axis) -> bool {
        self.axis == axis && !self.is_note()
    }
}

/// One step's part in the averages.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub readings: Vec<Reading>,
    /// How far the step moves each axis; `None` if it holds no data for it.
    pub alpha: EnumMap<Axis, Option<f32>>,
    pub opens_turn: bool,
}

/// The smoothed axes after a step, and the signals that trip in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Levels {
    values: EnumMap<Axis, f32>,
    tripped: SmallVec<[SignalId; 4]>,
}

/// The weight of a text: "ok" is little evidence, and a full report much.
pub fn alpha_for(words: u32) -> f32 {
    match words {
        ..5 => 0.1,
        5..=50 => ALPHA,
        _ => 0.45,
    }
}

impl Levels {
    pub fn get(&self, axis: Axis) -> f32 {
        self.values[axis]
    }

    pub fn tripped(&self) -> &[SignalId] {
        &self.tripped
    }

    /// Where the next step starts from.
    fn base(&self, axis: Axis, opens_turn: bool) -> f32 {
        if opens_turn && axis.is_wiped_by_turn() { 0.0 } else { self.get(axis) }
    }

    /// The levels one step later.
    pub fn advanced(&self, evidence: &Evidence, profile: &Profile) -> Self {
        let mut next = Self::default();
        for (axis, alpha) in evidence.alpha {
            let (mut sample, mut trips) = (0.0f32, false);
            for reading in evidence.readings.iter().filter(|reading| reading.weighs_on(axis)) {
                match profile.role(reading.signal) {
                    Role::Trip => {
                        trips = true;
                        next.tripped.push(reading.signal);
                    }
                    role => sample += role.gain() * reading.strength,
                }
            }
            let base = self.base(axis, evidence.opens_turn);
            let level = alpha.map_or(DECAY * base, |alpha| alpha * sample.min(1.0) + (1.0 - alpha) * base);
            // What is this small never shows, and would end as a subnormal number, which is slow.
            next.values[axis] = if trips {
                1.0
            } else if level < 1e-6 {
                0.0
            } else {
                level
            };
        }
        next
    }

    /// Keeps an axis from recovering, and its trips from clearing, in a step that may yet bring more for it.
    pub fn hold(&mut self, axis: Axis, previous: &Self, opens_turn: bool, profile: &Profile) {
        self.values[axis] = self.get(axis).max(previous.base(axis, opens_turn));
        for signal in previous.tripped.iter().filter(|signal| profile.catalog().signal(**signal).axis() == axis) {
            if !opens_turn && !self.tripped.contains(signal) {
                self.tripped.push(*signal);
            }
        }
    }

    /// Takes a signal's share out of its axis, and its trip.
    pub fn remove(&mut self, signal: SignalId, axis: Axis, share: f32) {
        self.values[axis] *= 1.0 - share;
        self.tripped.retain(|tripped| *tripped != signal);
    }

    /// Rounded as it is shown, so that what a client compares with the threshold is what the engine compared.
    pub fn health(&self, profile: &Profile) -> f64 {
        self.health_less(0.0, profile)
    }

    /// `own_cost` is that of the operator's own axes.
    pub fn health_less(&self, own_cost: f32, profile: &Profile) -> f64 {
        let cost: f32 = self.values.iter().map(|(axis, level)| level * profile.weight(axis)).sum();
        rounded(1.0 - cost - own_cost).clamp(0.0, if self.tripped.is_empty() { 1.0 } else { TRIPPED_HEALTH })
    }
}

pub fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1e4).round() / 1e4
}
