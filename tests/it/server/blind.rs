//! What a session lacks is said, and so is what the server passes over.

use serde_json::json;

use crate::support::{Home, event, ran};

#[test]
fn a_session_names_the_evidence_that_it_lacks_and_what_would_mend_that() {
    let server = Home::new().serve("memory");
    server.post_all(&vec![event("dark", "tool_call", json!({"tool": "book"})); 4]);
    server.post(&event("dark", "turn_end", json!({})));
    server.post_all(&[
        event("lit", "user_message", json!({"text": "Build it."})),
        event("lit", "assistant_message", json!({"usage": {"input_tokens": 9}})),
        ran("lit", "make", "built"),
        event("lit", "turn_end", json!({})),
    ]);
    assert_eq!(server.get("/sessions/lit")["blind"], json!([]));
    assert_eq!(server.get("/sessions/dark")["blind"], json!(["arguments", "results", "usage", "prompts"]));
    server.post(&event("dark", "turn_end", json!({})));
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    assert!(home.run(&["sessions"]).ok().contains("Blind to arguments"));
    for command in [&["sessions", "dark"][..], &["doctor"]] {
        assert!(home.run(command).stdout.contains("Send `input` with each `tool_call`"), "{command:?}");
    }
}

#[test]
fn a_payload_that_is_passed_over_is_logged_once() {
    let server = Home::new().serve("memory");
    for _ in 0..3 {
        assert_eq!(server.request("POST", "/hooks/codex", "[]").0, 204);
    }
    assert_eq!(server.stop().matches("it is not a JSON object").count(), 1);
}

#[test]
fn the_end_of_a_session_that_never_began_makes_none() {
    let server = Home::new().serve("memory");
    server.request("POST", "/hooks/claude-code", r#"{"hook_event_name": "SessionEnd", "session_id": "s"}"#);
    assert!(server.ids("").is_empty());
}
