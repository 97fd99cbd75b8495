//! `POST /v1/traces`: OTLP over HTTP. A request is answered once its spans are read, and they are scored a moment later.

mod scoring;
mod spool;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

pub use self::scoring::{Inbox, SpanScorer};
use super::App;
use super::error::ApiError;
use super::rights::Rights;
use crate::otlp::reader::{self, Export};
use crate::otlp::wire::{self, BodyError, OtlpEncoding, OtlpStatus};

pub const PATH: &str = "/v1/traces";

/// Take OpenTelemetry traces
///
/// OTLP over HTTP, with `Content-Encoding: gzip` or none. GenAI spans are scored as events that cannot inject. A reply
/// has the request's content type. A server that is too busy answers 429 or 503, which exporters try again.
#[utoipa::path(post, path = "/v1/traces", request_body(
    description = "An `ExportTraceServiceRequest`",
    content((Object = "application/json"), ("application/x-protobuf")),
), responses(
    (status = 200, description = "An `ExportTraceServiceResponse`, whose `partialSuccess` counts the spans that are unusable",
        content((Object = "application/json"), ("application/x-protobuf"))),
    (status = 400, description = "The body is malformed",
        content((OtlpStatus = "application/json"), ("application/x-protobuf"))),
    (status = 413, description = "The body is too large, inflated or decoded, or has too many spans",
        content((OtlpStatus = "application/json"), ("application/x-protobuf"))),
    (status = 415, description = "Another content type or encoding",
        content((OtlpStatus = "application/json"), ("application/x-protobuf"))),
))]
pub async fn post_traces(
    State(app): State<Arc<App>>,
    Extension(rights): Extension<Rights>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    // The body is read first, or a client that is still sending it would never see a refusal.
    let mut received = app.receive(body).await?;
    let unsupported = |cause: &str| ApiError(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause.into());
    let format = format_of(&headers)
        .ok_or_else(|| unsupported("the Content-Type must be application/x-protobuf or application/json"))?;
    let is_gzip =
        match headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"" | b"identity") => false,
            Some(b"gzip" | b"x-gzip") => true,
            Some(_) => return Err(unsupported("the Content-Encoding must be gzip, or absent")),
        };
    if is_gzip {
        received = received.taken_as_large();
    }
    let rejected = received.parse(move |app, body| app.accept(&rights, format, is_gzip, body)).await??;
    Ok(([(header::CONTENT_TYPE, format.content_type())], format.success(&rejected)).into_response())
}

fn format_of(headers: &HeaderMap) -> Option<OtlpEncoding> {
    OtlpEncoding::of(headers.get(header::CONTENT_TYPE)?.to_str().ok()?)
}

pub fn reply_format(headers: &HeaderMap) -> OtlpEncoding {
    format_of(headers).unwrap_or(OtlpEncoding::Json)
}

/// Any refusal on this route, those of the access checks too, in the shape that OTLP asks for.
pub async fn restate(refusal: Response, format: OtlpEncoding) -> Response {
    let (mut head, body) = refusal.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let error: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(format.content_type()));
    if matches!(head.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        head.headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    Response::from_parts(head, format.failure(error["error"].as_str().unwrap_or_default().into()).into())
}

impl App {
    /// Returns the cause for each span that is not taken.
    fn accept(
        &self,
        rights: &Rights,
        format: OtlpEncoding,
        is_gzip: bool,
        body: &[u8],
    ) -> Result<Vec<&'static str>, ApiError> {
        if self.traces.is_full() {
            self.caps.note("refused spans, as too many are waiting to be scored");
            return Err(ApiError(StatusCode::TOO_MANY_REQUESTS, "too many spans wait to be scored; try again".into()));
        }
        let request =
            if is_gzip { wire::inflate(body).and_then(|body| format.decode(&body)) } else { format.decode(body) };
        let request = request.map_err(|error| match error {
            BodyError::Invalid(cause) => ApiError::bad(cause),
            BodyError::TooLarge(_) => {
                self.caps.note("refused an export of traces that is too large");
                ApiError(StatusCode::PAYLOAD_TOO_LARGE, error.to_string())
            }
        })?;
        let Export { arrivals, rejected, remedies } =
            reader::read(&request, rights.member(), &self.engine(), self.store.key());
        let read = arrivals.iter().filter(|arrival| arrival.span.is_some()).count();
        for (outcome, count) in [("read", read), ("other", arrivals.len() - read), ("rejected", rejected.len())] {
            self.metrics.count_spans(outcome, count);
        }
        for cause in BTreeSet::from_iter(&rejected) {
            self.passed_over.note("a span", cause);
        }
        for remedy in remedies {
            self.passed_over.note("a call's span", &format!("it has no arguments, so no loop can be found. {remedy}"));
        }
        if read == 0 && !arrivals.is_empty() {
            self.passed_over
                .note("an export of spans", "none is an agent, a response or a call in a convention that is read");
        }
        self.hold_spans(arrivals);
        Ok(rejected)
    }
}
