//! Words from the harness, and how often an agent has answered the same ones without doing anything.

use crate::engine::facts::fingerprint::Fingerprint;

/// A stop hook speaks as soon as the agent does. What comes later is a timer's, such as a heartbeat.
const AT_ONCE_SECONDS: f64 = 30.0;

#[apply(stored)]
pub struct Nudges {
    latest: Option<Fingerprint>,
    /// How many times in a row it has come straight after a reply with no call.
    unworked: u32,
    replied: bool,
    replied_at: Option<f64>,
}

impl Nudges {
    pub fn unworked(&self) -> u32 {
        self.unworked
    }

    /// Returns whether the words are new.
    pub(super) fn note(&mut self, text: Option<Fingerprint>, time: Option<f64>) -> bool {
        let is_new = std::mem::replace(&mut self.latest, text) != text;
        let is_late = time.zip(self.replied_at).is_some_and(|(now, then)| now - then > AT_ONCE_SECONDS);
        self.unworked = if is_new || is_late { 0 } else { self.unworked + u32::from(self.replied) };
        self.replied = false;
        is_new
    }

    pub(super) fn note_reply(&mut self, time: Option<f64>) {
        if self.latest.is_some() {
            (self.replied, self.replied_at) = (true, time);
        }
    }

    /// A call, or the user's own words.
    pub(super) fn note_work(&mut self) {
        self.unworked = 0;
        self.replied = false;
    }
}
