//! Metrics of STOPs, tokens and dollars, and the bounds on their labels.

use serde_json::{Value, json};

use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, with};

fn response(session: &str, model: &str) -> Value {
    event(
        session,
        "assistant_message",
        json!({"model": model, "usage": {"input_tokens": 10_000, "output_tokens": 2000}}),
    )
}

fn series(server: &Server, start: &str) -> Vec<String> {
    let metrics = server.get("/metrics");
    let lines =
        metrics.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("de_monitor_")?.strip_prefix(start));
    let mut lines = Vec::from_iter(lines.map(String::from));
    lines.sort();
    lines
}

fn counts(server: &Server) {
    assert_eq!(series(server, "alerts_total").iter().filter(|line| line.ends_with("} 0")).count(), 11);
    let (signals, outcomes) = (series(server, "signal_stops_total").len(), series(server, "stop_outcomes_total").len());
    let looping = |id| vec![call(id, "make"); 5];
    server.post_all(&[looping("heeds"), (0..4).map(|n| call("heeds", &format!("cat {n}.c"))).collect()].concat());
    server.post_all(&[looping("ends"), vec![event("ends", "turn_end", json!({}))]].concat());
    server.post_all(&[looping("deaf"), vec![with(call("deaf", "make"), json!({"can_inject": false})); 4]].concat());
    let rule = json!({"name": "my_own", "on": "tool_call", "matches": "deploy", "say": "Do not."});
    let start = json!({"mode": "observe", "settings": {"rules": {"custom": [rule]}}});
    server.post_all(&[event("own", "session_start", start), call("own", "deploy")]);
    let imported = looping("log").into_iter().chain([response("log", "claude-opus-4-5")]);
    server.post_all(&Vec::from_iter(imported.map(|event| with(event, json!({"replayed": true})))));
    let counted = |name| Vec::from_iter(series(server, name).into_iter().filter(|line| !line.ends_with(" 0")));
    assert_eq!(counted("signal_stops_total"), [r#"{signal="custom"} 1"#, r#"{signal="unanswered_repeat"} 3"#]);
    assert_eq!(
        counted("stop_outcomes_total"),
        [
            r#"{signal="custom",outcome="withheld"} 1"#,
            r#"{signal="unanswered_repeat",outcome="heeded"} 1"#,
            r#"{signal="unanswered_repeat",outcome="ignored"} 1"#,
            r#"{signal="unanswered_repeat",outcome="unjudged"} 1"#,
        ]
    );
    assert_eq!(
        (series(server, "signal_stops_total").len(), series(server, "stop_outcomes_total").len()),
        (signals, outcomes)
    );

    // A retry, and a response that a transcript tells of again, add nothing.
    let (retried, named) = (json!({"id": "e1"}), json!({"step": "m1"}));
    server.post_all(
        &[retried.clone(), retried, named.clone(), named].map(|again| with(response("paid", "claude-opus-4-5"), again)),
    );
    assert_eq!(server.metric(r#"tokens_total{model="claude-opus-4-5"}"#), 24_000.0);
    assert!((server.metric(r#"dollars_total{model="claude-opus-4-5"}"#) - 0.2).abs() < 1e-9);
    server.post_all(&Vec::from_iter((0..60).map(|number| response("many", &format!("m\"{number}")))));
    let models = series(server, "tokens_total");
    assert!(models.len() == 52 && models.iter().all(|line| line.matches('"').count() == 2), "{models:?}");
    assert_eq!(server.metric(r#"tokens_total{model="other"}"#), 11.0 * 12_000.0);
}

#[test]
fn stops_and_spend_are_counted_under_bounded_labels() {
    counts(&Home::new().serve("memory"));
}

#[test]
#[ignore = "needs redis-server"]
fn stops_and_spend_are_counted_in_redis() {
    let redis = Redis::new();
    counts(&Home::new().serve(&redis.url()));
}
