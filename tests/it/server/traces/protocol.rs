//! The formats, the replies and the limits of OTLP over HTTP.

use std::io::Write;

use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use prost::Message;
use serde_json::{Value, json};

use super::spans::{JSON, Shape, Trace, attributes, export, healthy, request};
use crate::support::{Home, Server, with};

const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");
const GZIP: (&str, &str) = ("content-encoding", "gzip");

/// `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

fn post(server: &Server, headers: &[(&str, &str)], body: &[u8]) -> ureq::http::Response<Vec<u8>> {
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let request = client.post(format!("{}/v1/traces", server.url));
    let reply = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send(body);
    reply.unwrap().map(|mut body| body.read_to_vec().unwrap())
}

/// The status and the message, which must be in the request's format.
fn refusal(server: &Server, headers: &[(&str, &str)], body: &[u8]) -> (u16, String) {
    let reply = post(server, headers, body);
    let is_protobuf = headers.contains(&PROTOBUF);
    assert_eq!(reply.headers()["content-type"], if is_protobuf { PROTOBUF.1 } else { JSON.1 });
    let message = match is_protobuf {
        true => Status::decode(&reply.body()[..]).unwrap().message,
        false => serde_json::from_slice::<Value>(reply.body()).unwrap()["message"].as_str().unwrap().into(),
    };
    (reply.status().as_u16(), message)
}

fn protobuf(spans: &[Value]) -> Vec<u8> {
    serde_json::from_value::<ExportTraceServiceRequest>(request(spans)).unwrap().encode_to_vec()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// `bytes` as the field of each tag in turn, from the innermost.
fn within(tags: impl IntoIterator<Item = u32>, bytes: Vec<u8>) -> Vec<u8> {
    tags.into_iter().fold(bytes, |inner, tag| {
        let mut outer = Vec::new();
        prost::encoding::bytes::encode(tag, &inner, &mut outer);
        outer
    })
}

#[test]
fn each_format_is_read_and_answered_in_kind() {
    let server = Home::new().serve("memory");
    for number in 1..=4 {
        let spans = Trace::of(number, Shape::Pydantic, None, &healthy()).spans;
        let (kind, body, want) = match number % 2 {
            0 => (PROTOBUF, protobuf(&spans), ""),
            _ => (("content-type", "Application/JSON; charset=utf-8"), request(&spans).to_string().into(), "{}"),
        };
        let reply = if number > 2 { post(&server, &[kind, GZIP], &gzip(&body)) } else { post(&server, &[kind], &body) };
        assert_eq!((reply.status().as_u16(), &reply.body()[..]), (200, want.as_bytes()));
        assert!(kind.1.to_lowercase().starts_with(reply.headers()["content-type"].to_str().unwrap()));
    }
    assert_eq!([post(&server, &[PROTOBUF], b"").status(), post(&server, &[JSON], b"{}").status()], [200, 200]);
    let sessions = server.get("/sessions")["sessions"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(sessions.iter().map(|view| &view["calls"])), [24; 4]);
}

#[test]
fn json_is_read_as_exporters_write_it() {
    let server = Home::new().serve("memory");
    let call = |number: u64| {
        let arguments = json!({"kvlistValue": {"values": [{"key": "room", "value": {"intValue": 7}}]}});
        let mut pairs = attributes(json!({"gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": 42}));
        pairs.as_array_mut().unwrap().extend([
            json!({"key": "gen_ai.tool.call.arguments", "value": arguments}),
            json!({"key": "gen_ai.tool.call.result", "value": {"stringValue": "cut off: HALF"}}),
            json!({"key": "none", "value": {"arrayValue": {}}}),
            json!({"key": "nan", "value": {"doubleValue": "NaN"}}),
            json!({"key": "null", "value": {"kvlistValue": {"values": null}}}),
            json!({"key": "empty", "value": {}}),
        ]);
        json!({
            "traceId": "AB".repeat(16), "spanId": format!("{number:016X}"), "parentSpanId": null, "unknown": [1],
            "name": "execute_tool book", "startTimeUnixNano": number * 1000, "endTimeUnixNano": number * 1000 + 1,
            "attributes": pairs, "status": {}, "events": null,
        })
    };
    let body =
        json!({"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": Vec::from_iter((1..=6).map(call))}]}]});
    let reply = post(&server, &[JSON], format!("{body:#}").replace("HALF", r"\ud83d").as_bytes());
    assert_eq!(String::from_utf8_lossy(reply.body()), "{}");
    assert!(server.get("/sessions/42")["last_stop"]["detail"].as_str().unwrap().starts_with("book was called"));
}

#[test]
fn unusable_spans_are_counted_and_the_others_are_taken() {
    let server = Home::new().serve("memory");
    let mut spans = Trace::of(1, Shape::Pydantic, Some("c"), &[]).spans;
    spans.push(with(spans[0].clone(), json!({"traceId": "ab"})));
    spans.extend(Trace::of(2, Shape::Pydantic, Some(&"c".repeat(257)), &[]).spans);
    let cause = "a span's trace id must be 16 bytes, not all zero";
    let reply = server.try_request("POST", "/v1/traces", &[JSON], request(&spans).to_string().as_bytes()).unwrap();
    assert_eq!(reply, (200, json!({"partialSuccess": {"rejectedSpans": "3", "errorMessage": cause}})));
    let reply = ExportTraceServiceResponse::decode(&post(&server, &[PROTOBUF], &protobuf(&spans)).body()[..]).unwrap();
    assert_eq!(reply.partial_success.map(|part| (part.rejected_spans, part.error_message)), Some((3, cause.into())));
    assert_eq!((server.ids(""), server.metric(r#"spans_total{outcome="rejected"}"#)), (vec!["c".into()], 6.0));
}

#[test]
fn a_bad_request_gets_a_status_that_names_the_cause_and_quotes_nothing() {
    let server = Home::new().serve("memory");
    let empty_attributes = within([2, 2, 1], [0x4A, 0].repeat(2_000_000));
    let deep_value = within([1, 5].repeat(60).into_iter().chain([2, 9, 2, 2, 1]), Vec::new());
    let zeros = format!(r#"{{"resourceSpans": [{}{{}}]}}"#, "{},".repeat(2_000_000));
    for (headers, body, status, cause) in [
        (&[PROTOBUF][..], b"\x0a\x7fzanzibar".to_vec(), 400, "failed to decode"),
        (
            &[JSON],
            br#"{"resourceSpans": "zanzibar"}"#.into(),
            400,
            "column 28: a field is missing or of the wrong type",
        ),
        (&[JSON], b"{zanzibar".into(), 400, "key must be a string"),
        (&[JSON], b" []".into(), 400, "not a list"),
        (&[JSON, GZIP], b"zanzibar, and no gzip".into(), 400, "invalid gzip"),
        (&[JSON, GZIP], gzip(b"{}")[..14].into(), 400, "invalid gzip"),
        (&[PROTOBUF], deep_value, 400, "nested more than 96"),
        (&[JSON], "[".repeat(100_000).into(), 400, "nested more than 96"),
        (&[PROTOBUF, GZIP], gzip(&[0; 1 << 20]).repeat(33), 413, "inflates to over 32 MiB"),
        (&[PROTOBUF], empty_attributes, 413, "decode into over 256 MiB"),
        (&[JSON], zeros.into(), 413, "decode into over 256 MiB"),
        (&[PROTOBUF], within([2, 1], [0x12, 0].repeat(10_001)), 413, "over 10000 spans"),
        (&[("content-type", "text/plain")], b"{}".into(), 415, "Content-Type"),
        (&[PROTOBUF, ("content-encoding", "zstd")], Vec::new(), 415, "Content-Encoding"),
    ] {
        let got = refusal(&server, headers, &body);
        assert!(got.0 == status && got.1.contains(cause) && !got.1.contains("zanzibar"), "{cause}: {got:?}");
    }
    assert_eq!((server.request("GET", "/v1/traces", "").0, server.ids("").len()), (405, 0));
}

#[test]
fn the_token_and_the_origin_are_checked() {
    let server = Home::new().set("DE_MONITOR_TOKEN", "a-token-of-some-length").serve("memory");
    let token = ("authorization", "Bearer a-token-of-some-length");
    assert_eq!(post(&server, &[PROTOBUF, token], b"").status(), 200);
    assert_eq!(post(&server, &[PROTOBUF], b"").headers()["www-authenticate"], "Bearer");
    let (unnamed, foreign) = (refusal(&server, &[PROTOBUF], b""), [JSON, token, ("origin", "https://example.com")]);
    assert!(unnamed.0 == 401 && unnamed.1.contains("Bearer") && refusal(&server, &foreign, b"{}").0 == 403);
    assert_eq!(refusal(&Home::new().serve("memory"), &[JSON, ("host", "example.com")], b"{}").0, 403);
}

#[test]
fn a_span_may_be_its_own_ancestor() {
    let server = Home::new().serve("memory");
    let mut trace = Trace::new(1, Shape::Plain, None);
    let [first, second, call] = [(); 3].map(|()| trace.begin());
    trace.end(first, second.0, "other", json!({}));
    trace.end(second, first.0, "other", json!({}));
    trace.end(call, first.0, "execute_tool", json!({"gen_ai.tool.name": "book"}));
    export(&server, &trace.spans);
    assert_eq!(server.get(&format!("/sessions/{}", trace.id))["calls"], 1);
}

#[test]
fn json_with_other_names_is_refused_with_the_name_that_it_lacks() {
    let server = Home::new().serve("memory");
    for (body, name) in [
        (json!({"resource_spans": [{}]}), "resourceSpans"),
        (json!({"resourceSpans": [{"instrumentationLibrarySpans": [{}]}]}), "scopeSpans"),
    ] {
        let (status, message) = refusal(&server, &[JSON], body.to_string().as_bytes());
        assert!(status == 400 && message.contains(name), "{message}");
    }
}
