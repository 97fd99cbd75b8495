//! What signals have noted for the operator, at no cost in health.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::limits::{self, push_capped};
use crate::engine::signals::Axis;

/// Something that may be trouble, and is not sure enough to stop an agent for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    pub axis: Axis,
    pub signal: String,
    pub detail: String,
    pub agent: Option<String>,
    /// The session's calls so far.
    pub call: u64,
}

#[apply(stored)]
pub struct Notes {
    /// The latest of each signal and agent, the oldest first.
    latest: Vec<Note>,
}

impl Notes {
    pub fn latest(&self) -> &[Note] {
        &self.latest
    }

    pub fn add(&mut self, note: Note) {
        self.latest.retain(|known| known.signal != note.signal || known.agent != note.agent);
        push_capped(&mut self.latest, note, limits::NOTES);
    }
}
