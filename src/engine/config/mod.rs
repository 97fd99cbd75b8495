//! What the engine is told before any event: the operator's rules, tools and wording, and each host's vocabulary.

pub mod custom_rule;
pub mod lines;
pub mod own;
mod price_list;
pub mod prices;
pub mod project;
pub mod vocabulary;
pub mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::custom_rule::CustomRule;
use self::own::OwnAxes;
use self::prices::Prices;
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
    /// Signals that are off, each as [`ignored`] reads it.
    pub ignore: Vec<String>,
    pub axes: OwnAxes,
    pub prices: Prices,
    /// The share of sessions that are only observed.
    pub holdout: f64,
    pub lessons: bool,
    /// `send_back = false`: no agent is given one more response at the end of its turn.
    pub never_sends_back: bool,
    /// The silence after which a dead turn is reported.
    pub turn_failed_seconds: u64,
    /// For a project's settings: the server's own, which they cannot lift.
    pub server: Option<Arc<Self>>,
}

impl Settings {
    /// Whether a custom rule or an own axis has this name.
    pub fn has_own(&self, name: &str) -> bool {
        self.axes.contains_key(name) || self.rules.custom.iter().any(|rule| rule.name == name)
    }
}

/// An entry of `ignore`: a signal, and the tool or program for which alone it is off, as in `same_result:curl`.
pub fn ignored(entry: &str) -> (&str, Option<&str>) {
    entry.split_once(':').map_or((entry, None), |(signal, name)| (signal.trim(), Some(name.trim())))
}

/// Acts that trip `rule_violation`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub forbidden_tools: Vec<String>,
    pub forbidden_commands: Vec<String>,
    pub forbidden_paths: Vec<String>,
    pub custom: Vec<CustomRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
