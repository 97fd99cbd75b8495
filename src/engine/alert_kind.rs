//! What the operator can be alerted to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Stop,
    StopIgnored,
    Stall,
    BudgetSpent,
    /// A budget in dollars has to guess a model's price.
    UnpricedModel,
    /// The agent has changed its project's settings.
    SettingsEdited,
    /// A lost prompt cache, or scheduled turns that do nothing, have cost real money.
    SpendWasted,
    /// An error ended a turn, and nothing has followed.
    TurnFailed,
    /// A scheduled job, or a run's sessions, end on the same failure again and again.
    KeepsFailing,
    /// A STOP about an act, a claim or a rule could not reach the agent.
    StopUndelivered,
    /// A rule whose `action` is `alert` has been broken.
    RuleBroken,
}

impl AlertKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::StopIgnored => "stop_ignored",
            Self::Stall => "stall",
            Self::BudgetSpent => "budget_spent",
            Self::UnpricedModel => "unpriced_model",
            Self::SettingsEdited => "settings_edited",
            Self::SpendWasted => "spend_wasted",
            Self::TurnFailed => "turn_failed",
            Self::KeepsFailing => "keeps_failing",
            Self::StopUndelivered => "stop_undelivered",
            Self::RuleBroken => "rule_broken",
        }
    }
}
