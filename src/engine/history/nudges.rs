//! Words from the harness, and how often an agent has answered the same ones without doing anything.

use crate::engine::read::fingerprint::Fingerprint;

/// A stop hook speaks as soon as the agent does. What comes later is a timer's, such as a heartbeat.
const AT_ONCE_SECONDS: f64 = 30.0;

#[apply(stored)]
pub struct Nudges {
    latest: Option<Fingerprint>,
    /// How many times in a row it has come straight after a reply with no call.
    unworked: u32,
    /// There has been a call since it last came.
    worked: bool,
    replied: bool,
    replied_at: Option<f64>,
}

impl Nudges {
    pub fn unworked(&self) -> u32 {
        self.unworked
    }

    /// Whether these words begin a turn, as a timer's tick or a teammate's news does. A stop hook that sends the agent
    /// straight back with the same words does not, nor does a harness that speaks in the middle of a turn.
    pub(super) fn begins_turn(&self, text: Option<Fingerprint>, time: Option<f64>, is_turn_over: bool) -> bool {
        let is_at_once = time.zip(self.replied_at).map(|(now, then)| now - then <= AT_ONCE_SECONDS);
        if is_turn_over {
            self.latest != text || self.worked || is_at_once != Some(true)
        } else {
            self.replied && is_at_once == Some(false)
        }
    }

    pub(super) fn note(&mut self, text: Option<Fingerprint>, begins_turn: bool) {
        let is_new = std::mem::replace(&mut self.latest, text) != text;
        self.unworked = if is_new || begins_turn { 0 } else { self.unworked + u32::from(self.replied) };
        self.replied = false;
        self.worked = false;
    }

    pub(super) fn note_reply(&mut self, time: Option<f64>) {
        self.replied = true;
        self.replied_at = time;
    }

    /// A call, or the user's own words.
    pub(super) fn note_work(&mut self) {
        self.unworked = 0;
        self.replied = false;
        self.worked = true;
    }
}
