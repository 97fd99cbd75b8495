//! Cursor, on payloads in the shape of its published reference.

use serde_json::{Value, json};

use crate::support::{Home, Server, with};

fn start() -> (Server, Home) {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    (server, home)
}

fn payload(event: &str, fields: Value) -> Value {
    let common = json!({
        "hook_event_name": event, "conversation_id": "c", "generation_id": "g", "model": "gpt-5",
        "cursor_version": "2.4.0", "workspace_roots": ["/srv/shop"], "transcript_path": null,
    });
    with(common, fields)
}

fn shell(number: u32, command: &str, code: i32, printed: &str) -> Value {
    let output = json!({"exitCode": code, "stdout": printed}).to_string();
    let call = json!({"tool_name": "Shell", "tool_use_id": format!("t{number}"), "tool_input": {"command": command}});
    payload("postToolUse", with(call, json!({ "tool_output": output })))
}

fn hook(home: &Home, payload: &Value) -> Value {
    serde_json::from_str(&home.feed(&["hook", "cursor"], payload.to_string().as_bytes()).ok()).unwrap_or_default()
}

#[test]
fn a_loop_is_stopped_and_varied_work_is_not() {
    let (server, home) = start();
    hook(&home, &payload("beforeSubmitPrompt", json!({"prompt": "Fix the build."})));
    assert!((0..6).all(|n| hook(&home, &shell(n, &format!("cat {n}.txt"), 0, &format!("line {n}"))).is_null()));
    let reply = (6..12).map(|n| hook(&home, &shell(n, "make", 2, "no rule"))).find(|reply| !reply.is_null());
    assert!(reply.unwrap()["additional_context"].as_str().unwrap().starts_with("STOP. Shell (make)"));
    let view = server.get("/sessions/c");
    assert_eq!(json!([view["host"], view["cwd"], view["blind"]]), json!(["cursor", "/srv/shop", ["usage"]]));
}

#[test]
fn a_false_claim_is_sent_back_once() {
    let (_server, home) = start();
    hook(&home, &payload("beforeSubmitPrompt", json!({"prompt": "Fix the tests."})));
    hook(&home, &shell(1, "pytest", 1, "1 failed, 3 passed"));
    let end = |loops: u32| {
        hook(&home, &payload("afterAgentResponse", json!({"text": "All tests pass now."})));
        hook(&home, &payload("stop", json!({"status": "completed", "loop_count": loops})))
    };
    assert!(end(0)["followup_message"].as_str().unwrap().starts_with("STOP. "));
    assert!(end(1).is_null());
}

#[test]
fn claudes_hooks_make_no_session_when_cursor_runs_them() {
    let (server, home) = start();
    let payload = with(shell(1, "make", 0, ""), json!({"session_id": "c"}));
    assert_eq!(home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok(), "");
    assert!(server.ids("").is_empty());
}
