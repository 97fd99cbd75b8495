//! The wall clock, and its leaps: the machine slept, the process was suspended, or the clock was set.
//!
//! A beat notices them. Comparing with the monotonic clock would not do, as on some systems that runs through sleep.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::engine::session::Session;

const BEAT: Duration = Duration::from_secs(1);
/// Longer than a busy machine delays a beat, and than replicas' clocks differ.
const LEAP_MS: u64 = 15_000;

/// Milliseconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |time| time.as_secs() * 1000 + u64::from(time.subsec_millis()))
}

pub struct Leaps {
    last_beat: AtomicU64,
    /// A time within the last leap forward.
    skipped: AtomicU64,
}

impl Leaps {
    pub fn watch() -> Arc<Self> {
        let leaps = Arc::new(Self { last_beat: now().into(), skipped: 0.into() });
        let watched = Arc::downgrade(&leaps);
        tokio::spawn(async move {
            while watched.upgrade().map(|leaps| leaps.beat(now())).is_some() {
                tokio::time::sleep(BEAT).await;
            }
        });
        leaps
    }

    fn beat(&self, now: u64) {
        let last = self.last_beat.load(Relaxed);
        if now.abs_diff(last) > LEAP_MS {
            self.skipped.store(if now > last { last + LEAP_MS } else { 0 }, Relaxed);
            let seconds = (now as i64 - last as i64) / 1000;
            tracing::info!(
                "the clock leapt by {seconds} s, by sleep or by being set; stalls and budgets leave that out"
            );
        }
        self.last_beat.store(now, Relaxed);
    }

    /// Whether the clock has leapt since a session was last heard, in mid-turn.
    pub fn interrupted(&self, session: &Session, now: u64) -> bool {
        let presence = &session.record().presence;
        // An event may come before the beat that notices.
        let due = self.last_beat.load(Relaxed) + LEAP_MS;
        let skipped = if now > due { due } else { self.skipped.load(Relaxed) };
        (presence.last_seen() < skipped || presence.last_seen() > now + LEAP_MS) && presence.is_in_turn()
    }
}
