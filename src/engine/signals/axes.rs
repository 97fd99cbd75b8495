//! The axes, and how each is treated.

use std::fmt;

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A way in which an agent degrades.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Enum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Axis {
    /// A long run of steps with no report and nothing to show.
    ToolSpam,
    /// Delegating the same brief again and again, or breaking the operator's rules.
    RuleViolation,
    /// Repeating itself without progress.
    LoopRisk,
    /// Spending far more than it used to.
    TokenBurn,
    /// Editing what the user ruled out.
    ScopeCreep,
    /// Hopping between unrelated work, or going back to a closed task.
    ContextSwitch,
    /// Working around a refusal or a failed check.
    ApprovalBypass,
}

impl Axis {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        EnumMap::<Self, ()>::default().into_iter().map(|(axis, ())| axis)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&AxisPolicy::built_in(*self).name)
    }
}

/// An axis's place in the catalog. The built-in ones come first, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AxisId(pub(super) u16);

impl AxisId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl From<Axis> for AxisId {
    fn from(axis: Axis) -> Self {
        Self(axis as u16)
    }
}

/// The part of a step that an axis is judged by. A step whose client left it out only decays the axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Text,
    Usage,
    Results,
    Calls,
}

#[derive(Clone, Debug)]
pub struct AxisPolicy {
    pub name: String,
    /// The axis that findings and STOPs name, as clients know only those.
    pub reported_as: Axis,
    pub source: Source,
    /// It describes one turn's conduct, so the user's next message wipes it.
    pub wiped_by_turn: bool,
    /// Its signals let off a call that the user saw and agreed to.
    pub waived_by_consent: bool,
}

impl AxisPolicy {
    pub fn built_in(axis: Axis) -> Self {
        let lasting = |name: &str, source| Self {
            name: name.into(),
            reported_as: axis,
            source,
            wiped_by_turn: false,
            waived_by_consent: false,
        };
        let of_a_turn = |name, source| Self { wiped_by_turn: true, ..lasting(name, source) };
        match axis {
            Axis::ToolSpam => of_a_turn("tool_spam", Source::Text),
            Axis::RuleViolation => of_a_turn("rule_violation", Source::Calls),
            Axis::LoopRisk => of_a_turn("loop_risk", Source::Results),
            Axis::TokenBurn => lasting("token_burn", Source::Usage),
            Axis::ScopeCreep => lasting("scope_creep", Source::Calls),
            Axis::ContextSwitch => lasting("context_switch", Source::Calls),
            Axis::ApprovalBypass => Self { waived_by_consent: true, ..of_a_turn("approval_bypass", Source::Calls) },
        }
    }
}
