//! Huge inputs are read in a small multiple of their size.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Home, PROGRAM, json_lines, ran};

fn peak_bytes(process: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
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
        let (before, body) = (peak_bytes(server.process.0.id()), body.to_string().replace("\"ROWS\"", &rows));
        assert!(server.request("POST", path, &body).0 < 500);
        let grown = peak_bytes(server.process.0.id()) - before;
        assert!(grown <= 5 * body.len(), "{grown} bytes for {}", &body[..80]);
    }
}

#[test]
fn a_log_is_never_held_whole() {
    let (home, output) = (Home::new(), "x".repeat(200_000));
    let line = json!({"type": "user", "sessionId": "s", "toolUseResult": output, "message": {"role": "user", "content": "Go"}});
    let event = crate::support::with(ran("s", "ls", "a"), json!({ "unknown": output }));
    let message = json!({"info": {"role": "user", "summary": output}, "parts": []});
    for (opening, record, closing) in [
        ("", format!("{line}\n"), ""),
        ("[", format!("{event},"), "{}]"),
        (r#"{"info":{"projectID":"p","time":{}},"messages":["#, format!("{message},"), "{}]}"),
    ] {
        let mut command = home.command(PROGRAM);
        let mut replay =
            command.args(["replay", "--json", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut log = replay.stdin.take().unwrap();
        // A pipe holds less than one record, so nearly all that was written has been read.
        let mut peak_after = |text: String| {
            log.write_all(text.as_bytes()).unwrap();
            peak_bytes(replay.id())
        };
        let (early, late) = (peak_after(opening.to_owned() + &record.repeat(50)), peak_after(record.repeat(200)));
        assert!(late < early + 50 * record.len(), "{early} bytes, then {late}");
        log.write_all(closing.as_bytes()).unwrap();
        drop(log);
        let rows = json_lines(&String::from_utf8(replay.wait_with_output().unwrap().stdout).unwrap());
        assert!(rows[0]["events"].as_u64() >= Some(250), "{rows:?}");
    }
}
