//! What a log or a hook must not be taken to say.

use serde_json::{Value, json};

use crate::support::{Home, json_lines, json_lines_of, with};

fn replay(records: &[Value]) -> Vec<Value> {
    json_lines(&Home::new().feed(&["replay", "--json", "-"], json_lines_of(records).as_bytes()).ok())
}

/// The session after these payloads of a host's.
fn heard(host: &str, payloads: impl Iterator<Item = Value>) -> Value {
    let server = Home::new().serve("memory");
    for payload in payloads {
        server.request("POST", &format!("/hooks/{host}"), with(payload, json!({"session_id": "s"})).to_string());
    }
    server.get("/sessions/s")
}

#[test]
fn codexs_searches_each_count_and_its_model_needs_no_usage() {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let search = item(json!({"type": "web_search_call", "status": "completed", "action": {"query": "tides"}}));
    let home = Home::new();
    let records = [
        json!({"type": "turn_context", "payload": {"model": "gpt-5"}}),
        search.clone(),
        search,
        item(json!({"type": "tool_search_call", "call_id": "1", "arguments": {"query": "calendar"}})),
        item(json!({"type": "tool_search_output", "call_id": "1", "tools": []})),
    ];
    home.write("a.jsonl", json_lines_of(&records));
    let group = &json_lines(&home.run(&["report", "--json", "--by", "model", "a.jsonl"]).ok())[0]["groups"][0];
    assert_eq!(json!([group["key"], group["calls"]]), json!(["gpt-5", 3]));
}

#[test]
fn a_leftover_first_record_makes_no_session() {
    let line = |session, role| json!({"type": role, "sessionId": session, "message": {"role": role, "content": "Hi."}});
    let rows = replay(&[line("earlier", "user"), line("own", "user"), line("own", "assistant")]);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["session"])), ["own"]);
}

#[test]
fn results_that_differ_in_an_image_are_not_the_same() {
    let stops = |image: fn(usize) -> usize| {
        let step = |number: usize| {
            let call = json!({"type": "toolCall", "id": number, "name": "screenshot", "arguments": {}});
            let shown =
                json!([{"type": "text", "text": "Captured."}, {"type": "image", "data": image(number).to_string()}]);
            [
                json!({"role": "assistant", "content": [call]}),
                json!({"role": "toolResult", "toolCallId": number, "content": shown}),
            ]
            .map(|message| json!({"type": "message", "message": message}))
        };
        replay(&Vec::from_iter((0..7).flat_map(step)))[0]["stops"].clone()
    };
    assert_eq!([stops(|number| number), stops(|_| 0)], [0, 1]);
}

#[test]
fn exit_1_from_a_search_is_no_error_in_any_of_geminis_forms() {
    let forms = [
        "Output: (empty)\nExit Code: 1\nProcess Group PGID: 41",
        "Command: pgrep bot\nDirectory: (root)\nOutput: (empty)\nError: (none)\nExit Code: 1\nSignal: (none)\nBackground PIDs: (none)",
    ];
    for (command, errors) in [("pgrep bot", 0), ("grep -r tide src", 0), ("make", 2)] {
        let ran = |text| {
            let (input, response) = (json!({"command": command}), json!({"llmContent": text}));
            json!({"hook_event_name": "AfterTool", "tool_name": "run_shell_command", "tool_input": input, "tool_response": response})
        };
        assert_eq!(heard("gemini-cli", forms.map(ran).into_iter())["errors"], errors, "{command}");
    }
}

#[test]
fn on_pi_a_tool_that_does_not_exist_was_refused_by_nobody() {
    let stops = |complaint: &str| {
        let step = |(time, tool): (u32, &str)| {
            let call = json!({"type": "toolCall", "id": "1", "name": tool, "arguments": {"path": "src/a.py"}});
            let content = json!([{"type": "text", "text": complaint}]);
            let result = json!({"toolCallId": "1", "isError": time == 1, "content": content});
            [
                json!({"hook_event_name": "response", "message": {"timestamp": time, "content": [call]}}),
                json!({"hook_event_name": "next_request"}),
                json!({"hook_event_name": "result", "made_at": time, "ran": time != 1, "message": result}),
            ]
        };
        heard("pi", [(1, "read_file"), (2, "read")].into_iter().flat_map(step))["stops"].clone()
    };
    assert_eq!(stops("That file is private."), 1);
    assert_eq!(stops("Tool read_file not found"), 0);
    assert_eq!(stops("Tool read_file is not available as a direct tool call"), 0);
}
