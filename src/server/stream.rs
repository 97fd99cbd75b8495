//! `GET /stream`: verdicts and alerts as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::sync::broadcast::error::RecvError;

use super::App;
use super::error::{ErrorBody, Refusal};
use super::socket::Peer;

/// Messages that a slow reader may fall behind by. Nothing ever waits for a reader.
pub const BACKLOG: usize = 1024;
/// Proxies close a connection that says nothing for long.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A reader's place, which it holds until it is dropped.
struct Place(Arc<App>);

impl Place {
    /// A reader keeps its connection for good, so half of them are kept for everyone else.
    fn take(app: &Arc<App>) -> Option<Self> {
        let (others, place) = (app.readers.fetch_add(1, Relaxed), Self(app.clone()));
        (others < app.config().limits.connections / 2).then_some(place)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.readers.fetch_sub(1, Relaxed);
    }
}

impl App {
    pub(super) fn broadcast(&self, event: &str, data: &impl Serialize) {
        let publisher = self.store.publisher();
        // The channel would take a lock to count them.
        if self.readers.load(Relaxed) > 0 || publisher.is_some() {
            let message = format!("{event} {}", serde_json::to_string(data).unwrap_or_default());
            publisher.into_iter().for_each(|publish| publish(&message));
            let _ = self.stream.send(message.into());
        }
    }
}

/// Follow verdicts and alerts
///
/// Events named `verdict` and `alert`. A reader that falls behind gets `lagged`, with the number that it `missed`.
#[utoipa::path(get, path = "/stream", responses(
    (status = 200, description = "Server-sent events", content_type = "text/event-stream", body = String),
    (status = 503, description = "There are too many readers", body = ErrorBody),
))]
pub async fn get_stream(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<Arc<Peer>>,
) -> Result<impl IntoResponse, Refusal> {
    let place = Place::take(&app).ok_or_else(|| {
        app.caps.note("refused a reader of /stream; they may take half of limits.connections");
        let cause = "too many readers of /stream; they may take half of limits.connections";
        Refusal(StatusCode::SERVICE_UNAVAILABLE, cause.into())
    })?;
    let messages =
        stream::unfold((app.stream.subscribe(), app, peer, place), async |(mut receiver, app, peer, place)| {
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
                () = peer.left() => return None,
            };
            Some((event, (receiver, app, peer, place)))
        });
    let events = stream::once(async { Event::default().comment("connected") }).chain(messages);
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // Without this header, nginx holds events back until they fill its buffer.
    Ok(([("x-accel-buffering", "no")], events))
}

/// A message is an event's name, a space, and its data.
fn event(message: &str) -> Event {
    let (name, data) = message.split_once(' ').filter(|(name, _)| !name.contains(['\r', '\n'])).unwrap_or_default();
    Event::default().event(name).data(data)
}
