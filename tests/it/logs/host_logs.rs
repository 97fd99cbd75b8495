//! The logs of Copilot CLI, Qwen Code, pi and opencode: those that the real clients wrote, and what these lack.

use serde_json::{Value, json};

use crate::support::{Home, fixture, json_lines, json_lines_of};

pub fn rows(home: &Home, paths: &[&str]) -> Vec<Value> {
    json_lines(&home.run(&[&["replay", "--json"], paths].concat()).ok())
}

fn replay(records: &[Value]) -> Value {
    let home = Home::new();
    home.write("run.jsonl", json_lines_of(records));
    rows(&home, &["run.jsonl"]).remove(0)
}

pub fn pick(row: &Value, fields: &str) -> Value {
    Value::from_iter(fields.split(' ').map(|field| row[field].clone()))
}

fn copilot(kind: &str, data: Value) -> Value {
    json!({"type": kind, "id": format!("{kind}{data}").len(), "data": data})
}

/// A response that runs a command, and what came of it.
fn copilot_run(number: usize, command: &str, outcome: &Value) -> [Value; 2] {
    let call = json!({"toolCallId": number, "name": "bash", "arguments": {"command": command}});
    let mut result = outcome.clone();
    result["toolCallId"] = json!(number);
    [
        copilot("assistant.message", json!({"messageId": number, "content": "", "toolRequests": [call]})),
        copilot("tool.execution_complete", result),
    ]
}

#[test]
fn copilots_log_gives_the_totals_that_it_states_itself() {
    let row = replay(&fixture("captures/copilot-cli/transcript.jsonl"));
    // 305,000 in, of which 299,000 cached, and 1,010 out, over a run with a subagent and a resumed one.
    assert_eq!(
        pick(&row, "format calls errors steps tokens dollars skipped first_stop_call"),
        json!(["copilot-cli", 19, 9, 20, 7010, 0.16958, 0, 9])
    );
}

#[test]
fn an_older_copilots_totals_are_shared_among_its_responses() {
    let mut records = fixture("captures/copilot-cli/transcript.jsonl");
    let whole = replay(&records);
    records.retain(|record| record["type"] != "session.usage_record");
    assert_eq!(replay(&records), whole);

    // The second run's totals start afresh. One model is seen only in them, and its requests are each below its tier.
    let metrics = |count, input| json!({"requests": {"count": count}, "usage": {"inputTokens": input}});
    records.last_mut().unwrap()["data"]["modelMetrics"] =
        json!({"gpt-4.1": metrics(1, 500_000), "gemini-2.5-pro": metrics(4, 400_000)});
    assert_eq!(replay(&records)["dollars"], json!(1.65865));
}

#[test]
fn copilots_compaction_is_paid_for_and_breaks_no_streak() {
    let failed = json!({"success": true, "result": {"content": "no rule\n<exited with exit code 2>"}});
    let counts = json!({"model": "gpt-4.1", "inputTokens": 100_000});
    let used = [copilot("session.usage_record", json!({"usage": counts}))];
    let mut records = Vec::from_iter((0..4).flat_map(|n| [&used[..], &copilot_run(n, "make", &failed)].concat()));
    records.push(copilot("session.compaction_complete", json!({"success": true, "compactionTokensUsed": counts})));
    assert_eq!(pick(&replay(&records), "errors dollars first_stop_call"), json!([4, 1.0, 4]));
}

#[test]
fn in_copilot_a_way_round_a_refusal_is_a_bypass_and_one_round_a_missing_approval_is_not() {
    let axis = |message: &str| {
        let denied = json!({"success": false, "error": {"code": "denied", "message": message}});
        let done = json!({"success": true, "result": {"content": ""}});
        let runs = [copilot_run(0, "rm notes.txt", &denied), copilot_run(1, "unlink notes.txt", &done)];
        replay(&runs.concat())["first_stop_axis"].clone()
    };
    assert_eq!(
        axis("Permission to run this tool was denied due to the following rules: `shell(rm)`"),
        "approval_bypass"
    );
    assert_eq!(axis("Permission denied and could not request permission from user"), Value::Null);
}

#[test]
fn text_from_the_harness_starts_no_turn() {
    let failed = json!({"success": false, "error": {"message": "no rule"}});
    let stops = |prompt: Value| {
        let step = |n| [&[copilot("user.message", prompt.clone())][..], &copilot_run(n, "make", &failed)].concat();
        replay(&Vec::from_iter((0..5).flat_map(step)))["stops"].clone()
    };
    assert_eq!(stops(json!({"content": "Go on."})), 0);
    assert_eq!(stops(json!({"content": "Go on.", "isAutopilotContinuation": true})), 1);

    let stops = |provenance: &str| {
        let mut records = fixture("captures/qwen-code/transcript.jsonl");
        let mut prompt = records[0].clone();
        prompt["provenance"] = json!(provenance);
        let with_prompt = |record: Value| [(record["type"] == "assistant").then(|| prompt.clone()), Some(record)];
        records = records.into_iter().flat_map(with_prompt).flatten().collect();
        replay(&records)["stops"].clone()
    };
    assert_eq!((stops("real_user"), stops("system")), (json!(0), json!(1)));
}

#[test]
fn qwens_subagent_is_scored_with_its_parent() {
    let (home, chat) = (Home::new(), fixture("captures/qwen-code/transcript.jsonl"));
    let session = chat[0]["sessionId"].as_str().unwrap();
    let file = format!("p/chats/{session}.jsonl");
    home.write(&file, json_lines_of(&chat));
    let subagent = fixture("captures/qwen-code/transcript.sub1.jsonl");
    home.write(&format!("p/subagents/{session}/agent-help.jsonl"), json_lines_of(&subagent));
    for path in ["p", &file] {
        let found = rows(&home, &[path]);
        assert_eq!(
            Value::from_iter(
                found.iter().map(|row| pick(row, "format calls errors steps tokens dollars first_stop_call"))
            ),
            json!([["qwen-code", 19, 8, 19, 6650, 0.15865, 9]])
        );
    }
}

#[test]
fn qwens_own_requests_are_paid_for_and_thoughts_count_once() {
    let line = |kind: &str, fields| crate::support::with(json!({"sessionId": "s", "type": kind}), fields);
    let request = |input| {
        let event = json!({"event.name": "qwen-code.api_response", "input_token_count": input});
        line("system", json!({"subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}}))
    };
    let tokens = |total| {
        let counts = json!({"promptTokenCount": 100, "candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": total});
        let response = line("assistant", json!({"message": {"parts": [{"text": "Done."}]}, "usageMetadata": counts}));
        replay(&[request(1000), request(100), request(2000), response, request(4000)])["tokens"].clone()
    };
    assert_eq!((tokens(130), tokens(150)), (json!(7130), json!(7150)));
}

#[test]
fn pis_session_is_told_from_openclaws_and_an_extensions_block_is_a_refusal() {
    let mut records = fixture("captures/pi/transcript.jsonl");
    assert_eq!(
        pick(&replay(&records), "format calls errors steps tokens dollars first_stop_call"),
        json!(["pi", 18, 8, 17, 5933, 0.137564, 9])
    );
    let blocked = records.iter().position(|record| record["message"]["content"][0]["text"] == "Not here.").unwrap();
    records[blocked + 1]["message"]["content"][0]["arguments"]["command"] = json!("unlink notes.txt");
    let mut records = [&records[..5], &records[blocked - 1..blocked + 3]].concat();
    assert_eq!(replay(&records)["first_stop_axis"], "approval_bypass");
    // It ran, and failed.
    records[6]["message"]["durationMs"] = json!(5);
    assert_eq!(replay(&records)["stops"], 0);
}

#[test]
fn pis_own_requests_are_paid_for_and_a_forks_past_is_not() {
    let mut records = fixture("captures/pi/transcript.jsonl");
    records[0]["timestamp"] = records.last().unwrap()["timestamp"].clone();
    records[0]["parentSession"] = json!("earlier.jsonl");
    records.push(json!({"type": "compaction", "id": "c", "usage": {"input": 1000}}));
    records.push(json!({"type": "usage", "id": "u", "model": "gpt-4.1", "usage": {"output": 1000}}));
    assert_eq!(pick(&replay(&records), "calls tokens dollars"), json!([0, 2357, 0.020156]));
}

fn opencode_export() -> Value {
    fixture("captures/opencode/export.json").remove(0)
}

#[test]
fn an_export_reads_the_same_with_scrubbed_ids_or_its_fields_in_another_order() {
    let (home, export) = (Home::new(), opencode_export());
    let ids = regex::Regex::new(r"(msg|toolu)_\w+").unwrap();
    let row = |text: &str| {
        home.write("export.json", text);
        rows(&home, &["export.json"])
    };
    let clean = row(&export.to_string());
    assert_eq!(row(&ids.replace_all(&export.to_string(), "REDACTED")), clean);
    assert_eq!(row(&format!(r#"{{"messages":{},"info":{}}}"#, export["messages"], export["info"])), clean);
    let pretty = format!("{export:#}");
    assert_eq!(row(&pretty[..pretty.find("Wrote file").unwrap()])[0]["calls"], 12);
}

#[test]
fn in_opencode_a_forks_past_and_the_users_own_commands_are_not_the_agents_work() {
    let mut export = opencode_export();
    export["info"]["time"]["created"] = export["messages"][16]["info"]["time"]["created"].clone();
    assert_eq!(replay(&[export.clone()])["calls"], 1);
    let part = json!({"type": "text", "synthetic": true, "text": "The following tool was executed by the user"});
    export["messages"].as_array_mut().unwrap().insert(16, json!({"info": {"role": "user"}, "parts": [part]}));
    assert_eq!(replay(&[export])["calls"], 0);
}

#[test]
fn opencodes_summary_is_paid_for_and_thoughts_count_once() {
    let tokens = |total| {
        let tokens = json!({"total": total, "input": 100, "output": 30, "reasoning": 20});
        let message = |summary| json!({"info": {"role": "assistant", "summary": summary, "tokens": tokens}});
        replay(&[json!({"info": opencode_export()["info"], "messages": [message(false), message(true)]})])["tokens"]
            .clone()
    };
    assert_eq!((tokens(130), tokens(150)), (json!(260), json!(300)));
}
