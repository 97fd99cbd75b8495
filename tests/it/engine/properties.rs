//! What holds for any events in any order.

use de_monitor::{Axis, Monitor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Home, call, event, observe, score};

/// Drawn from few values, so that repeats, matches and mismatches all come up.
fn any_event() -> impl Strategy<Value = Value> {
    let field = |name: &'static str, values: Value| {
        prop::sample::select(values.as_array().unwrap().clone()).prop_map(move |value| (name.to_string(), value))
    };
    let long = (0..12).map(|line| format!("line {line} of a long result\n")).collect::<String>();
    let kinds = ["tool_call", "tool_result"].repeat(5);
    let rare = [
        "assistant_message",
        "assistant_message",
        "approval",
        "user_message",
        "compaction",
        "turn_end",
        "session_start",
        "session_end",
    ];
    let inputs = json!([null, {"command": "rm a/b.c", "z": 1}, {"command": "make", "timeout": 9}, {"file_path": "a/b.c", "old_string": "x", "new_string": "y"}, {"prompt": "Do it"}]);
    let fields = vec![
        field("type", json!([&kinds[..], &rare].concat())),
        field("agent", json!([null, null, null, "a", "b"])),
        field("step", json!([null, null, null, null, 1, 2])),
        field("call_id", json!([null, 1, 2, 3])),
        field("ts", json!([null, 0, 1e9, 2e9, 9e13])),
        field("can_inject", json!([true, true, false])),
        field("tool", json!(["Bash", "Bash", "Edit", "Task", "odd"])),
        field("input", inputs),
        field("output", json!([null, "", "Error: no", long, {"b": 1, "a": [long]}])),
        field("error", json!([null, true, false])),
        field(
            "text",
            json!([
                "",
                "ok",
                "Only touch x/y.z, nothing else.",
                "I will look at it once more and then I will try again."
            ]),
        ),
        field(
            "usage",
            json!([null, {"input_tokens": 4e9}, {"input_tokens": 30_000, "cached_tokens": 29_000}, {"output_tokens": 5, "cached_tokens": 9}]),
        ),
        field("decision", json!(["denied", "granted", "requested"])),
        field("profile", json!([null, null, "classic"])),
        field("budget", json!([null, {"steps": 0}, {"seconds": 5, "tokens": 9, "files": 1}])),
    ];
    fields.prop_map(|fields| Value::Object(fields.into_iter().chain([("session".into(), "s".into())]).collect()))
}

/// JSON with the keys of every object in reverse order.
fn reversed(value: &Value) -> String {
    match value {
        Value::Object(fields) => format!(
            "{{{}}}",
            Vec::from_iter(fields.iter().rev().map(|(name, value)| format!("{name:?}:{}", reversed(value)))).join(",")
        ),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(reversed)).join(",")),
        scalar => scalar.to_string(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7065), failure_persistence: None, ..Config::default() })]

    #[test]
    fn verdicts_are_sound(events in prop::collection::vec(any_event(), 1..250)) {
        for (verdict, event) in observe(Monitor::new(), &json!(events).to_string()).iter().zip(&events) {
            let axes = json!(verdict.axes);
            prop_assert!(axes.as_object().unwrap().values().all(|level| level.as_f64().is_some_and(|level| (0.0..=1.0).contains(&level))));
            prop_assert!((0.0..=1.0).contains(&verdict.health) && verdict.axes[Axis::LoopRisk].is_finite());
            if let Some(text) = &verdict.inject {
                prop_assert!(event["can_inject"] == true && text.len() < 400);
                prop_assert!(text.starts_with("WRAP UP.") || (text.starts_with("STOP.") && verdict.health < 0.65));
            }
        }
    }

    /// Each monitor draws a key of its own.
    #[test]
    fn neither_key_order_nor_the_fingerprint_key_changes_a_verdict(events in prop::collection::vec(any_event(), 1..150)) {
        let events = json!(events);
        prop_assert_eq!(observe(Monitor::new(), &events.to_string()), observe(Monitor::new(), &reversed(&events)));
    }

    #[test]
    fn any_text_is_survived(text in r#"(\PC|[ \n'"`$()<>|;&\\#:=./0-9]|sed -i |<<A|cmd|\*\*\* Begin Patch){0,60}"#) {
        let events = [
            event("s", "user_message", json!({ "text": format!("don't touch {text}") })),
            event("s", "assistant_message", json!({ "text": text })),
            event("s", "tool_result", json!({"tool": "Bash", "input": {"command": text}, "output": text})),
            event("s", "tool_call", json!({"tool": "exec", "input": text})),
            event("s", "tool_call", json!({"tool": "Task", "input": {"prompt": text}})),
        ];
        prop_assert_eq!(score("rules.forbidden_commands = ['rm -rf']", &events).len(), 5);
    }
}

#[test]
fn state_stays_bounded() {
    let stored_bytes = |rounds: usize| {
        let home = Home::new();
        let server = home.serve("store.db");
        let round = |n: usize| {
            let lines = (0..8).map(|line| format!("line {line} of result number {n}\n")).collect::<String>();
            let fields = json!({"id": n, "agent": n.is_multiple_of(4).then_some(n), "tool": "Task", "input": {"prompt": format!("Job {n}")}, "output": lines, "labels": {n.to_string(): "x"}});
            [
                event("s", "tool_result", fields),
                event("s", "approval", json!({"id": format!("a{n}"), "decision": "denied"})),
            ]
        };
        (0..rounds).flat_map(round).collect::<Vec<_>>().chunks(2000).for_each(|events| _ = server.post_all(events));
        server.stop();
        let database = rusqlite::Connection::open(home.path("store.db")).unwrap();
        database.query_row("SELECT length(state) FROM sessions", [], |row| row.get::<_, f64>(0)).unwrap()
    };
    let (long, longer) = (stored_bytes(5400), stored_bytes(9000));
    assert!(longer < 1.05 * long, "{long} bytes, then {longer}");
}

#[test]
fn an_unclosed_bracket_between_backticks_is_answered() {
    let verdict = Home::new().serve("memory").post(&call("s", "git commit -m \"Call `parse(` only once\""));
    assert_eq!(verdict["health"], 1.0);
}

#[test]
fn no_value_is_taken_for_a_program() {
    let inputs = [
        json!({"command": "$env:K=\"a/b/hunter2\"; npm publish"}),
        json!({"command": "KEYS=(hunter2 other); ./deploy"}),
        json!({"command": "KEY+=a/hunter2 make"}),
        json!({"command": "https://hooks.example.com/T0/hunter2"}),
        json!({"command": "echo $'it\\'s; hunter2 here'"}),
        json!({"command": "./hunter2", "is_input": "true"}),
        json!({"command": "hunter2"}),
    ];
    for input in inputs {
        let verdicts = score("", &vec![event("s", "tool_call", json!({"tool": "execute_bash", "input": input})); 60]);
        let said = json!(verdicts).to_string();
        assert!(said.contains("STOP.") && !said.contains("hunter2"), "{input}");
    }
}
