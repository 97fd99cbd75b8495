//! Logs what is turned away at a cap, without letting a flood fill the log.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const QUIET: Duration = Duration::from_secs(10);

/// For each message, when it was last logged, and how often it has been left out since.
#[derive(Default)]
pub struct CapLog(Mutex<HashMap<&'static str, (Instant, u64)>>);

impl CapLog {
    pub fn note(&self, message: &'static str) {
        let mut logged = self.0.lock();
        if let Some((_, left_out)) = logged.get_mut(message).filter(|(last, _)| last.elapsed() < QUIET) {
            *left_out += 1;
            return;
        }
        match logged.insert(message, (Instant::now(), 0)) {
            Some((_, left_out @ 1..)) => tracing::warn!("{message} ({left_out} more since this was last logged)"),
            _ => tracing::warn!("{message}"),
        }
    }
}
