//! Huge inputs are read in a small multiple of their size.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::{Home, PROGRAM, Server, json_lines, ran};

fn peak_bytes(server: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

#[test]
fn rows_of_json_build_no_tree_wherever_they_stand() {
    let rows = format!("[{}]", vec![r#"{"x":1}"#; 250_000].join(","));
    let call = json!({"tool_name": "query", "tool_input": {"rows": "ROWS"}, "tool_response": "ok"});
    for (path, body) in [
        ("/events", json!({"session": "s", "type": "tool_result", "tool": "query", "output": "ROWS"})),
        ("/events", json!([{"session": "s", "type": "tool_call", "tool": "insert", "input": {"rows": "ROWS"}}])),
        ("/events", json!({"session": "s", "type": "user_message", "text": "ROWS"})),
        ("/events", json!({"session": "s", "type": "turn_end", "labels": {"a": "ROWS"}})),
        ("/hooks/claude-code", json!({"session_id": "s", "hook_event_name": "PostToolBatch", "tool_calls": [call]})),
        (
            "/hooks/codex",
            json!({"session_id": "s", "hook_event_name": "PostToolUse", "tool_name": "q", "tool_response": "ROWS"}),
        ),
    ] {
        let server = Home::new().serve("memory");
        server.request(
            "POST",
            path,
            body.to_string().replace("\"ROWS\"", &format!("[{}]", vec!["1"; 40_000].join(","))),
        );
        let (before, body) = (peak_bytes(&server), body.to_string().replace("\"ROWS\"", &rows));
        assert!(server.request("POST", path, &body).0 < 500);
        let grown = peak_bytes(&server) - before;
        assert!(grown <= 5 * body.len(), "{grown} bytes for {}", &body[..80]);
    }
}

#[test]
fn a_log_is_never_held_whole() {
    let (home, output) = (Home::new(), "x".repeat(200_000));
    let line = json!({"type": "user", "sessionId": "s", "toolUseResult": output, "message": {"role": "user", "content": "Go"}});
    let event = crate::support::with(ran("s", "ls", "a"), json!({ "unknown": output }));
    home.write("transcript.jsonl", format!("{line}\n").repeat(200));
    home.write("array.json", format!("[{}]", vec![event.to_string(); 200].join(",")));
    // 40 MB each, in 24 MB. Address space that the allocator only reserves would count against the limit.
    let script = format!(
        "ulimit -d 24000; MIMALLOC_ARENA_RESERVE=0 RAYON_NUM_THREADS=1 exec '{PROGRAM}' replay --json transcript.jsonl array.json"
    );
    let output = home.command("/bin/sh").args(["-c", &script]).output().unwrap();
    let events = json_lines(&String::from_utf8(output.stdout).unwrap())
        .iter()
        .map(|row| row["events"].clone())
        .collect::<Vec<_>>();
    assert_eq!(events, [201, 200], "{}", String::from_utf8_lossy(&output.stderr));
}
