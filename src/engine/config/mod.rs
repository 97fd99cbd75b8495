//! What the engine is told before any event: the operator's rules, tools and wording, and each host's vocabulary.

pub mod vocabulary;
pub mod wording;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::vocabulary::{Kind, Vocabulary};
use self::wording::Wording;
use super::event::{Budget, Mode};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub mode: Mode,
    pub budget: Budget,
    pub rules: Rules,
    pub tools: BTreeMap<String, ToolSettings>,
    pub wording: Wording,
}

/// Acts that trip `rule_violation`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub forbidden_tools: Vec<String>,
    pub forbidden_commands: Vec<String>,
    pub forbidden_paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    pub kind: Option<Kind>,
    /// Repeats that are not counted against the agent.
    pub allowance: u16,
    /// Seconds, for calls that name no timeout of their own.
    pub timeout: Option<u32>,
    /// How often the host runs a call again after a timeout, for the worst-case run time.
    pub retries: u16,
    /// Left out of every signal but the operator's rules.
    pub exempt: bool,
    pub command_field: Option<String>,
    pub path_field: Option<String>,
    /// Arguments left out of the call's fingerprint.
    pub ignore_fields: Vec<String>,
}

impl ToolSettings {
    /// The longest that a call can take, retries included.
    pub fn worst_seconds(&self) -> Option<u64> {
        Some(u64::from(self.timeout?) * (1 + u64::from(self.retries)))
    }
}
