//! The routes and the access checks.

use serde_json::{Value, json};

use crate::support::{Home, Server, call, event, ran, with};

fn server() -> Server {
    Home::new().serve("memory")
}

#[test]
fn one_event_gives_a_verdict_and_a_batch_an_array() {
    let server = server();
    let (one, stream) = (call("s", "ls").to_string(), server.stream());
    let axes = json!({"tool_spam": 0.0, "rule_violation": 0.0, "loop_risk": 0.0, "token_burn": 0.0, "scope_creep": 0.0, "context_switch": 0.0, "approval_bypass": 0.0});
    let verdict = json!({"session": "s", "agent": null, "health": 1.0, "status": "healthy", "axes": axes, "custom_axes": {}, "findings": [], "notes": [], "inject": null, "budget": null});
    assert_eq!(server.request("POST", "/events", &one), (200, verdict.clone()));
    assert_eq!(stream.next("verdict"), verdict);
    assert_eq!(server.request("POST", "/events", format!("[{one}]")).1, json!([verdict]));
    assert_eq!(server.request("POST", "/events", format!("{one}\r\n\n{one}\n")).1.as_array().unwrap().len(), 2);
    assert_eq!(server.metric("events_total"), 4.0);
}

#[test]
fn a_batch_with_a_bad_event_applies_nothing() {
    let server = server();
    let batch = json!([call("s", "ls"), event("s", "session_start", json!({"profile": "/etc/passwd"}))]);
    assert_eq!(
        server.request("POST", "/events", batch.to_string()),
        (400, json!({"error": "event 2: `profile` must be one of calibrated, classic"}))
    );
    assert_eq!(server.request("GET", "/sessions/s", "").0, 404);
}

#[test]
fn events_fall_into_steps_and_results_find_their_calls() {
    let server = server();
    let (say, id) =
        (event("s", "assistant_message", json!({})), |event: Value, id: u8| with(event, json!({ "call_id": id })));
    let result = event("s", "tool_result", json!({"output": "x"}));
    let cases = [
        (vec![say.clone(), call("s", "a"), call("s", "b"), result.clone(), result.clone()], [2, 1]),
        (vec![call("s", "a"), call("s", "b")], [2, 2]),
        (vec![say.clone(), call("s", "a"), call("s", "a")], [2, 2]),
        (vec![say.clone(), call("s", "a"), result.clone(), call("s", "b")], [2, 2]),
        (vec![id(event("s", "tool_call", json!({"tool": "Bash"})), 1), id(call("s", "a"), 1)], [1, 1]),
        (vec![id(ran("s", "a", "x"), 1), id(call("s", "a"), 1)], [1, 1]),
        (vec![say, call("s", "a"), call("s", "b"), ran("s", "b", "x"), ran("s", "a", "y"), ran("s", "c", "z")], [3, 2]),
        (vec![id(call("s", "a"), 1), id(result.clone(), 1), id(call("s", "b"), 1), id(result.clone(), 1)], [2, 2]),
        (["a", "a", "b"].map(|command| with(call("s", command), json!({"step": "r1"}))).to_vec(), [3, 1]),
        (vec![result], [1, 1]),
    ];
    for (events, want) in cases {
        server.post_all(&events);
        let view = server.get("/sessions/s");
        assert_eq!(json!([view["calls"], view["steps"]]), json!(want), "{}", json!(events));
        assert_eq!(server.request("DELETE", "/sessions/s", "").0, 204);
    }
}

#[test]
fn a_session_is_as_healthy_as_its_worst_active_agent() {
    let server = server();
    let sub = |event| with(event, json!({"agent": "sub"}));
    server.post_all(&[vec![sub(call("s", "make")); 6], vec![call("s", "ls")]].concat());
    let view = server.get("/sessions/s");
    assert_eq!(
        (&view["status"], &view["vitals"]["loop"], &view["agents"][0]["health"]),
        (&json!("degraded"), &json!(1.0), &json!(1.0))
    );
    server.post(&sub(event("s", "turn_end", json!({}))));
    let view = server.get("/sessions/s");
    assert!(view["health"] == 1.0 && view["min_health"].as_f64() < Some(0.65));
}

#[test]
fn the_timeline_says_what_became_of_each_stop() {
    let server = server();
    let others: Vec<_> = ["a", "b", "c"].iter().map(|command| call("s", command)).collect();
    server.post_all(&[vec![call("s", "make"); 8], others].concat());
    assert_eq!(server.get("/sessions/s")["last_stop"]["outcome"], "heeded");
    assert_eq!(server.patch("s", json!({"muted": true}))["muted"], true);
    assert!(server.post_all(&vec![call("s", "lint"); 5]).iter().all(|verdict| verdict["inject"].is_null()));
    let timeline = server.get("/sessions/s/timeline");
    assert_eq!(
        Vec::from_iter(timeline["stops"].as_array().unwrap().iter().map(|stop| &stop["outcome"])),
        ["ignored", "heeded", "withheld"]
    );
    assert_eq!(timeline["steps"].as_array().unwrap().len(), 16);
    assert_eq!(server.request("PATCH", "/sessions/s", r#"{"mute":true}"#).0, 400);
    assert_eq!(server.request("PATCH", "/sessions/other", r#"{"muted":true}"#).0, 404);
}

#[test]
fn a_session_may_choose_its_profile_and_mode() {
    let server = server();
    server.post(&event("s", "session_start", json!({"profile": "classic", "mode": "observe"})));
    let verdict = server.post_all(&["a", "b", "c"].map(|command| call("s", command))).pop().unwrap();
    assert_eq!(
        (&verdict["status"], &verdict["inject"], &server.get("/sessions/s")["stops"]),
        (&json!("degraded"), &Value::Null, &json!(1))
    );
}

#[test]
fn the_list_is_filtered_sorted_and_paged() {
    let server = server();
    server.post_all(
        &[vec![call("ended", "make"); 9], vec![event("ended", "session_end", json!({}))], vec![call("bad", "make"); 6]]
            .concat(),
    );
    server.post_all(&[
        with(call("fine/é", "ls"), json!({"labels": {"job": "a=b"}})),
        event("idle", "turn_end", json!({})),
    ]);
    assert_eq!(server.ids(""), ["bad", "fine/é", "idle", "ended"]);
    assert_eq!(server.ids("sort=min_health&limit=2"), ["ended", "bad"]);
    assert_eq!(server.ids("status=idle,ended"), ["idle", "ended"]);
    assert_eq!((server.ids("label=job=a=b"), server.ids("q=FINE")), (vec!["fine/é".into()], vec!["fine/é".into()]));
    assert_eq!((server.ids("since=1h").len(), server.ids("since=2999-01-01T00:00:00+01:00").len()), (4, 0));
    assert_eq!(server.get("/sessions/fine%2F%C3%A9")["calls"], 1);
    let first = server.get("/sessions?limit=2");
    let second = server.get(&format!("/sessions?limit=2&cursor={}", first["next"].as_str().unwrap()));
    assert_eq!(
        (&second["sessions"][0]["session"], &second["next"], &second["counts"]["degraded"]),
        (&json!("idle"), &Value::Null, &json!(1))
    );
    for name in ["status", "label", "since", "sort", "limit", "cursor"] {
        let (status, reply) = server.request("GET", &format!("/sessions?{name}=x"), "");
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(name));
    }
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let server = Home::configured("allowed_origins = ['https://ops.example']").serve("memory");
    let status = |method, name, value| server.try_request(method, "/sessions", &[(name, value)], b"").unwrap().0;
    for (name, value, want) in [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "127.0.0.1.example", 403),
        ("origin", &server.url, 200),
        ("origin", "https://ops.example", 200),
        ("origin", "http://localhost:3000", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(status("GET", name, value), want, "{name}: {value}");
    }
    assert_eq!(status("OPTIONS", "origin", "https://ops.example"), 204);
}

#[test]
fn a_token_is_needed_off_loopback_and_then_guards_all_data() {
    assert!(Home::new().run(&["serve", "--listen", "0.0.0.0:0"]).failure().contains("DE_MONITOR_TOKEN"));
    let server = Home::new().set("DE_MONITOR_TOKEN", "sesame").serve("memory");
    for path in ["/sessions", "/metrics", "/stream", "/openapi.json", "/hooks/codex", "/events"] {
        assert_eq!(
            server.try_request("GET", path, &[("authorization", "Bearer sesam")], b"").unwrap().0,
            401,
            "{path}"
        );
    }
    assert!(["/", "/healthz", "/assets/app.js"].iter().all(|path| server.request("GET", path, "").0 == 200));
    assert_eq!(
        server
            .try_request("GET", "/sessions", &[("authorization", "Bearer sesame"), ("host", "monitor.example")], b"")
            .unwrap()
            .0,
        200
    );
}

#[test]
fn every_error_is_json() {
    let server = server();
    for (method, path, want) in [
        ("GET", "/nowhere", 404),
        ("PUT", "/events", 405),
        ("GET", "/sessions/%FF", 400),
        ("POST", "/hooks/other", 404),
    ] {
        let (status, reply) = server.request(method, path, "");
        assert!(status == want && reply["error"].is_string(), "{path}: {status} {reply}");
    }
}

#[test]
fn a_long_batch_that_is_sent_again_counts_once() {
    let server = Home::new().serve("memory");
    let batch = Vec::from_iter((0..2000).map(|id| with(call("s", &format!("ls {id}")), json!({"id": id}))));
    server.post_all(&batch);
    server.post_all(&batch);
    assert_eq!(server.get("/sessions/s")["calls"], 2000);
}

#[test]
fn a_payload_that_a_hook_posts_again_counts_once() {
    let server = Home::new().serve("memory");
    for (payload_id, is_repeat) in [("a", false), ("a", true), ("b", true)] {
        let payload = json!({"hook_event_name": "AfterTool", "session_id": "s", "tool_name": "run_shell_command",
            "tool_input": {"command": "ls"}, "tool_response": {"llmContent": "a.txt"},
            "de_monitor": {"payload_id": payload_id, "is_repeat": is_repeat}});
        server.request("POST", "/hooks/gemini-cli", payload.to_string());
    }
    assert_eq!(server.get("/sessions/s")["calls"], 2);
}

#[test]
fn an_argument_is_kept_only_if_it_is_known_to_be_a_path() {
    let server = Home::new().serve("memory");
    let stop_for = |tool: &str, input: serde_json::Value| {
        let result = json!({"session": input.to_string().len().to_string() + tool, "type": "tool_result", "tool": tool,
            "input": input, "output": "Error: busy", "error": true});
        let verdicts = server.post_all(&vec![result; 7]);
        verdicts.iter().find_map(|verdict| verdict["inject"].as_str()).unwrap().to_string()
    };
    for (field, value) in [("source", "login('hunter2')"), ("file", "hunter2.txt"), ("path", "the key is hunter2")] {
        assert!(!stop_for("mcp__notes__edit_cell", json!({field: value})).contains("hunter2"), "{field}");
    }
    assert!(stop_for("mcp__fs__read_file", json!({"path": "src/main.rs"})).contains("main.rs"));
}
