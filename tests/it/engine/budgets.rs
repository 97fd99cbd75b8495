//! Budgets: what remains, what fits, and the WRAP UP.

use serde_json::{Value, json};

use crate::support::{Home, call, event, injected, ran, score, with};

fn steps(count: usize) -> Vec<Value> {
    (0..count).map(|number| ran("s", &format!("cat {number}.txt"), &format!("{number}"))).collect()
}

#[test]
fn the_agent_is_told_once_while_there_is_still_a_step_left() {
    let verdicts = score("budget.steps = 5", &steps(6));
    assert_eq!(injected(&verdicts, "WRAP UP. This run's budget has 1 of 5 steps left."), [4]);
    let standing: Vec<_> = verdicts
        .iter()
        .map(|verdict| json!([verdict["budget"]["remaining"]["steps"], verdict["budget"]["fits"]]))
        .collect();
    assert_eq!(json!(standing), json!([[4, true], [3, true], [2, true], [1, true], [0, false], [0, false]]));
}

#[test]
fn a_call_is_priced_by_its_timeout_then_its_tools_then_the_worst_seen() {
    let at = |ts: u64, event: Value| with(event, json!({ "ts": ts }));
    let fits = |config: &str, input: Value| {
        let first = [at(0, call("s", "make")), at(40, event("s", "tool_result", json!({})))];
        let next = at(41, with(call("s", ""), json!({ "input": input })));
        score(&format!("budget.seconds = 100\n{config}"), &[&first[..], &[next]].concat()).pop().unwrap()["budget"]["fits"].clone()
    };
    assert_eq!(fits("", json!({"command": "ls"})), true);
    assert_eq!(fits("tools.Bash.timeout = 60", json!({"command": "ls"})), false);
    assert_eq!(fits("tools.Bash.timeout = 60", json!({"command": "ls", "timeout": 59_000})), true);
}

#[test]
fn only_time_within_turns_uncached_tokens_and_distinct_files_count() {
    let edit = |path: &str| json!({"ts": 5020, "tool": "Edit", "input": {"file_path": path, "old_string": "a", "new_string": "b"}, "error": path == "failed.rs"});
    let events = [
        event("s", "session_start", json!({"cwd": "/repo", "budget": {"seconds": 100, "tokens": 1000, "files": 9}})),
        event("s", "user_message", json!({"ts": 0})),
        event(
            "s",
            "assistant_message",
            json!({"ts": 10, "usage": {"input_tokens": 900, "cached_tokens": 800, "output_tokens": 50}}),
        ),
        event("s", "turn_end", json!({"ts": 10})),
        event("s", "user_message", json!({"ts": 5000})),
        event("s", "tool_result", edit("/repo/a.rs")),
        event("s", "tool_result", edit("a.rs")),
        event("s", "tool_result", edit("failed.rs")),
    ];
    let remaining = score("", &events).pop().unwrap()["budget"]["remaining"].clone();
    assert_eq!(remaining, json!({"steps": null, "tool_calls": null, "seconds": 70, "tokens": 850, "files": 8}));
}

#[test]
fn a_wrap_up_outranks_a_stop_which_stays_pending() {
    let verdicts = score("budget.tool_calls = 6", &vec![call("s", "make"); 6]);
    assert_eq!((injected(&verdicts, "WRAP UP."), injected(&verdicts, "STOP.")), (vec![5], vec![6]));
}

#[test]
fn a_patch_extends_a_budget_and_a_repeated_start_does_not_undo_it() {
    let home = Home::new();
    let server = home.serve("memory");
    let start = event("s", "session_start", json!({"budget": {"steps": 3, "files": 7}}));
    server.post(&start);
    assert_eq!(injected(&server.post_all(&steps(3)), "WRAP UP."), [2]);
    assert_eq!(server.patch("s", json!({"budget": {"steps": 8}}))["budget"]["remaining"]["files"], 7);
    server.post(&start);
    assert_eq!(injected(&server.post_all(&steps(8)[3..]), "WRAP UP."), [4]);
    assert_eq!(server.patch("s", json!({"budget": null}))["budget"], Value::Null);
}
