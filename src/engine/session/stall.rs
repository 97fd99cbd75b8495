//! What silence shows: an open turn has stalled, or nobody has taken up a dead one. Only the operator can be told.

use super::record::Phase;
use super::state::Session;
use super::verdict::Alert;
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::Kind;
use crate::engine::history::{Agent, Call};
use crate::engine::read::call::CallFacts;

impl Session {
    /// The newest agent's first: its parent's call only waits for it.
    fn open_calls(&self) -> impl Iterator<Item = &CallFacts> {
        self.history().agents().iter().rev().flat_map(Agent::open_calls).map(Call::facts)
    }

    /// The milliseconds of silence that an open call's own timeout allows, or `None` if silence is no stall now.
    pub fn grace(&self) -> Option<u64> {
        // A span is reported only when it ends, so a long call and a hung one are alike.
        if self.spans().is_some() {
            return None;
        }
        if self.record().presence.phase() != Phase::Working || self.open_calls().any(|call| call.kind == Kind::Ask) {
            return None;
        }
        Some(self.open_calls().filter_map(|call| call.timeout).fold(0.0, f32::max) as u64 * 1000)
    }

    pub fn stall_cause(&self) -> String {
        match self.open_calls().next() {
            Some(call) => format!("{} has not returned.", call.label),
            None => "The turn is open, and nothing more has been heard.".into(),
        }
    }

    /// Its turn has died, and the operator is to hear of that if nothing follows.
    pub fn awaits_revival(&self) -> bool {
        self.record().dead_turn.is_due()
    }

    /// Marks the session's turn stalled or dead, unless it has been heard from since `last_seen` or is marked already.
    pub fn note_silence(&mut self, last_seen: u64, now: u64) -> Option<Alert> {
        if self.record().presence.last_seen() != last_seen {
            return None;
        }
        let (kind, cause) = match self.record_mut().mark_dead(now) {
            Some(cause) => (AlertKind::TurnFailed, cause),
            None => {
                let cause = self.grace().map(|_| self.stall_cause())?;
                self.record_mut().mark_stalled(cause.clone(), now);
                (AlertKind::Stall, cause)
            }
        };
        let silent = match now.saturating_sub(last_seen) / 1000 {
            seconds @ ..120 => format!("{seconds} s"),
            seconds => format!("{} min", seconds / 60),
        };
        // A replay has no clock.
        let what =
            if now == 0 { format!("fell silent. {cause}") } else { format!("has been silent for {silent}. {cause}") };
        let alert = Alert::new(kind, self.id(), &self.record().identity, None, &what);
        self.log_alert(&alert, now);
        Some(alert)
    }
}
