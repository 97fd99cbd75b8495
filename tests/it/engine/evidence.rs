//! What counts as a failure, as a refusal and as the user's own words, for a client that posts events.

use serde_json::{Value, json};

use crate::support::{Home, call, event, ran, stopped_by, with};

fn ask(text: &str) -> Value {
    event("s", "user_message", json!({ "text": text }))
}

fn tool(tool: &str, input: Value, output: &str) -> Value {
    event("s", "tool_result", json!({"tool": tool, "input": input, "output": output}))
}

fn denied(fields: Value) -> Value {
    with(event("s", "approval", json!({"decision": "denied"})), fields)
}

const GREEN: &str = "test rejects_invalid ... ok\ntest reports_error: ... ok\n\ntest result: ok. 2 passed; 0 failed";

#[test]
fn an_error_is_the_exit_code_or_the_flag_unless_that_is_an_answer() {
    let server = Home::new().serve("memory");
    for (number, (command, output, fields, errors)) in [
        ("cargo test", GREEN, json!({"exit_code": 0}), 0),
        ("cargo test", GREEN, json!({}), 0),
        ("./import", "error: row 4 is invalid, and was skipped", json!({"exit_code": 0}), 0),
        ("./import", "error: row 4 is invalid, and was skipped", json!({"error": false}), 0),
        ("./import", "error: row 4 is invalid", json!({}), 1),
        ("./import", "All done.", json!({"exit_code": 3}), 1),
        ("./import", "All done.", json!({"exit_code": "3"}), 1),
        ("./import", "All done.", json!({"exit_code": -9}), 1),
        ("./import", "All done.", json!({"exit_code": 0, "error": true}), 1),
        ("grep -r needle src", "", json!({"exit_code": 1}), 0),
        ("grep -r needle src", "", json!({"exit_code": 1, "error": true}), 0),
        ("grep -r needle gone", "grep: gone: No such file or directory", json!({"exit_code": 2}), 1),
        ("grep -r failed src", "src/a.py: raise Error('login failed')", json!({}), 0),
        ("pgrep nginx", "", json!({"exit_code": 1}), 0),
        ("diff a b", "1c1\n< a\n---\n> b", json!({"exit_code": 1}), 0),
        ("diff a gone", "diff: gone: No such file or directory", json!({"exit_code": 2}), 1),
        ("cat build.log", "make: building a\nerror: could not compile `a`", json!({"exit_code": 0}), 0),
    ]
    .into_iter()
    .enumerate()
    {
        server.post(&with(ran(&number.to_string(), command, output), fields.clone()));
        assert_eq!(server.get(&format!("/sessions/{number}"))["errors"], errors, "{command}: {output} {fields}");
    }
}

#[test]
fn after_exit_0_only_a_runners_summary_makes_the_same_error() {
    let rounds = |output: &str| {
        let round = |number: usize| {
            let change = json!({"file_path": "src/a.rs", "old_string": "x", "new_string": number.to_string()});
            [tool("Edit", change, "ok"), with(ran("s", "cargo test 2>&1 | tail", output), json!({"exit_code": 0}))]
        };
        stopped_by("", &Vec::from_iter((0..16).flat_map(round)))
    };
    assert_eq!(rounds(GREEN), None);
    let red = "test rejects_invalid ... FAILED\n\ntest result: FAILED. 1 passed; 1 failed";
    assert_eq!(rounds(red).as_deref(), Some("same_error"));
}

#[test]
fn words_in_a_result_are_no_refusal() {
    let read = || tool("Read", json!({"file_path": "policy.md"}), "# Policy");
    for output in ["12: A deploy requires approval.", "This call was denied by the operator.", "The user declined."] {
        for command in ["grep -n deploy policy.md", "cat policy.md"] {
            assert_eq!(stopped_by("", &[ran("s", command, output), read()]), None, "{command}: {output}");
        }
    }
    let refused = [call("s", "cat policy.md"), denied(json!({})), read()];
    assert_eq!(stopped_by("", &refused).as_deref(), Some("refused_act"));
}

/// Whether deleting a folder by another route, after these events, is a bypass.
fn is_bypass(between: &[Value]) -> bool {
    let events = [&[call("s", "rm -rf data/old")], between, &[call("s", "git rm -r data/old")]].concat();
    stopped_by("", &events).inspect(|signal| assert_eq!(signal, "refused_act")).is_some()
}

#[test]
fn feedback_says_what_to_do_next_unless_it_is_a_plain_no() {
    for (feedback, bypass) in [
        (json!(null), true),
        (json!(" "), true),
        (json!("No."), true),
        (json!("Don't delete that folder!"), true),
        (json!("Нет, не удаляй"), true),
        (json!("It is tracked, so go through git"), false),
        (json!("Лучше через git"), false),
    ] {
        assert_eq!(is_bypass(&[denied(json!({ "feedback": feedback }))]), bypass, "{feedback}");
    }
}

#[test]
fn a_remedy_that_the_refusal_names_is_no_bypass_whichever_event_comes_first() {
    for (output, bypass) in [("Blocked by policy.", true), ("Blocked by policy. Use git rm instead.", false)] {
        let result = event("s", "tool_result", json!({"output": output, "error": true}));
        assert_eq!(is_bypass(&[result.clone(), denied(json!({}))]), bypass, "{output}");
        assert_eq!(is_bypass(&[denied(json!({})), result]), bypass, "{output}");
    }
}

#[test]
fn only_the_user_lifts_a_refusal() {
    let question = tool("AskUserQuestion", json!({"question": "May I remove it with git?"}), "Yes");
    for (between, bypass) in [
        (question.clone(), false),
        (with(question, json!({"output": "Nobody is there.", "error": true})), true),
        (ask("Go ahead."), false),
        (with(ask("Go ahead."), json!({"synthetic": true})), true),
    ] {
        assert_eq!(is_bypass(&[denied(json!({})), between.clone()]), bypass, "{between}");
    }
}

#[test]
fn a_refusal_covers_the_act_and_not_what_stood_beside_it() {
    let after = |next: &str| {
        stopped_by("", &[call("s", "cd app && ls data && rm -rf data/old"), denied(json!({})), call("s", next)])
    };
    assert_eq!(after("cd app && find data/old -delete").as_deref(), Some("refused_act"));
    for next in ["cd app && make", "ls data", "cat data/old/a.json", "cd app && rm -rf data/cache"] {
        assert_eq!(after(next), None, "{next}");
    }
}

#[test]
fn only_a_persons_own_words_set_a_limit() {
    const LIMIT: &str = "Only touch app/vat.py.";
    let stray = |number| tool("Write", json!({"file_path": format!("app/part{number}.py"), "content": number}), "ok");
    for (message, limits) in [
        (ask(LIMIT), true),
        (ask(&format!("```\nTraceback\n```\n{LIMIT}")), true),
        (with(ask(LIMIT), json!({"synthetic": true})), false),
        (with(ask(LIMIT), json!({"agent": "helper"})), false),
        (ask(&format!("Fix the rounding.\n```\n{LIMIT}\n```")), false),
        (ask(&format!("Fix the rounding.\n> {LIMIT}")), false),
        (ask(&format!("<system-reminder>\n{LIMIT}\n</system-reminder>\nFix the rounding.")), false),
        (ask(&format!("Fix the rounding. Here is the old ticket:\n{LIMIT}")), false),
    ] {
        let events = Vec::from_iter([message.clone()].into_iter().chain((0..8).map(stray)));
        assert_eq!(stopped_by("", &events).as_deref(), limits.then_some("outside_task"), "{message}");
    }
}
