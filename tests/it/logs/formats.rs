//! `replay` on every log format, and on files as they are really saved.

use serde_json::{Value, json};

use crate::support::{Home, json_lines, project};

fn replay(content: impl AsRef<[u8]>) -> Value {
    let home = Home::new();
    home.write("run.log", content);
    json_lines(&home.run(&["replay", "--json", "run.log"]).ok()).remove(0)
}

fn capture(name: &str) -> String {
    std::fs::read_to_string(project("tests/captures").join(name)).unwrap()
}

/// In each format: a task, then five steps that each run one failing command and cost 30 uncached tokens.
fn samples() -> Vec<(&'static str, String, u64)> {
    let five = |step: &dyn Fn(usize) -> Vec<Value>| (0..5).flat_map(step).collect::<Vec<_>>();
    let lines = |records: Vec<Value>| records.iter().map(|record| format!("{record}\n")).collect();
    let (make, error, task) =
        (json!({"command": "make"}), "Error: no rule 😀", json!({"role": "user", "content": "Build it"}));
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 80}});
    let chat = five(&|n| {
        let call = json!({"id": n, "function": {"name": "bash", "arguments": make.to_string()}});
        vec![
            json!({"role": "assistant", "content": null, "usage": usage, "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": n, "content": error}),
        ]
    });
    let chat = [vec![task.clone()], chat].concat();
    let fenced = five(&|_| {
        vec![
            json!({"role": "assistant", "content": "Again.\n```bash\nmake\n```", "extra": {"response": {"usage": usage}}}),
            json!({"role": "user", "content": "<returncode>2</returncode>no 😀"}),
        ]
    });
    let atif = five(&|n| {
        let metrics = json!({"prompt_tokens": 100 + n, "cached_tokens": 80 + n, "completion_tokens": 10});
        let calls = json!([{"tool_call_id": n, "function_name": "Bash", "arguments": make}]);
        vec![
            json!({"step_id": n, "source": "agent", "message": "", "metrics": metrics, "tool_calls": calls, "observation": {"results": [{"source_call_id": n, "content": error}]}}),
        ]
    });
    let gemini = five(&|n| {
        let call = json!({"id": n, "name": "run_shell_command", "args": make, "status": "success", "result": [{"functionResponse": {"response": {"output": "no 😀\nExit Code: 2"}}}]});
        vec![
            json!({"id": n, "type": "gemini", "content": "", "tokens": {"input": 100, "cached": 80, "output": 10}, "toolCalls": [call]}),
        ]
    });
    let openclaw = five(&|n| {
        let response = json!({"role": "assistant", "usage": {"input": 20, "cacheRead": 80, "output": 10}, "content": [{"type": "toolCall", "id": n, "name": "exec", "arguments": make}]});
        let result = json!({"role": "toolResult", "toolCallId": n, "details": {"exitCode": 2}, "content": [{"type": "text", "text": "no 😀"}]});
        vec![json!({"type": "message", "id": n, "message": response}), json!({"type": "message", "message": result})]
    });
    let old_codex = five(&|n| {
        let tokens = json!({"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 10});
        let output = json!({"output": "no 😀", "metadata": {"exit_code": 2}}).to_string();
        vec![
            json!({"type": "response_item", "payload": {"type": "function_call", "call_id": n, "name": "shell", "arguments": "{\"command\":[\"make\"]}"}}),
            json!({"type": "response_item", "payload": {"type": "function_call_output", "call_id": n, "output": output}}),
            json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": n, "last_token_usage": tokens}}}),
        ]
    });
    let trajectory = [
        five(&|_| vec![json!({"thought": "Again.", "action": "make", "observation": error})]),
        vec![json!({"action": "exit_cost"})],
    ]
    .concat();
    vec![
        ("openai-messages", json!(chat).to_string(), 150),
        ("openai-messages", json!({ "traj": chat }).to_string(), 150),
        ("mini-swe-agent", json!({"trajectory_format": "mini-swe-agent-1.1", "messages": chat}).to_string(), 150),
        (
            "mini-swe-agent",
            json!({"trajectory_format": "mini-swe-agent-1", "messages": ([vec![task.clone()], fenced].concat())})
                .to_string(),
            150,
        ),
        ("harbor-atif", json!({"schema_version": "ATIF-v1.2", "steps": atif}).to_string(), 150),
        ("gemini-cli", json!({"sessionId": "s", "projectHash": "p", "messages": gemini}).to_string(), 150),
        ("openclaw", lines(openclaw), 150),
        ("codex", lines(old_codex), 150),
        ("swe-agent", json!({"history": [task], "trajectory": trajectory}).to_string(), 0),
    ]
}

#[test]
fn every_format_gives_calls_results_errors_and_usage() {
    for (format, text, tokens) in samples() {
        let row = replay(text);
        assert_eq!(
            json!([row["format"], row["calls"], row["errors"], row["tokens"], row["first_stop_call"]]),
            json!([format, 5, 5, tokens, 4])
        );
    }
}

#[test]
fn captured_transcripts_give_the_true_counts() {
    for (folder, calls, errors) in
        [("claude-code", 18, 9), ("codex", 19, 9), ("codex/code-mode", 17, 9), ("gemini-cli", 18, 8)]
    {
        let row = replay(capture(&format!("{folder}/transcript.jsonl")));
        assert_eq!(
            json!([row["calls"], row["errors"], row["steps"], row["tokens"], row["skipped"]]),
            json!([calls, errors, 17, 5943, 0]),
            "{folder}"
        );
    }
}

#[test]
fn however_a_file_is_saved_it_gives_the_same_row() {
    let events = std::fs::read_to_string(project("tests/scenarios/loops/stop-cycle-2.jsonl")).unwrap();
    for text in samples().into_iter().map(|(_, text, _)| text).chain([
        events,
        capture("claude-code/transcript.jsonl"),
        capture("opencode/export.sub1.json"),
    ]) {
        let pretty = String::from_iter(json_lines(&text).iter().map(|record| format!("{record:#}\n")));
        let utf16 =
            |unit: fn(u16) -> [u8; 2]| format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let variants = [
            format!("\u{FEFF}{text}"),
            pretty.replace('\n', "\r\n"),
            format!("\n \n{}", text.replace('\n', "\n\n")),
            text.replace('😀', "\\ud83d"),
        ];
        let clean = replay(&text);
        for variant in
            variants.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        {
            assert_eq!(replay(variant), clean);
        }
    }
}

#[test]
fn a_log_still_being_written_is_read_as_far_as_it_goes() {
    for (format, text, _) in samples() {
        let cut = text.rfind("make").unwrap();
        // Keys are in order here, and this format's mark comes after its messages.
        if format != "mini-swe-agent" && format != "gemini-cli" {
            assert_eq!(replay(&text[..cut])["calls"], 4, "{format}");
        }
    }
}

#[test]
fn folders_are_walked_and_trouble_is_reported_without_ending_the_run() {
    let home = Home::new();
    home.write("logs/deep/a.jsonl", "{\"session\":\"s\",\"type\":\"tool_call\",\"tool\":\"t\"}\n{oops\n{\"session\":\"s\",\"type\":\"tool_call\"}\n");
    home.write("logs/package.json", "{\"name\": \"x\"}");
    home.write("logs/picture.png", b"\x89PNG\x00");
    let ran = home.run(&["replay", "--json", "missing.jsonl", "logs"]);
    let row = json_lines(&ran.stdout).remove(0);
    assert_eq!((ran.code, json!([row["file"], row["calls"], row["skipped"]])), (1, json!(["logs/deep/a.jsonl", 1, 2])));
    for report in [
        "missing.jsonl: No such file",
        "a.jsonl:2: skipped",
        "a.jsonl:3: skipped: `tool` is missing",
        "Passed over 2 files",
    ] {
        assert!(ran.stderr.contains(report), "{}", ran.stderr);
    }
}

#[test]
fn a_server_filled_from_a_log_agrees_with_the_replay() {
    let (home, path) = (Home::new(), project("tests/captures/codex/code-mode/transcript.jsonl"));
    let server = home.serve("memory");
    home.run(&["replay", path.to_str().unwrap(), "--to", &server.url]).ok();
    let (row, view) = (replay(std::fs::read(path).unwrap()), server.get("/sessions")["sessions"][0].clone());
    ["session", "calls", "steps", "tokens", "stops", "min_health"]
        .iter()
        .for_each(|field| assert_eq!(row[field], view[field], "{field}"));
}

#[test]
fn a_count_written_as_text_is_read() {
    let usage = json!({"input_tokens": "120", "output_tokens": "7"});
    let message = json!({"role": "assistant", "id": "1", "content": "Done.", "usage": usage});
    for record in [
        json!({"session": "s", "type": "assistant_message", "usage": usage}),
        json!({"type": "assistant", "message": message}),
    ] {
        let row = replay(record.to_string());
        assert_eq!(json!([row["tokens"], row["skipped"]]), json!([127, 0]), "{record}");
    }
}

#[test]
fn an_empty_file_is_named_and_one_that_is_no_json_gets_the_parsers_error() {
    let home = Home::new();
    home.write("logs/empty.jsonl", "");
    assert!(home.run(&["replay", "logs"]).stderr.contains("empty.jsonl: it is empty"));
    home.write("broken.json", "{\"a\": oops}");
    let error = home.run(&["replay", "broken.json"]).failure();
    assert!(error.contains("no known log format: line 1 is not valid: expected value"), "{error}");
}
