//! What only the server's clock can notice: stalls, and sessions that have expired.

use std::sync::Arc;
use std::time::Duration;

use super::App;
use crate::store::{self, Change, Effect};

pub async fn run(app: Arc<App>) {
    let (patience, limits) = (app.config.stall_seconds * 1000, app.config.limits);
    loop {
        tokio::time::sleep(Duration::from_millis((patience / 4).min(5000))).await;
        let (now, mut silent, mut gone, mut count) = (store::now(), Vec::new(), Vec::new(), 0);
        let whole = app.store.scan(|id, card| {
            // The server's own downtime is no stall, and a call's timeout gets the time that reporting it takes.
            let allowed = card.grace.map(|grace| patience.max(grace + patience / 10));
            if card.last_seen + limits.expire_days * 86_400_000 < now {
                return gone.push(id.to_string());
            } else if allowed.is_some_and(|allowed| card.last_seen.max(app.started) + allowed <= now) {
                silent.push((id.to_string(), card.last_seen));
            }
            count += 1;
        });
        // Another replica may have heard from them.
        if !whole.await {
            continue;
        }
        for (id, last_seen) in silent {
            // The mark is part of the session, so of several replicas only one makes it.
            if let Some(Effect::Stalled(alert)) = app.store.update(&id, Change::Stall(last_seen), now).await {
                app.alert(&alert);
            }
        }
        for id in gone {
            app.store.delete(&id).await;
        }
        if count > limits.sessions {
            drop_oldest(&app).await;
        }
    }
}

async fn drop_oldest(app: &App) {
    let mut sessions = Vec::new();
    app.store.scan(|id, card| sessions.push((card.last_seen, id.to_string()))).await;
    sessions.sort_unstable();
    for (_, id) in &sessions[..sessions.len().saturating_sub(app.config.limits.sessions)] {
        app.store.delete(id).await;
        app.store.condition().count_drop();
    }
}
