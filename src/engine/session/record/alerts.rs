//! The alerts that a session has raised, for whoever looks at it later.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::alert_kind::AlertKind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PastAlert {
    pub kind: AlertKind,
    pub agent: Option<String>,
    /// It goes on from the session's name: "has spent its budget".
    pub detail: String,
    /// The session's calls, turns and events so far.
    pub call: u64,
    pub turn: u32,
    pub event: u64,
    /// RFC 3339.
    pub ts: Option<String>,
}
