//! Copilot CLI, Qwen Code, pi and OpenClaw: what their installed hooks were given in real runs, and its odd corners.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Home, PROGRAM, Server, eventually, fixture, json_lines, json_lines_of, project, with};

fn summary(server: &Server) -> Value {
    let sessions = server.get("/sessions")["sessions"].take();
    let [view] = &sessions.as_array().unwrap()[..] else { panic!("not one session: {sessions}") };
    assert_eq!((&view["model"], &view["cwd"]), (&json!("gpt-4.1"), &json!("/tmp/demo")));
    let fields = ["calls", "errors", "steps", "tokens", "stops", "status"].map(|field| view[field].clone());
    json!([view["agents"].as_array().unwrap().len(), fields])
}

/// A host that needs its logs, with each as far as it was written when a hook fired. Returns all that `hook` printed.
fn run_with_logs(host: &str, home: &Home, logs: &[(&str, String)]) -> Vec<Value> {
    let time = |record: &Value| match &record["timestamp"] {
        Value::String(text) => text.parse::<jiff::Timestamp>().unwrap().as_millisecond(),
        number => number.as_i64().unwrap(),
    };
    let capture = |name: &str| fixture(&format!("captures/{host}/hooked/{name}.jsonl"));
    let mut printed = String::new();
    for payload in capture("hooks") {
        // A payload is stamped a little before its hook starts.
        let started = time(&payload) + 50;
        for (name, file) in logs {
            let written = Vec::from_iter(capture(name).into_iter().filter(|record| time(record) <= started));
            home.write(file, json_lines_of(&written));
        }
        let payload = with(payload, json!({"timestamp": 0, "transcript_path": home.path(&logs[0].1)}));
        printed += &home.feed(&["hook", host], payload.to_string().as_bytes()).ok();
    }
    json_lines(&printed)
}

fn starts(text: &Value, start: &str) -> bool {
    text.as_str().is_some_and(|text| text.starts_with(start))
}

#[test]
fn copilots_run_gives_the_true_counts_and_a_stop_after_a_line_of_progress() {
    let server = Home::new().serve("memory");
    let session = fixture("captures/copilot-cli/hooked/hooks.jsonl")[0]["sessionId"].take();
    let log = format!(".copilot/session-state/{}/events.jsonl", session.as_str().unwrap());
    let printed = run_with_logs("copilot-cli", &Home::new().set("DE_MONITOR_URL", &server.url), &[("transcript", log)]);
    assert_eq!(summary(&server), json!([2, [19, 9, 19, 6650, 1, "ended"]]));
    let [progress, reply] = &printed[..] else { panic!("{printed:?}") };
    assert!(progress["type"] == "progress" && starts(&progress["message"], "de-monitor told the agent to stop"));
    assert!(starts(&reply["additionalContext"], "STOP. bash (test.sh) was called 4 times"));
}

#[test]
fn claudes_hooks_count_nothing_when_copilot_runs_them() {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    for payload in fixture("captures/copilot-cli/claudes-hooks/hooks.jsonl") {
        assert_eq!(home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok(), "");
    }
    assert!(server.ids("").is_empty());
}

#[test]
fn qwens_run_gives_the_true_counts_and_a_stop_on_the_batch() {
    let server = Home::new().serve("memory");
    let subagent = "p/subagents/main/agent-general-purpose-call_012_0.jsonl";
    let logs = [("transcript", "p/chats/main.jsonl".into()), ("transcript.sub1", subagent.into())];
    let printed = run_with_logs("qwen-code", &Home::new().set("DE_MONITOR_URL", &server.url), &logs);
    assert_eq!(summary(&server), json!([2, [19, 8, 19, 6650, 1, "idle"]]));
    let [reply] = &printed[..] else { panic!("{printed:?}") };
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PostToolBatch");
    assert!(starts(&reply["hookSpecificOutput"]["additionalContext"], "STOP. run_shell_command (test.sh)"));
}

#[test]
fn a_stop_that_was_logged_with_a_result_is_found_again() {
    for host in ["copilot-cli", "qwen-code"] {
        let log = project(&format!("tests/captures/{host}/hooked/transcript.jsonl"));
        let rows = json_lines(&Home::new().run(&["replay", "--json", log.to_str().unwrap()]).ok());
        assert_eq!(rows[0]["first_stop_call"], 9, "{host}");
    }
}

#[test]
fn the_plugins_payloads_give_the_true_counts_and_a_stop_where_it_is_passed_on() {
    for (host, carrier, want) in [
        ("pi", "next_request", json!([1, [18, 8, 17, 5933, 1, "ended"]])),
        // It tells of no response that calls an unknown tool.
        ("openclaw", "open_result", json!([1, [17, 7, 16, 5578, 1, "idle"]])),
    ] {
        let server = Home::new().serve("memory");
        let post = |payload: &Value| server.request("POST", &format!("/hooks/{host}"), payload.to_string()).1;
        let replies = Vec::from_iter(fixture(&format!("captures/{host}/hooks.jsonl")).iter().map(post));
        let told = Vec::from_iter(replies.iter().filter_map(|reply| reply.get("hookSpecificOutput")));
        assert_eq!(summary(&server), want, "{host}");
        assert!(told.len() == 1 && told[0]["hookEventName"] == carrier, "{told:?}");
        assert!(starts(&told[0]["additionalContext"], "STOP. "));
    }
}

#[test]
fn a_plugin_is_heard_while_its_host_is_too_busy_to_close_the_pipe() {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url);
    // On a busy machine a hook may miss its deadline. One that waited for the end of its input always would.
    let heard = eventually("the prompt", || {
        let mut hook = home.command(PROGRAM).args(["hook", "openclaw", "--one-line"]).spawn().unwrap();
        let mut pipe = hook.stdin.take().unwrap();
        writeln!(pipe, "{}", json!({"hook_event_name": "prompt", "session_id": "s", "prompt": "a\nb"})).unwrap();
        assert!(hook.wait().unwrap().success());
        server.ids("").pop()
    });
    assert_eq!(heard, "s");
}

/// pi's payloads for one response with one call, which fails. Some providers give every response's call the same id.
fn pi_step(time: usize, command: &str, output: &str, ran: bool) -> [Value; 3] {
    let call = json!({"type": "toolCall", "id": "0", "name": "bash", "arguments": {"command": command}});
    let result = json!({"toolCallId": "0", "isError": true, "content": [{"type": "text", "text": output}]});
    [
        json!({"hook_event_name": "response", "message": {"timestamp": time, "content": [call]}}),
        json!({"hook_event_name": "result", "message": result, "made_at": time, "ran": ran}),
        json!({"hook_event_name": "next_request"}),
    ]
}

/// The session's calls, and its STOPs' texts.
fn told_to_pi(steps: impl IntoIterator<Item = [Value; 3]>) -> (Value, String) {
    let server = Home::new().serve("memory");
    let post = |payload| server.request("POST", "/hooks/pi", with(payload, json!({"session_id": "s"})).to_string()).1;
    let replies = Vec::from_iter(steps.into_iter().flatten().map(post));
    let texts = replies.iter().filter_map(|reply| reply["hookSpecificOutput"]["additionalContext"].as_str());
    (server.get("/sessions/s")["calls"].take(), texts.collect())
}

#[test]
fn calls_that_share_an_id_are_told_apart_by_their_responses() {
    let (calls, told) = told_to_pi((1..=5).map(|time| pi_step(time, "make", "no rule", true)));
    assert!(calls == 5 && told.starts_with("STOP. bash (make)"), "{calls} {told}");
}

#[test]
fn only_a_call_that_an_extension_blocked_is_a_refusal_in_pi() {
    for (output, ran, is_refusal) in
        [("Not here.", false, true), ("Not here.", true, false), ("Validation failed for tool", false, false)]
    {
        let steps = [pi_step(1, "rm notes.txt", output, ran), pi_step(2, "find notes.txt -delete", "", true)];
        let (_, told) = told_to_pi(steps);
        assert_eq!(told.contains("refused"), is_refusal, "{output} {ran}: {told}");
    }
}
