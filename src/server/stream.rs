//! `GET /stream`: verdicts and alerts as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;

use super::App;
use super::error::{ApiError, ErrorBody};
use super::socket::Peer;

/// Proxies close a connection that says nothing for long.
const HEARTBEAT: Duration = Duration::from_secs(15);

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
) -> Result<impl IntoResponse, ApiError> {
    // A reader keeps its connection for good, so half of them are kept for everyone else.
    let reader = app.audience.admit_reader(app.config().limits.connections / 2).ok_or_else(|| {
        app.caps.note("refused a reader of /stream; they may take half of limits.connections");
        let cause = "too many readers of /stream; they may take half of limits.connections";
        ApiError(StatusCode::SERVICE_UNAVAILABLE, cause.into())
    })?;
    let messages = stream::unfold((reader, app, peer), async |(mut reader, app, peer)| {
        let mut stopping = app.process.stopping.subscribe();
        let event = tokio::select! {
            received = reader.messages.recv() => match received {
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
        Some((event, (reader, app, peer)))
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
