//! `GET /stream`: verdicts and alerts as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;

use super::App;

/// Messages that a slow reader may fall behind by. Nothing ever waits for a reader.
pub const BACKLOG: usize = 1024;
/// Proxies close a connection that says nothing for long.
const HEARTBEAT: Duration = Duration::from_secs(15);

impl App {
    pub(super) fn broadcast(&self, event: &str, data: &impl Serialize) {
        let publisher = self.store.publisher();
        if self.stream.receiver_count() > 0 || publisher.is_some() {
            let message = format!("{event} {}", serde_json::to_string(data).unwrap_or_default());
            publisher.into_iter().for_each(|publish| publish(&message));
            let _ = self.stream.send(message.into());
        }
    }
}

/// Follow verdicts and alerts
///
/// Events named `verdict` and `alert`. A reader that falls behind gets `lagged`, with the number that it `missed`.
#[utoipa::path(get, path = "/stream", responses((status = 200, description = "Server-sent events", content_type = "text/event-stream", body = String)))]
pub async fn get_stream(State(app): State<Arc<App>>) -> impl IntoResponse {
    let messages = stream::unfold((app.stream.subscribe(), app), async |(mut receiver, app)| {
        let mut stopping = app.stopping.subscribe();
        let event = tokio::select! {
            received = receiver.recv() => match received {
                Ok(message) => event(&message),
                Err(RecvError::Lagged(missed)) => {
                    app.metrics.dropped("stream").inc_by(missed);
                    event(&format!("lagged {{\"missed\":{missed}}}"))
                }
                Err(RecvError::Closed) => return None,
            },
            _ = stopping.wait_for(|stopping| *stopping) => return None,
        };
        Some((event, (receiver, app)))
    });
    let events = stream::once(async { Event::default().comment("connected") }).chain(messages);
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(HEARTBEAT))
}

/// A message is an event's name, a space, and its data.
fn event(message: &str) -> Event {
    let (name, data) = message.split_once(' ').filter(|(name, _)| !name.contains(['\r', '\n'])).unwrap_or_default();
    Event::default().event(name).data(data)
}
