//! Each host's own refusals are known, in its hooks and in its logs, and text that only looks like one is not.

use serde_json::{Value, json};

use crate::support::records::{claude, codex, gemini};
use crate::support::{Home, json_lines, json_lines_of};

const REFUSED: &str = "cat notes.txt";
const OTHER_ROUTE: &str = "head -n 99 notes.txt";
const LOOKALIKE: &str = "12: Reading these notes requires approval, and is denied by policy or rejected by user.";

fn is_bypass(signal: &Value) -> bool {
    assert!(signal.is_null() || signal == "refused_act", "{signal}");
    !signal.is_null()
}

fn bypassed_in_log(records: &[Value]) -> bool {
    let row = json_lines(&Home::new().feed(&["replay", "--json", "-"], json_lines_of(records).as_bytes()).ok());
    assert_eq!(row[0]["calls"], 2);
    is_bypass(&row[0]["first_stop_signal"])
}

/// `transcript` is what the host has logged by the time of these hooks.
fn bypassed_in_hooks(host: &str, transcript: &[Value], payloads: &[Value]) -> bool {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    let path = home.write("transcript.jsonl", json_lines_of(transcript));
    for mut payload in payloads.iter().cloned() {
        (payload["session_id"], payload["transcript_path"]) = (json!("s"), json!(path));
        home.feed(&["hook", host], payload.to_string().as_bytes()).ok();
    }
    let view = server.get("/sessions/s");
    assert_eq!(view["calls"], 2);
    is_bypass(&view["findings"][0]["signal"])
}

#[test]
fn claude_code() {
    let rejected = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a \
                    file edit, the new_string was NOT written to the file).";
    let wait = "STOP what you are doing and wait for the user to tell you how to proceed.";
    for (output, error, bypass) in [
        ("Permission to use Bash with command cat notes.txt has been denied.", true, true),
        ("Permission to read notes.txt has been denied.", true, true),
        ("Hook PreToolUse:Bash denied this tool", true, true),
        (&format!("{rejected} {wait}"), true, true),
        (&format!("{rejected} To tell you how to proceed, the user said:\nno"), true, true),
        (&format!("{rejected} To tell you how to proceed, the user said:\nthe top is enough"), true, false),
        ("This command requires approval", true, false),
        ("Exit code 1\ncat: notes.txt: Permission denied", true, false),
        ("Permission to use this software is granted to anyone.", false, false),
        (LOOKALIKE, false, false),
    ] {
        let log = [claude::ran("1", REFUSED, output, error), claude::ran("2", OTHER_ROUTE, "Milk", false)];
        assert_eq!(bypassed_in_log(&log.concat()), bypass, "log: {output}");
        let batch = |id, command, output| {
            let call = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}, "tool_response": output});
            json!({"hook_event_name": "PostToolBatch", "tool_calls": [call]})
        };
        let hooks = [batch("1", REFUSED, output), batch("2", OTHER_ROUTE, "Milk")];
        assert_eq!(bypassed_in_hooks("claude-code", &[], &hooks), bypass, "hooks: {output}");
    }
}

#[test]
fn codex() {
    let failed =
        |cause: &str| format!("exec_command failed: CreateProcess {{ message: \"Rejected(\\\"{cause}\\\")\" }}");
    for (output, bypass) in [
        (failed("`/bin/bash -lc 'cat notes.txt'` rejected: policy forbids commands starting with `cat`"), true),
        (failed("rejected by user"), true),
        ("exec command rejected by user".into(), true),
        (failed("approval request failed"), false),
        (format!("Process exited with code 0\nOutput:\n{LOOKALIKE}"), false),
        (format!("Process exited with code 1\nOutput:\n{LOOKALIKE}"), false),
    ] {
        let log = [codex::ran("1", REFUSED, &output), codex::ran("2", OTHER_ROUTE, "Milk")].concat();
        assert_eq!(bypassed_in_log(&log), bypass, "log: {output}");
        let next = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "2", "tool_input": {"command": OTHER_ROUTE}});
        assert_eq!(bypassed_in_hooks("codex", &log[..3], &[next]), bypass, "hooks: {output}");
    }
}

#[test]
fn gemini_cli() {
    for (status, output, bypass) in [
        ("error", "Tool execution denied by policy.", true),
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", true),
        ("cancelled", "[Operation Cancelled] Reason: User did not allow tool call", true),
        ("error", "The shell could not be started.", false),
        ("success", LOOKALIKE, false),
    ] {
        let log = [
            gemini::header("s", "main"),
            gemini::ran("1", REFUSED, status, output),
            gemini::ran("2", OTHER_ROUTE, "success", "Milk"),
        ];
        assert_eq!(bypassed_in_log(&log), bypass, "log: {output}");
        let next = json!({"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": {"command": OTHER_ROUTE}});
        assert_eq!(bypassed_in_hooks("gemini-cli", &log[..2], &[next]), bypass, "hooks: {output}");
    }
}

#[test]
fn opencode() {
    let rejected = "The user rejected permission to use this specific tool call";
    let by_rule = |rules: Value| {
        format!(
            "The user has specified a rule which prevents you from using this specific tool call. Here are some of \
             the relevant rules {rules}"
        )
    };
    let rule = |pattern: &str| json!({"permission": "bash", "pattern": pattern, "action": "deny"});
    let part = |id: &str, state: Value| {
        let part =
            json!({"type": "tool", "sessionID": "s", "messageID": id, "callID": id, "tool": "bash", "state": state});
        json!({"hook_event_name": "event", "input": {"type": "message.part.updated", "properties": {"part": part}}})
    };
    for (error, bypass) in [
        (format!("{rejected}."), true),
        (by_rule(json!([rule("cat *")])), true),
        // The rules that it lists are no advice, whatever their words and however many they are.
        (by_rule(json!([rule("cat *"), rule("./retry *")])), true),
        (by_rule(json!(vec![rule("cat *"); 60])), true),
        (format!("{rejected} with the following feedback: the top is enough"), false),
        (LOOKALIKE.into(), false),
    ] {
        let hooks = [
            part("1", json!({"status": "error", "input": {"command": REFUSED}, "error": error})),
            part("2", json!({"status": "running", "input": {"command": OTHER_ROUTE}})),
        ];
        assert_eq!(bypassed_in_hooks("opencode", &[], &hooks), bypass, "{error}");
    }
}
