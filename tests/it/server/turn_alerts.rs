//! What only a person can mend: a turn that died, a job that keeps failing, and heartbeats that cost much for nothing.

use serde_json::{Value, json};

use crate::support::{Home, Server, event, eventually, injected, json_lines, ran, with};

const HEARTBEAT: &str = "Look at the inbox, and tell me of anything that needs my attention.";

fn dies(session: &str, error: &str) -> [Value; 2] {
    [event(session, "user_message", json!({"text": "Go on."})), event(session, "turn_end", json!({"error": error}))]
}

fn tick(number: u32, events: &[Value]) -> Vec<Value> {
    let prompt = event("job", "user_message", json!({"text": HEARTBEAT, "synthetic": true}));
    let at = json!({"ts": 1_790_000_000 + 1800 * number});
    [&[prompt], events].concat().into_iter().map(|event| with(event, at.clone())).collect()
}

fn alerts(server: &Server, kind: &str) -> f64 {
    server.metric(&format!("alerts_total{{kind=\"{kind}\"}}"))
}

#[test]
fn only_a_dead_turn_that_nothing_follows_is_reported_and_without_its_message() {
    let server = Home::configured("alerts.turn_failed_seconds = 1").serve("memory");
    let stream = server.stream();
    let retried = [dies("retried", "network").to_vec(), vec![event("retried", "user_message", json!({}))]].concat();
    server.post_all(&retried);
    server.post_all(&dies("aborted", "This operation was aborted"));
    server.post_all(&dies("dead", "429 for key sk-hunter2: limit reached, resets 9pm (Europe/Oslo)"));
    let alert = stream.next("alert");
    assert_eq!(json!([alert["kind"], alert["session"]]), json!(["turn_failed", "dead"]));
    let cause = "The turn ended on a rate or usage limit. It resets 9pm (Europe/Oslo).";
    assert!(alert["text"].as_str().unwrap().ends_with(cause), "{alert}");
    assert_eq!(server.get("/sessions/dead")["turn_failure"], cause);
    assert_eq!(alerts(&server, "turn_failed"), 1.0);
    assert!(!server.stop().contains("hunter2"));
}

#[test]
fn an_agent_that_restarts_its_gateway_is_reported_and_told_at_its_next_message() {
    let server = Home::configured("alerts.turn_failed_seconds = 1").serve("memory");
    let stream = server.stream();
    let prompt = event("s", "user_message", json!({"text": "Switch the model."}));
    let restart = event("s", "tool_call", json!({"tool": "exec", "input": {"command": "openclaw gateway restart"}}));
    server.post_all(&[event("s", "session_start", json!({"host": "openclaw"})), prompt.clone(), restart]);
    assert!(stream.next("alert")["text"].as_str().unwrap().contains("restarted its own gateway"));
    assert!(server.post(&prompt)["inject"].as_str().unwrap().contains("reply before you restart it again"));
}

#[test]
fn a_job_is_reported_once_for_each_streak_of_failures() {
    let server = Home::new().serve("memory");
    let mut counts = Vec::new();
    for (number, fails) in (0..).zip([true, true, true, true, false, true, true, true]) {
        server.post_all(&tick(number, &[event("job", "turn_end", json!({"error": fails.then_some("auth")}))]));
        counts.push(alerts(&server, "keeps_failing"));
    }
    assert_eq!(counts, [0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0]);
}

#[test]
fn idle_heartbeats_are_reported_once_if_they_carry_a_huge_context() {
    for (input_tokens, count) in [(300_000, 1.0), (3_000, 0.0)] {
        let server = Home::new().serve("memory");
        let reply = json!({"text": "Nothing new.", "usage": {"input_tokens": input_tokens, "output_tokens": 5}});
        let idle = [event("job", "assistant_message", reply), event("job", "turn_end", json!({}))];
        server.post_all(&Vec::from_iter((0..20).flat_map(|number| tick(number, &idle))));
        assert_eq!(alerts(&server, "spend_wasted"), count);
    }
}

#[test]
fn a_run_tells_its_third_session_what_keeps_failing_and_a_green_check_ends_the_streak() {
    let server = Home::new().serve("memory");
    let keeps_failing = || server.request("PUT", "/runs/r", "{}").1["keeps_failing"].clone();
    let attempt = |session: &str, exit_code: i32| {
        let verdicts = server.post_all(&[
            event(session, "user_message", json!({"text": "Fix it.", "labels": {"run": "r"}})),
            with(ran(session, "./test.sh", "1 case was tried"), json!({"exit_code": exit_code})),
            event(session, "session_end", json!({})),
        ]);
        (injected(&verdicts, "NOTE. In this run") == [1], keeps_failing().is_string())
    };
    keeps_failing();
    let attempts = [("a", 1), ("b", 1), ("c", 1), ("d", 0), ("e", 1)].map(|(session, code)| attempt(session, code));
    assert_eq!(attempts, [(false, false), (false, false), (true, true), (true, false), (false, false)]);
    assert_eq!(alerts(&server, "keeps_failing"), 1.0);
    assert_eq!(["c", "d"].map(|id| server.get(&format!("/sessions/{id}"))["last_check"].clone()), ["red", "green"]);
}

#[test]
#[cfg(unix)]
fn a_command_gets_each_alert_as_a_line_of_json_and_no_project_can_name_one() {
    let folder = Home::new();
    let file = folder.path("alerts.jsonl");
    let config = format!("alerts = {{ turn_failed_seconds = 1, command = ['tee', '-a', '{}'] }}", file.display());
    let server = Home::configured(&config).set("PATH", &std::env::var("PATH").unwrap()).serve("memory");
    server.post_all(&dies("$(id)", "auth"));
    let [alert] = eventually("the alert", || json_lines(&std::fs::read_to_string(&file).ok()?).try_into().ok());
    assert_eq!(json!([alert["kind"], alert["session"]]), json!(["turn_failed", "$(id)"]));
    let settings = event("s", "session_start", json!({"settings": {"alerts": {"command": ["id"]}}}));
    assert_eq!(server.request("POST", "/events", settings.to_string()).0, 400);
}
