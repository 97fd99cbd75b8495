//! Reads a request's body within the limits on its size, its time, and the memory of all bodies together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures_util::{FutureExt, StreamExt};
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::App;
use super::error::ApiError;
use crate::engine::event::text;

const MAX_BYTES: usize = 32 << 20;
const ROOM_KIB: usize = 256 << 10;
/// A larger body takes long enough to parse that other requests must not wait behind it.
const SMALL_BYTES: usize = 64 << 10;

/// What large bodies may take up at once.
pub struct BodyRoom {
    kibibytes: Semaphore,
    parsers: Semaphore,
}

impl Default for BodyRoom {
    fn default() -> Self {
        Self { kibibytes: Semaphore::new(ROOM_KIB), parsers: Semaphore::new(2) }
    }
}

/// The error never quotes the body.
pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    text::parse(&text::decode(body)).map_err(|error| format!("invalid JSON: {}", text::cause(&error)))
}

/// A body that has arrived. It holds its share of the memory for bodies until it is dropped.
pub struct Received<'a> {
    app: &'a Arc<App>,
    bytes: Bytes,
    is_small: bool,
    _room: Option<SemaphorePermit<'a>>,
}

impl Received<'_> {
    /// For a body that may stand for far more than its size.
    pub fn taken_as_large(self) -> Self {
        Self { is_small: false, ..self }
    }

    /// The bytes go with this, so that they are not held beside what is made of them.
    pub async fn parse<T: Send + 'static>(
        &mut self,
        parse: impl FnOnce(&App, &[u8]) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let bytes = std::mem::take(&mut self.bytes);
        self.work(move |app| parse(app, &bytes)).await
    }

    /// Does work whose time grows with the body.
    pub async fn work<T: Send + 'static>(&self, work: impl FnOnce(&App) -> T + Send + 'static) -> Result<T, ApiError> {
        if self.is_small {
            return Ok(work(self.app));
        }
        let (_turn, app) = (self.app.bodies.parsers.acquire().await, self.app.clone());
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(|_| ApiError(StatusCode::INTERNAL_SERVER_ERROR, "the body could not be processed".into()))
    }
}

impl App {
    pub(super) async fn receive<'a>(self: &'a Arc<Self>, body: Body) -> Result<Received<'a>, ApiError> {
        let limit = Duration::from_secs(self.config().limits.request_seconds);
        let late = |_| {
            self.caps.note("refused a body that was too slow to arrive; see limits.request_seconds");
            ApiError(StatusCode::REQUEST_TIMEOUT, format!("the body took over {} s to arrive", limit.as_secs()))
        };
        let mut reading = std::pin::pin!(self.read(body));
        // Most bodies are there already, and need no timer.
        let (bytes, _room) = match (&mut reading).now_or_never() {
            Some(read) => read?,
            None => tokio::time::timeout(limit, reading).await.map_err(late)??,
        };
        Ok(Received { app: self, is_small: bytes.len() <= SMALL_BYTES, bytes, _room })
    }

    async fn read(&self, body: Body) -> Result<(Bytes, Option<SemaphorePermit<'_>>), ApiError> {
        let too_large = || {
            self.caps.note("refused a body that is over the limit of size");
            ApiError(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {} MiB", MAX_BYTES >> 20))
        };
        let size = body.size_hint();
        if size.lower() > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut room, mut chunks) = (Vec::new(), None::<SemaphorePermit>, body.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| ApiError::bad("the body was cut off"))?;
            // Most come in one piece, which needs no copy.
            if size.exact() == Some(chunk.len() as u64) && chunk.len() <= SMALL_BYTES {
                return Ok((chunk, None));
            }
            if bytes.len() + chunk.len() > MAX_BYTES {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
            if bytes.len() > SMALL_BYTES {
                let busy = |_| {
                    self.caps.note("refused a large body, as too many are arriving at once");
                    ApiError(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "too many large bodies are arriving at once; try again".into(),
                    )
                };
                let needed = (bytes.len() >> 10) - room.as_ref().map_or(0, SemaphorePermit::num_permits);
                let mut more = self.bodies.kibibytes.try_acquire_many(needed as u32).map_err(busy)?;
                room.take().into_iter().for_each(|held| more.merge(held));
                room = Some(more);
            }
        }
        Ok((bytes.into(), room))
    }
}
