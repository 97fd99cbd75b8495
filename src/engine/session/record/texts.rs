//! The texts other than STOPs that a session was given.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A WRAP UP or a NOTE.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Text {
    pub kind: TextKind,
    pub step: u32,
    /// The session's calls so far.
    pub call: u64,
    /// The session's events so far, which orders what happened at one call. 0 if that was not recorded.
    #[serde(default)]
    pub event: u64,
    /// The session's turns so far. 0 if that was not recorded.
    #[serde(default)]
    pub turn: u32,
    /// RFC 3339: the event's `ts`, else the server's clock.
    #[serde(default)]
    pub ts: Option<String>,
    pub agent: Option<String>,
    pub text: String,
    /// False if the session was muted or only observed, or is known from a log or a trace.
    pub delivered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextKind {
    WrapUp,
    Note,
}
