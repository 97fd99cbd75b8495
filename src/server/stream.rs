//! `GET /stream`: verdicts and alerts as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;

use super::App;
use super::audience::StreamReader;
use super::error::{ApiError, ErrorBody};
use super::rights::Rights;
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
    Extension(rights): Extension<Rights>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    // A reader keeps its connection for good, so half of them are kept for everyone else.
    let reader = app.audience.admit_reader(app.config().limits.connections / 2).ok_or_else(|| {
        app.caps.note("refused a reader of /stream; they may take half of limits.connections");
        let cause = "too many readers of /stream; they may take half of limits.connections";
        ApiError(StatusCode::SERVICE_UNAVAILABLE, cause.into())
    })?;
    let shown_token = app.config().needs_token().then_some(headers);
    let listener = Listener { reader, app, peer, rights, shown_token };
    let messages = stream::unfold(listener, async |mut listener| Some((listener.next_event().await?, listener)));
    let events = stream::once(async { Event::default().comment("connected") }).chain(messages);
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // Without this header, nginx holds events back until they fill its buffer.
    Ok(([("x-accel-buffering", "no")], events))
}

struct Listener {
    reader: StreamReader,
    app: Arc<App>,
    peer: Arc<Peer>,
    rights: Rights,
    /// The request's headers, if it needed a token.
    shown_token: Option<HeaderMap>,
}

impl Listener {
    /// `None` ends the stream.
    async fn next_event(&mut self) -> Option<Event> {
        let mut stopping = self.app.process.stopping.subscribe();
        loop {
            let received = tokio::select! {
                received = self.reader.messages.recv() => received,
                _ = stopping.wait_for(|stopping| *stopping) => return None,
                () = self.peer.left() => return None,
            };
            if self.is_revoked() {
                return None;
            }
            match received {
                Ok(message) => match self.event_of(&message) {
                    Some(event) => return Some(event),
                    None => continue,
                },
                Err(RecvError::Lagged(missed)) => {
                    self.app.metrics.dropped("stream").inc_by(missed);
                    return Some(Event::default().event("lagged").data(format!("{{\"missed\":{missed}}}")));
                }
                Err(RecvError::Closed) => return None,
            }
        }
    }

    fn is_revoked(&self) -> bool {
        let still_holds = |headers| Rights::of(&self.app.config(), headers).as_ref() == Some(&self.rights);
        !self.shown_token.as_ref().is_none_or(still_holds)
    }

    /// `None` for one that is not for this reader.
    fn event_of(&self, message: &str) -> Option<Event> {
        let (name, rest) = message.split_once(' ').filter(|(name, _)| !name.contains(['\r', '\n']))?;
        let (user, data) = rest.split_once(' ')?;
        let is_own = |member: &Arc<str>| hex::encode(&**member) == user;
        self.rights.member().is_none_or(is_own).then(|| Event::default().event(name).data(data))
    }
}
