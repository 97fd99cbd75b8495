//! What one event changed in history.

use super::turn::Turn;
use crate::engine::event::Usage;
use crate::engine::read::fact::{Fact, Occurrence};
use crate::engine::read::paths::Path;

/// What one event changed, for scoring and for the record.
#[derive(Debug, Default)]
pub struct Update {
    /// The earliest of the agent's steps that changed.
    pub changed_from: Option<u32>,
    /// The numbers of the calls that got their input, their result, and the user's consent.
    pub described: Option<u32>,
    pub answered: Option<u32>,
    pub granted: Option<u32>,
    pub denied: Option<Denial>,
    /// A prompt has begun a turn of the agent.
    pub is_prompt: bool,
    /// The step that a message belongs to, and whether its text is more than was known.
    pub message: Option<u32>,
    pub new_text: bool,
    pub new_step: bool,
    /// If there is a new call, how many its step now has.
    pub calls_in_step: Option<usize>,
    pub new_error: bool,
    /// A step's usage, and what was known of it before.
    pub usage: Option<Usage>,
    pub replaced_usage: Option<Usage>,
    pub call_seconds: Option<f64>,
    pub edited_files: Vec<u64>,
    /// Items let go at a cap.
    pub dropped: u64,
}

/// What an agent needs of its session to take in an event.
pub(super) struct Intake<'a> {
    pub event: Occurrence<'a>,
    pub turn: &'a mut Turn,
    pub folder: Option<&'a Path>,
    pub session_steps: &'a mut u32,
    pub update: &'a mut Update,
}

/// The user or a policy has refused a call.
#[derive(Clone, Copy, Debug)]
pub struct Denial {
    pub call: u32,
    /// It was not known before, and is of this turn.
    pub is_news: bool,
    /// The refusal says what to do next.
    pub directs: bool,
}

impl Update {
    /// For an event that history does not take in.
    pub(super) fn counting(fact: &Fact) -> Self {
        match fact {
            Fact::Message { usage, .. } => Self { new_step: true, usage: *usage, ..Self::default() },
            Fact::Call { .. } => Self { calls_in_step: Some(1), ..Self::default() },
            Fact::Result { output, .. } => Self { new_error: output.error == Some(true), ..Self::default() },
            _ => Self::default(),
        }
    }

    pub fn mark_changed(&mut self, step: u32) {
        self.changed_from = Some(self.changed_from.map_or(step, |earliest| earliest.min(step)));
    }
}
