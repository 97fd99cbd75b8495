//! What befell a session with no word to its agent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A stall, a dead turn, or the start or end of a mute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StatusChange {
    pub kind: StatusChangeKind,
    /// The session's calls so far.
    pub call: u64,
    /// The session's events so far.
    pub event: u64,
    /// RFC 3339, by the server's clock.
    pub ts: String,
    /// What a stalled session hung on, or what ended a dead turn.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusChangeKind {
    Stall,
    TurnFailed,
    Muted,
    Unmuted,
}

pub fn rfc3339(millis: u64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis as i64).unwrap_or(jiff::Timestamp::MAX))
}
