//! OTLP over HTTP: a request's body and the replies to it, in protobuf or JSON. No error quotes the body.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use prost::Message;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::messages::{ExportRequest, ExportResponse, PartialSuccess};
use super::weight::{self, Weight};
use crate::engine::event::{Json, text};

const MAX_INFLATED_BYTES: usize = 32 << 20;
const MAX_DECODED_BYTES: usize = 256 << 20;
const MAX_DEPTH: usize = 96;
/// The Collector's batches have 8,192.
const MAX_SPANS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtlpEncoding {
    Protobuf,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}; export smaller batches")]
    TooLarge(String),
}

/// `google.rpc.OtlpStatus`, the body of every refusal. OTLP makes no use of its other fields.
#[derive(Message, Serialize, ToSchema)]
pub struct OtlpStatus {
    #[prost(string, tag = "2")]
    message: String,
}

impl OtlpEncoding {
    pub fn of(content_type: &str) -> Option<Self> {
        let essence = content_type.split(';').next()?.trim();
        [Self::Protobuf, Self::Json].into_iter().find(|format| format.content_type().eq_ignore_ascii_case(essence))
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    pub fn decode(self, body: &[u8]) -> Result<ExportRequest, BodyError> {
        let request = match self {
            Self::Protobuf => {
                check(weight::of_protobuf(body, MAX_DEPTH))?;
                ExportRequest::decode(body).map_err(|error| BodyError::Invalid(error.to_string()))?
            }
            Self::Json => decode_json(body)?,
        };
        let scopes = request.resource_spans.iter().flat_map(|resource| &resource.scope_spans);
        match scopes.map(|scope| scope.spans.len()).sum() {
            ..=MAX_SPANS => Ok(request),
            _ => Err(BodyError::TooLarge(format!("the request has over {MAX_SPANS} spans"))),
        }
    }

    /// `rejected` has the cause for each span that was not taken.
    pub fn success(self, rejected: &[&str]) -> Vec<u8> {
        let partial_success = rejected
            .first()
            .map(|cause| PartialSuccess { rejected_spans: rejected.len() as i64, error_message: cause.to_string() });
        match (self, partial_success) {
            (Self::Protobuf, partial_success) => ExportResponse { partial_success }.encode_to_vec(),
            (Self::Json, None) => b"{}".into(),
            // Protobuf's JSON has 64-bit numbers as strings, which the derived form does not.
            (Self::Json, Some(PartialSuccess { rejected_spans, error_message })) => {
                let partial = json!({"rejectedSpans": rejected_spans.to_string(), "errorMessage": error_message});
                json!({"partialSuccess": partial}).to_string().into()
            }
        }
    }

    pub fn failure(self, message: String) -> Vec<u8> {
        match self {
            Self::Protobuf => OtlpStatus { message }.encode_to_vec(),
            Self::Json => json!(OtlpStatus { message }).to_string().into(),
        }
    }
}

pub fn inflate(body: &[u8]) -> Result<Vec<u8>, BodyError> {
    let mut plain = Vec::new();
    match MultiGzDecoder::new(body).take(MAX_INFLATED_BYTES as u64 + 1).read_to_end(&mut plain) {
        Ok(..=MAX_INFLATED_BYTES) => Ok(plain),
        Ok(_) => Err(BodyError::TooLarge(format!("the body inflates to over {} MiB", MAX_INFLATED_BYTES >> 20))),
        Err(error) => Err(BodyError::Invalid(format!("invalid gzip: {error}"))),
    }
}

fn check(weight: Weight) -> Result<(), BodyError> {
    if weight.depth > MAX_DEPTH {
        return Err(BodyError::Invalid(format!("the body is nested more than {MAX_DEPTH} levels deep")));
    }
    if weight.bytes > MAX_DECODED_BYTES {
        return Err(BodyError::TooLarge(format!("the body would decode into over {} MiB", MAX_DECODED_BYTES >> 20)));
    }
    Ok(())
}

fn decode_json(body: &[u8]) -> Result<ExportRequest, BodyError> {
    let json = text::decode(body);
    check(weight::of_json(&json))?;
    // The derived types would take a list for a message's fields in order.
    if json.trim_start().starts_with('[') {
        return Err(BodyError::Invalid(
            "invalid OTLP JSON: expected an object with `resourceSpans`, not a list".into(),
        ));
    }
    let request: ExportRequest = text::parse(&json).map_err(|error| {
        let cause =
            if error.is_data() { "a field is missing or of the wrong type".into() } else { text::cause(&error) };
        BodyError::Invalid(format!("invalid OTLP JSON near line {}, column {}: {cause}", error.line(), error.column()))
    })?;
    // A first span with its trace's id shows that the names are right, which spares a second pass over the body.
    let first = request.resource_spans.first().and_then(|resource| resource.scope_spans.first()?.spans.first());
    if first.is_some_and(|span| !span.trace_id.is_empty()) {
        return Ok(request);
    }
    match misnamed_in(&text::parse(&json).unwrap_or_default(), &["resourceSpans", "scopeSpans", "spans", "traceId"]) {
        Some(name) => {
            Err(BodyError::Invalid(format!("invalid OTLP JSON: expected `{name}`; its names are in camelCase")))
        }
        None => Ok(request),
    }
}

/// OTLP says to ignore unknown fields, so a body with the wrong names would pass for one with no spans. Returns the name
/// along `path` that is missing where something else stands in its place.
fn misnamed_in(message: &Json, path: &[&'static str]) -> Option<&'static str> {
    let (name, rest) = path.split_first()?;
    if !message[*name].is_null() {
        return misnamed_in(&message[*name].first(), rest);
    }
    let stands_in = |other: &str| match *name {
        "traceId" => other == "trace_id",
        _ => other != *name && !["resource", "scope", "schemaUrl"].contains(&other),
    };
    message.each_field().any(|(other, _)| stands_in(&other)).then_some(name)
}
