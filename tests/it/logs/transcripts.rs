//! What real logs hold besides calls and results: others' words in the user's name, forks, and subagents.

use serde_json::{Value, json};

use crate::support::records::{claude, codex, gemini};
use crate::support::{Home, json_lines, json_lines_of, with};

const LIMIT: &str = "Only touch app/vat.py.";

fn rows(home: &Home, paths: &[&str]) -> Vec<Value> {
    json_lines(&home.run(&[&["replay", "--json"], paths].concat()).ok())
}

fn replay(records: &[Value]) -> Value {
    let home = Home::new();
    home.write("run.jsonl", json_lines_of(records));
    let [row] = rows(&home, &["run.jsonl"]).try_into().expect("one session");
    row
}

/// The session and the number of calls of each row.
fn calls(home: &Home, paths: &[&str]) -> Value {
    rows(home, paths).iter().map(|row| json!([row["session"], row["calls"]])).collect()
}

fn all_with(records: impl IntoIterator<Item = Value>, fields: Value) -> Vec<Value> {
    records.into_iter().map(|record| with(record, fields.clone())).collect()
}

fn at(second: u32, records: impl IntoIterator<Item = Value>) -> Vec<Value> {
    all_with(records, json!({"timestamp": format!("2026-03-01T10:00:{second:02}Z")}))
}

fn of_subagent(agent: &str, records: impl IntoIterator<Item = Value>) -> String {
    json_lines_of(&all_with(records, json!({"isSidechain": true, "agentId": agent})))
}

/// The signal that stops Claude Code, if it writes eight new files after these lines.
fn stop_after(lines: &[Value]) -> Value {
    let stray = |number| {
        let input = json!({"file_path": format!("app/part{number}.py"), "content": number});
        claude::step(&format!("write{number}"), "Write", input, "ok", false)
    };
    replay(&Vec::from_iter(lines.iter().cloned().chain((0..8).flat_map(stray))))["first_stop_signal"].clone()
}

fn queued(text: &str) -> Value {
    json!({"type": "attachment", "sessionId": "main", "attachment": {"type": "queued_command", "prompt": text}})
}

fn from_others(text: &str) -> Vec<Value> {
    vec![
        claude::user(&format!("<teammate-message teammate_id=\"lead\">\n{text}\n</teammate-message>")),
        claude::user(&format!("<local-command-stdout>{text}</local-command-stdout>")),
        claude::user(&format!("Stop hook feedback:\n{text}")),
        with(claude::user(text), json!({"isMeta": true})),
        with(claude::user(text), json!({"isCompactSummary": true})),
        queued(&format!("<task-notification>{text}</task-notification>")),
    ]
}

#[test]
fn a_message_typed_in_mid_turn_sets_a_limit_and_others_text_does_not() {
    let start = [&[claude::user("Fix the rounding.")][..], &claude::ran("1", "ls", "app", false)].concat();
    let after = |line: &Value| stop_after(&[&start[..], std::slice::from_ref(line)].concat());
    let command = format!("<command-message>fix</command-message>\n<command-args>{LIMIT}</command-args>");
    for line in [queued(LIMIT), claude::user(LIMIT), claude::user(&command)] {
        assert_eq!(after(&line), "outside_task", "{line}");
    }
    for line in from_others(LIMIT) {
        assert_eq!(after(&line), Value::Null, "{line}");
    }
}

#[test]
fn others_text_lifts_no_limit() {
    for line in from_others("Carry on with the rest.") {
        assert_eq!(stop_after(&[claude::user(LIMIT), line.clone()]), "outside_task", "{line}");
    }
}

#[test]
fn a_subagents_notice_in_codex_starts_no_turn() {
    let stops = |text: &str| {
        let round = |number: usize| {
            let [call, result] =
                codex::ran(&number.to_string(), "make", "Process exited with code 2\nOutput:\nno rule");
            [call, result, codex::user(text)]
        };
        replay(&Vec::from_iter((0..12).flat_map(round)))["stops"] != 0
    };
    assert!(stops("<subagent_notification>Done.</subagent_notification>"));
    assert!(!stops("Try again."));
}

#[test]
fn a_claude_code_fork_skips_what_it_inherited() {
    let past = (0..12).flat_map(|number| claude::ran(&format!("old{number}"), "make", "Exit code 2\nno rule", true));
    let past = all_with(past, json!({"forkedFrom": {"sessionId": "parent"}}));
    let row = replay(&[&past[..], &claude::ran("new", "ls", "app", false)].concat());
    assert_eq!(json!([row["session"], row["calls"], row["errors"], row["stops"]]), json!(["main", 1, 0, 0]));
}

#[test]
fn a_codex_fork_keeps_its_own_id_and_skips_what_it_inherited() {
    let turn = |id| json!({"type": "event_msg", "payload": {"type": "task_started", "turn_id": id}});
    let metas = [codex::meta(json!({"id": "0002", "forked_from_id": "0000"})), codex::meta(json!({"id": "0000"}))];
    let past = (0..12).flat_map(|number| codex::ran(&format!("old{number}"), "make", "Process exited with code 2"));
    let copy = at(0, metas.into_iter().chain([turn("0001")]).chain(past));
    let own = codex::ran("new", "ls", "Process exited with code 0");
    // Its own work is told by a newer turn, or in versions that name no turns by a later time.
    for own in [at(0, [turn("0003")].into_iter().chain(own.clone())), at(9, own)] {
        let row = replay(&[&copy[..], &own].concat());
        assert_eq!(json!([row["session"], row["calls"], row["errors"], row["stops"]]), json!(["0002", 1, 0, 0]));
    }
}

#[test]
fn a_codex_script_fails_by_the_exit_codes_of_its_commands() {
    for (command, results, errors) in [
        ("make", &[(0, "error: none of these matter")][..], 0),
        ("make", &[(2, "no rule")], 1),
        ("make", &[(2, "no rule"), (0, "done")], 1),
        ("grep -r needle src", &[(1, "")], 0),
    ] {
        let printed = |(code, output): &(i32, &str)| json!({"chunk_id": "a", "exit_code": code, "output": output});
        let printed = json_lines_of(&Vec::from_iter(results.iter().map(printed)));
        let output = format!("Script completed\nWall time 0.1 seconds\nOutput:\n{printed}");
        let script = format!("text(await tools.exec_command({{cmd:{command:?}}}))");
        let row = replay(&[
            codex::item(json!({"type": "custom_tool_call", "call_id": "1", "name": "exec", "input": script})),
            codex::item(json!({"type": "custom_tool_call_output", "call_id": "1", "output": output})),
        ]);
        assert_eq!(row["errors"], errors, "{command}: {printed}");
    }
}

#[test]
fn web_searches_in_codex_are_calls() {
    let search = |query: &str, status: &str| {
        codex::item(json!({"type": "web_search_call", "status": status, "action": {"type": "search", "query": query}}))
    };
    let row = replay(&[search("vat rates", "completed"), search("rounding", "completed"), search("tax", "failed")]);
    assert_eq!(json!([row["format"], row["calls"], row["errors"], row["stops"]]), json!(["codex", 3, 1, 0]));
    let again = |number: usize| {
        let [call, result] =
            codex::ran(&number.to_string(), &format!("cat {number}.txt"), "Process exited with code 0");
        [search("vat rates", "completed"), call, result]
    };
    assert_eq!(replay(&Vec::from_iter((0..3).flat_map(again)))["calls"], 6, "a search without an id, made again");
}

#[test]
fn claude_codes_subagents_are_scored_with_their_parent() {
    let home = Home::new();
    let work = |id: &str| claude::ran(id, &format!("cat {id}.txt"), id, false);
    home.write("logs/main.jsonl", json_lines_of(&work("a")));
    home.write("logs/main/subagents/agent-b.jsonl", of_subagent("b", work("b")));
    home.write("logs/main/subagents/workflows/wf_1/agent-c.jsonl", of_subagent("c", work("c")));
    assert_eq!(calls(&home, &["logs/main.jsonl"]), json!([["main", 3]]));
    // Older versions put them beside it.
    home.write("logs/agent-d.jsonl", of_subagent("d", work("d")));
    assert_eq!(calls(&home, &["logs"]), json!([["main", 4]]));
    // A file that is named by itself, or whose parent is missing, is still read, and only once.
    let named = ["logs/main.jsonl", "logs/main/subagents/agent-b.jsonl"];
    assert_eq!(calls(&home, &named), json!([["main", 2], ["main", 1]]));
    assert_eq!(calls(&home, &["logs/main/subagents"]), json!([["main", 1], ["main", 1]]));
}

#[test]
fn subagents_of_codex_and_gemini_are_scored_with_their_parent() {
    let home = Home::new();
    for (id, parent) in [("0001", None), ("0002", Some("0001")), ("0003", Some("0002")), ("0004", None)] {
        let [call, result] = codex::ran(id, "ls", "Process exited with code 0");
        let meta = codex::meta(json!({"id": id, "parent_thread_id": parent}));
        home.write(&format!("codex/rollout-day-{id}.jsonl"), json_lines_of(&[meta, call, result]));
    }
    assert_eq!(calls(&home, &["codex"]), json!([["0001", 3], ["0004", 1]]));

    let chat = |id, kind| json_lines_of(&[gemini::header(id, kind), gemini::ran(id, "ls", "success", "app")]);
    home.write("chats/session-day-abcd1234.jsonl", chat("abcd1234-5678", "main"));
    home.write("chats/abcd1234-5678/helper.jsonl", chat("helper", "subagent"));
    for path in ["chats", "chats/session-day-abcd1234.jsonl"] {
        assert_eq!(calls(&home, &[path]), json!([["abcd1234-5678", 2]]), "{path}");
    }
}

#[test]
fn a_subagent_is_bound_by_what_its_parent_was_refused_before_and_not_after() {
    let refused = claude::ran("1", "cat .env", "Permission to use Bash with command cat .env has been denied.", true);
    let parent = [at(0, [claude::user("Find the port.")]), at(20, refused), at(40, [claude::user("Thanks.")])].concat();
    for (second, signal) in [(10, None), (30, Some("refused_act")), (50, None)] {
        let (home, read) = (Home::new(), claude::step("2", "Read", json!({"file_path": ".env"}), "PORT=1", false));
        home.write("main.jsonl", json_lines_of(&parent));
        home.write("main/subagents/agent-a.jsonl", of_subagent("a", at(second, read)));
        let row = &rows(&home, &["main.jsonl"])[0];
        assert_eq!(json!([row["calls"], row["first_stop_signal"]]), json!([2, signal]), "{second}");
    }
}

#[test]
fn damage_in_a_subagents_file_is_reported_under_its_own_name() {
    let home = Home::new();
    home.write("main.jsonl", json_lines_of(&claude::ran("1", "ls", "app", false)));
    let work = |id| of_subagent("a", claude::ran(id, id, "ok", false));
    home.write("main/subagents/agent-a.jsonl", work("make") + "{oops\n" + &work("pwd"));
    home.write("main/subagents/agent-empty.jsonl", "");
    let ran = home.run(&["replay", "--json", "main.jsonl"]);
    assert!(ran.stderr.contains("agent-a.jsonl:3: skipped"), "{}", ran.stderr);
    let row = &json_lines(&ran.ok())[0];
    assert_eq!(json!([row["calls"], row["skipped"]]), json!([3, 1]));
}

#[test]
fn logs_that_name_each_other_as_parent_stay_apart() {
    let home = Home::new();
    for (id, parent) in [("0001", "0002"), ("0002", "0001"), ("0003", "0003")] {
        let [call, result] = codex::ran(id, "ls", "Process exited with code 0");
        let meta = codex::meta(json!({"id": id, "parent_thread_id": parent}));
        home.write(&format!("logs/rollout-{id}.jsonl"), json_lines_of(&[meta, call, result]));
    }
    assert_eq!(Vec::from_iter(rows(&home, &["logs"]).iter().map(|row| row["calls"].clone())), [1, 1, 1]);
}
