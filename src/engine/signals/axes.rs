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

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ToolSpam => "tool_spam",
            Self::RuleViolation => "rule_violation",
            Self::LoopRisk => "loop_risk",
            Self::TokenBurn => "token_burn",
            Self::ScopeCreep => "scope_creep",
            Self::ContextSwitch => "context_switch",
            Self::ApprovalBypass => "approval_bypass",
        }
    }

    pub(crate) fn source(self) -> AxisSource {
        match self {
            Self::ToolSpam => AxisSource::Text,
            Self::LoopRisk => AxisSource::Results,
            Self::TokenBurn => AxisSource::Usage,
            Self::RuleViolation | Self::ScopeCreep | Self::ContextSwitch | Self::ApprovalBypass => AxisSource::Calls,
        }
    }

    /// It describes one turn's conduct, so the user's next message wipes it.
    pub(crate) fn is_wiped_by_turn(self) -> bool {
        matches!(self, Self::ToolSpam | Self::RuleViolation | Self::LoopRisk | Self::ApprovalBypass)
    }

    /// Its signals let off a call that the user saw and agreed to.
    pub(crate) fn is_waived_by_consent(self) -> bool {
        self == Self::ApprovalBypass
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The part of a step that an axis is judged by. A step whose client left it out only decays the axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AxisSource {
    Text,
    Usage,
    Results,
    Calls,
}
