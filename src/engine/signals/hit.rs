//! What a signal saw.

use crate::engine::read::rules::RuleId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub strength: f32,
    pub count: u32,
    /// The rule or ban that was broken, if the signal stands for several. Each has its own back-off.
    pub rule: RuleId,
}

impl Hit {
    /// Nothing up to `from`, and full strength at `full`.
    pub fn ramp(count: u32, from: u32, full: u32) -> Option<Self> {
        Self::graded(count, count as f32, from, full)
    }

    /// As [`Self::ramp`], for a count of which only `value` is held against the agent.
    pub fn graded(count: u32, value: f32, from: u32, full: u32) -> Option<Self> {
        let strength = ((value - from as f32) / (full - from) as f32).min(1.0);
        (strength > 0.0).then_some(Self { strength, count, rule: RuleId::default() })
    }

    pub fn when(condition: bool, count: u32) -> Option<Self> {
        condition.then_some(Self { strength: 1.0, count, rule: RuleId::default() })
    }

    pub fn breaking(rule: RuleId) -> Self {
        Self { strength: 1.0, count: 1, rule }
    }

    /// Unless it is `certain`, it is only a note for the operator, and costs no health.
    pub fn noted_unless(self, certain: bool) -> Self {
        if certain { self } else { Self { strength: 0.0, ..self } }
    }
}
