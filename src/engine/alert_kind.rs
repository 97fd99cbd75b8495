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
    /// A prompt cache that worked has been lost, at real cost.
    SpendWasted,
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
        }
    }
}
