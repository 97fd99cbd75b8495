//! Past a limit comes a quick, clear refusal; below it, what real clients send is taken.

use serde_json::json;

use crate::server::connections::exchange;
use crate::support::{Home, call, event, eventually, injected, ran, score, with};

#[test]
fn what_is_too_large_is_refused_by_name() {
    let server = Home::new().serve("memory");
    let labels: serde_json::Map<_, _> = (0..17).map(|number| (number.to_string(), json!("x"))).collect();
    let deep =
        format!(r#"{{"session":"s","type":"tool_call","tool":"t","input":{}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    for (body, status, cause) in [
        (call(&"s".repeat(257), "ls").to_string(), 400, "`session` is 257 bytes long; the limit is 256"),
        (with(call("s", "ls"), json!({ "labels": labels })).to_string(), 400, "`labels` has 17 pairs"),
        (with(call("s", "ls"), json!({"labels": {"a": "x".repeat(257)}})).to_string(), 400, "longer than 256 bytes"),
        (deep, 400, "nested more than 128 levels"),
        ("{}\n".repeat(10_001), 413, "10000 events"),
    ] {
        let reply = server.request("POST", "/events", body);
        assert!(reply.0 == status && reply.1["error"].as_str().unwrap().contains(cause), "{reply:?}");
    }
    let announce = |path| {
        exchange(&server, &format!("POST {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: 33554433\r\n\r\n"))
    };
    assert!(
        announce("/events").contains("over the limit of 32 MiB")
            && announce("/hooks/codex").starts_with("HTTP/1.1 204")
    );
}

#[test]
fn what_real_clients_send_is_taken() {
    let server = Home::new().serve("memory");
    let odd = "\u{FEFF}{\"session\":7,\"type\":\"tool_result\",\"call_id\":1,\"agent\":null,\"output\":[\"cut \\ud83d\",NaN]}";
    assert_eq!(server.request("POST", "/events", odd).1["session"], "7");
    assert_eq!(server.post(&ran("s", "cat big.log", &"0123456789abcde\n".repeat(330_000)))["health"], 1.0);
}

#[test]
fn the_oldest_sessions_and_agents_go_first_and_are_counted() {
    let server = Home::configured("stall_seconds = 1\nlimits.sessions = 2").serve("memory");
    server.post_all(&["a", "b", "c"].map(|session| event(session, "turn_end", json!({}))));
    eventually("the drop", || (server.metric("dropped_total{where=\"store\"}") == 1.0).then_some(()));
    assert_eq!(server.request("GET", "/sessions/a", "").0, 404);
    server.post_all(&Vec::from_iter((0..70).map(|agent| with(call("c", "ls"), json!({ "agent": agent })))));
    let view = server.get("/sessions/c");
    assert_eq!(
        (view["agents"].as_array().unwrap().len(), &view["calls"], &view["dropped"]),
        (64, &json!(70), &json!(7))
    );
}

#[test]
fn calls_past_the_cap_of_a_step_are_counted_once() {
    let server = Home::new().serve("memory");
    let entry =
        |n| json!({"tool_name": "Read", "tool_use_id": n, "tool_input": {"file_path": n}, "tool_response": "a"});
    let batch = json!({"session_id": "hook", "hook_event_name": "PostToolBatch", "tool_calls": Vec::from_iter((0..1300).map(entry))});
    (0..2).for_each(|_| _ = server.request("POST", "/hooks/claude-code", batch.to_string()));
    for (session, has_ids) in [("ids", true), ("plain", false)] {
        let id = |n: usize| json!({"call_id": has_ids.then_some(n)});
        let calls = (0..1300).map(|n| with(call(session, &format!("cat {n}.txt")), id(n)));
        let results = (0..1300).map(|n| event(session, "tool_result", id(n)));
        server.post_all(&Vec::from_iter(
            [event(session, "assistant_message", json!({}))].into_iter().chain(calls).chain(results),
        ));
    }
    assert_eq!(["hook", "ids", "plain"].map(|id| server.get(&format!("/sessions/{id}"))["calls"].clone()), [1300; 3]);
}

#[test]
fn with_more_subagents_than_can_be_followed_most_still_are() {
    let events = Vec::from_iter((0..6 * 200).map(|n| with(call("s", "make"), json!({"agent": n % 200}))));
    assert!(injected(&score("", &events), "STOP.").len() >= 56);
}
