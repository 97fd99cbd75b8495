//! What only the passing of time can show: stalls, dead turns, and sessions that have expired.
//!
//! The wall clock leaps when the machine sleeps or the clock is set. So silence is measured in the time that this
//! watch has been running, and a date must hold for a while before anything is deleted by it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::App;
use crate::config::Config;
use crate::store::{self, Applied, Change};

/// A clock that is wrong at boot has been set right by then.
const DATE_TRUSTED_AFTER_MS: u64 = 3_600_000;

pub async fn run(app: Arc<App>) {
    let (mut silences, mut date, mut last_round) = (HashMap::<String, Silence>::new(), Date::default(), Instant::now());
    loop {
        let pause = Duration::from_millis((shortest_patience(&app.config()) * 250).min(5000));
        tokio::time::sleep(pause).await;
        let (patience, limits) = (app.config().stall_seconds * 1000, app.config().limits);
        let for_revival = app.config().alerts.turn_failed_seconds * 1000;
        app.runs.close_abandoned();
        // A round that is much too late was slept through, on systems whose monotonic clock counts sleep.
        let passed = std::mem::replace(&mut last_round, Instant::now()).elapsed().min(2 * pause).as_millis() as u64;
        let (now, mut before) = (store::now(), std::mem::take(&mut silences));
        let expired_before = date.confirm(now, passed).unwrap_or(0).saturating_sub(limits.expire_days * 86_400_000);
        let (mut stalled, mut expired, mut count) = (Vec::new(), Vec::new(), 0);
        let whole = app.store.scan(|id, card| {
            if card.last_seen < expired_before {
                return expired.push(id.to_string());
            }
            count += 1;
            // A call's timeout gets the time that reporting it takes.
            let for_stall = card.grace.map(|grace| patience.max(grace + patience / 10));
            let Some(allowed) = card.awaits_revival.then_some(for_revival).or(for_stall) else { return };
            let (id, ms) = match before.remove_entry(id) {
                Some((id, silence)) if silence.last_seen == card.last_seen => (id, silence.ms + passed),
                _ => (id.into(), now.saturating_sub(card.last_seen).min(passed)),
            };
            if ms >= allowed {
                stalled.push((id.clone(), card.last_seen, ms));
            }
            silences.insert(id, Silence { last_seen: card.last_seen, ms });
        });
        // Another replica may have heard from them.
        if !whole.await {
            continue;
        }
        for (id, last_seen, ms) in stalled {
            // The mark is part of the session, so of several replicas only one makes it.
            if let Some(Applied::Stalled(alert)) = app.store.update(&id, Change::Stall(last_seen), last_seen + ms).await
            {
                app.alert(&alert, None);
            }
        }
        for id in &expired {
            app.store.delete(id).await;
        }
        if !expired.is_empty() {
            tracing::info!("sessions deleted for being older than limits.expire_days: {}", expired.len());
        }
        if count > limits.sessions {
            drop_oldest(&app).await;
        }
    }
}

fn shortest_patience(config: &Config) -> u64 {
    config.stall_seconds.min(config.alerts.turn_failed_seconds)
}

/// How long an open or dead turn has been seen to say nothing.
struct Silence {
    last_seen: u64,
    ms: u64,
}

/// The earliest reading of the wall clock in a stretch of running time.
#[derive(Default)]
struct Date {
    earliest: Option<u64>,
    watched_ms: u64,
}

impl Date {
    /// At the end of each stretch, a time that has certainly come.
    fn confirm(&mut self, now: u64, passed_ms: u64) -> Option<u64> {
        self.earliest = Some(self.earliest.unwrap_or(now).min(now));
        self.watched_ms += passed_ms;
        (self.watched_ms >= DATE_TRUSTED_AFTER_MS).then(|| std::mem::take(self).earliest)?
    }
}

async fn drop_oldest(app: &App) {
    let mut sessions = Vec::new();
    app.store.scan(|id, card| sessions.push((card.last_seen, id.to_string()))).await;
    sessions.sort_unstable();
    let excess = sessions.len().saturating_sub(app.config().limits.sessions);
    for (_, id) in &sessions[..excess] {
        app.store.delete(id).await;
        app.store.condition().count_drop();
        app.caps.note("deleted the oldest session; see limits.sessions");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_believed_once_it_has_held_for_a_whole_stretch() {
        let mut date = Date::default();
        let readings = [10, 9000, 11, 9000, 9001, 9002];
        let believed = readings.map(|now| date.confirm(now, DATE_TRUSTED_AFTER_MS / 3));
        assert_eq!(believed, [None, None, Some(10), None, None, Some(9000)]);
    }
}
