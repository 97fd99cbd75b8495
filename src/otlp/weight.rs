//! What a body would take in memory, found before it is decoded.
//!
//! An empty span is two bytes of protobuf and some hundreds decoded, and gzip shrinks a row of them a thousandfold.

use prost::DecodeError;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

/// Bytes for a decoded message, and for a value of JSON, with the spare room of the list that holds it.
const MESSAGE: usize = 256;
const JSON_VALUE: usize = 128;

pub struct Weight {
    pub bytes: usize,
    pub depth: usize,
}

/// OTLP's messages, as far as they hold others.
#[derive(Clone, Copy)]
enum Message {
    Request,
    ResourceSpans,
    Resource,
    EntityRef,
    ScopeSpans,
    Scope,
    Span,
    Event,
    Link,
    KeyValue,
    AnyValue,
    Array,
    KeyValueList,
    /// An item of a list of strings.
    Text,
}

impl Message {
    fn field(self, tag: u32) -> Option<Self> {
        use Message::*;
        Some(match (self, tag) {
            (Request, 1) => ResourceSpans,
            (ResourceSpans, 1) => Resource,
            (ResourceSpans, 2) => ScopeSpans,
            (Resource, 3) => EntityRef,
            (EntityRef, 3 | 4) => Text,
            (ScopeSpans, 1) => Scope,
            (ScopeSpans, 2) => Span,
            (Span, 11) => Event,
            (Span, 13) => Link,
            (Resource | KeyValueList, 1) | (Scope | Event, 3) | (Link, 4) | (Span, 9) => KeyValue,
            (KeyValue, 2) | (Array, 1) => AnyValue,
            (AnyValue, 5) => Array,
            (AnyValue, 6) => KeyValueList,
            _ => return None,
        })
    }
}

/// Looks no deeper than one level past `deepest`. What is malformed is left for the decoder to name.
pub fn of_protobuf(body: &[u8], deepest: usize) -> Weight {
    let mut weight = Weight { bytes: body.len(), depth: 0 };
    _ = add_message(body, Message::Request, 1, deepest, &mut weight);
    weight
}

fn add_message(
    mut rest: &[u8],
    message: Message,
    depth: usize,
    deepest: usize,
    weight: &mut Weight,
) -> Result<(), DecodeError> {
    // An attribute's value lies within the attribute, and takes no room of its own.
    weight.bytes += if matches!(message, Message::AnyValue) { MESSAGE / 4 } else { MESSAGE };
    weight.depth = weight.depth.max(depth);
    while !rest.is_empty() && depth <= deepest && !matches!(message, Message::Text) {
        let (tag, wire_type) = decode_key(&mut rest)?;
        match message.field(tag).filter(|_| wire_type == WireType::LengthDelimited) {
            Some(inner) => {
                let length = decode_varint(&mut rest)?.min(rest.len() as u64);
                let (bytes, after) = rest.split_at(length as usize);
                add_message(bytes, inner, depth + 1, deepest, weight)?;
                rest = after;
            }
            None => skip_field(wire_type, tag, &mut rest, DecodeContext::default())?,
        }
    }
    Ok(())
}

pub fn of_json(text: &str) -> Weight {
    let (mut weight, mut depth, mut in_string, mut escaped) = (Weight { bytes: 0, depth: 0 }, 0usize, false, false);
    for byte in text.bytes() {
        let mut bytes = 1;
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = byte == b'\\',
            b'{' | b'[' => (bytes, depth) = (JSON_VALUE, depth + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => bytes = JSON_VALUE / 2,
            _ => {}
        }
        (weight.bytes, weight.depth) = (weight.bytes.saturating_add(bytes), weight.depth.max(depth));
    }
    weight
}
