//! What `report` says of money: its kinds, its days and its repositories.

use serde_json::{Value, json};

use super::report::{FAILING, NO_PYTHON, transcript};
use crate::support::{Home, event, json_lines_of, ran, with};

/// A Monday, at 10:00.
const MONDAY: u64 = 1_779_703_200;
const DAY: u64 = 86_400;

/// At $5 for a million tokens of input, and $0.50 from the cache.
fn response(seconds: u64, input: u64, cached: u64) -> Value {
    let usage = json!({"input_tokens": input, "cached_tokens": cached, "output_tokens": 0});
    event("s", "assistant_message", json!({"model": "claude-opus-4-5", "usage": usage, "ts": MONDAY + seconds}))
}

fn report_in(home: &Home, args: &[&str]) -> Value {
    serde_json::from_str(&home.run(&[&["report", "--json", "logs"], args].concat()).ok()).unwrap()
}

fn report_of(events: &[Value], args: &[&str]) -> Value {
    let home = Home::new();
    home.write("logs/s.jsonl", json_lines_of(events));
    report_in(&home, args)
}

fn waste_of(events: &[Value]) -> Value {
    let report = report_of(events, &[]);
    let kinds = report["waste"].as_array().unwrap().iter();
    kinds.map(|kind| (kind["kind"].as_str().unwrap(), kind["dollars"].clone())).collect()
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn a_cache_miss_counts_after_a_pause_and_not_after_a_compaction_or_a_change_of_model() {
    let (warm, ls) = (response(0, 100_000, 90_000), ran("s", "ls", "a.c"));
    let after = |between: &[Value], next: Value| waste_of(&[&[warm.clone(), ls.clone()], between, &[next]].concat());
    assert_eq!(after(&[], response(600, 110_000, 20_000)), json!({"idle_cache_miss": 0.4}));
    assert_eq!(after(&[], response(60, 110_000, 20_000)), json!({}));
    assert_eq!(after(&[], response(600, 110_000, 100_000)), json!({}));
    assert_eq!(after(&[], with(response(600, 110_000, 0), json!({"model": "claude-haiku-4-5"}))), json!({}));
    let compacted = [event("s", "compaction", json!({})), event("s", "user_message", json!({"text": "Go on."}))];
    assert_eq!(after(&compacted, response(600, 30_000, 0)), json!({}));
}

#[test]
fn each_other_kind_has_its_dollars() {
    let failed = with(ran("s", "make", "no rule"), json!({"error": true}));
    assert_eq!(waste_of(&[response(0, 20_000, 0), failed]), json!({"failed_calls": 0.1}));
    assert_eq!(waste_of(&[response(0, 20_000, 0), ran("s", "sleep 30", "")]), json!({"polling": 0.1}));
    let large = [response(0, 200_000, 0), ran("s", "ls", "a"), response(9, 300_000, 0)];
    assert_eq!(waste_of(&large), json!({"large_context": 1.5}));
    // 40,000 bytes past the first 20,000 are 10,000 tokens, in each of two responses.
    let [dump, ls] = [ran("s", "cat a.log", &"x".repeat(60_000)), ran("s", "ls", "a")];
    let carried = [response(0, 1000, 0), dump, response(5, 20_000, 0), ls, response(9, 20_000, 0)];
    assert_eq!(waste_of(&carried), json!({"large_outputs": 0.1}));
    let tick = |hour: u64| {
        let prompt = json!({"text": "Read HEARTBEAT.md and follow it.", "ts": MONDAY + hour * 3600});
        let reply = with(response(hour * 3600, 20_000, 0), json!({"text": "HEARTBEAT_OK"}));
        [event("s", "user_message", prompt), reply, event("s", "turn_end", json!({}))]
    };
    let start = event("s", "session_start", json!({"host": "openclaw"}));
    assert_eq!(waste_of(&[&[start][..], &tick(0), &tick(1)].concat()), json!({"idle_turns": 0.2}));
}

#[test]
fn a_cost_that_is_told_after_its_failure_counts_as_one_told_before() {
    let in_step = |event| with(event, json!({"step": "one"}));
    let call = in_step(event("s", "tool_call", json!({"tool": "Bash", "input": {"command": "make"}, "call_id": "1"})));
    let result = event("s", "tool_result", json!({"call_id": "1", "output": "no rule", "error": true}));
    assert_eq!(waste_of(&[call, result, in_step(response(0, 20_000, 0))]), json!({"failed_calls": 0.1}));
}

#[test]
fn spend_and_stops_belong_to_their_own_day_in_logs_and_in_a_server() {
    let (home, mut lines) = (Home::new(), transcript("s", MONDAY, &[NO_PYTHON]));
    lines.extend(transcript("s", MONDAY + 8 * DAY, &[FAILING; 6]));
    home.write("logs/s.jsonl", json_lines_of(&lines));
    let server = home.serve("memory");
    home.run(&["replay", "logs", "--to", &server.address]).ok();
    for by_day in [report_in(&home, &["--by", "day"]), server.get("/report?by=day")] {
        assert_eq!(column(&by_day["groups"], "key"), json!(["2026-05-25", "2026-06-02"]));
        assert_eq!(column(&by_day["weeks"], "dollars"), json!([0.1, 0.6]));
        assert_eq!((column(&by_day["weeks"], "stops"), &by_day["total"]["sessions"]), (json!([0, 1]), &json!(1)));
    }
    let week = report_in(&home, &["--since", "2026-06-01", "--until", "2026-06-08"]);
    assert_eq!([&week["total"]["dollars"], &week["previous"]["dollars"]], [0.6, 0.1]);
    assert_eq!([&week["groups"][0]["previous"]["dollars"], &week["costliest"][0]["dollars"]], [0.1, 0.6]);
    let before = report_in(&home, &["--until", "2026-06-01"]);
    assert_eq!((&before["worst"], &before["outcomes"]["withheld"]), (&json!([]), &json!(0)));
    assert_eq!(
        [server.ids("stopped=true&week=2026-05-25").len(), server.ids("stopped=true&day=2026-06-02").len()],
        [0, 1]
    );
    let text = home.run(&["report", "logs", "--since", "2026-06-01", "--until", "2026-06-08"]).ok();
    assert!(text.contains("from 2026-06-01 until 2026-06-08") && text.contains("$0.10 (now +500%)"), "{text}");
}

#[test]
fn a_recurring_failure_has_its_cost_and_its_advice() {
    let home = Home::new();
    for day in 0..2 {
        home.write(
            &format!("logs/{day}.jsonl"),
            json_lines_of(&transcript(&format!("s{day}"), MONDAY + day * DAY, &[NO_PYTHON])),
        );
    }
    let text = home.run(&["report", "logs"]).ok();
    assert!(text.contains("$0.20  2 times  a missing command: python: \"Check with `command -v`"), "{text}");
}

#[test]
fn a_turn_that_the_host_tries_again_has_died_once_or_not_at_all() {
    let prompt = event("s", "user_message", json!({"text": "Fix the build."}));
    let attempt = |error: Value| [response(0, 1000, 0), event("s", "turn_end", json!({"error": error}))];
    let died = |last: Value| {
        let events = [&[prompt.clone()][..], &attempt(json!("network")), &attempt(last)].concat();
        column(&report_of(&events, &[])["dead_turns"], "count")
    };
    assert_eq!([died(json!("network")), died(Value::Null)], [json!([1]), json!([])]);
}

#[test]
#[cfg(unix)]
fn worktrees_and_clones_are_one_repository_whose_rules_hold() {
    let home = Home::new().set("PATH", &std::env::var("PATH").unwrap());
    let script = "git init -q shop && cd shop && git -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m x \
                  && git remote add origin https://me:s3cret@example.com/acme/shop.git && git worktree add -q ../fix";
    assert!(home.command("/bin/sh").args(["-c", script]).status().unwrap().success());
    home.write("shop/.de-monitor.toml", "[[rules.custom]]\nname = 'use_pnpm'\nruns = 'npm'");
    for (place, folder) in ["shop", "fix", "shop/.claude/worktrees/deleted"].into_iter().enumerate() {
        let id = format!("s{place}");
        let start =
            event(&id, "session_start", json!({"cwd": home.path(folder), "labels": {"job": folder.len().to_string()}}));
        home.write(&format!("logs/{id}.jsonl"), json_lines_of(&[start, ran(&id, "npm install", "added 3")]));
    }
    let report = report_in(&home, &["--by", "repo"]);
    assert_eq!(column(&report["groups"], "key"), json!(["example.com/acme/shop"]));
    assert_eq!([&report["total"]["stops"], &report["broken_rules"][0]["count"]], [2, 2]);
    assert_eq!(report_in(&home, &["--by", "label:job"])["groups"].as_array().unwrap().len(), 3);
    let text = home.run(&["report", "logs", "--label", "job=4"]).ok();
    assert!(text.starts_with("1 session with label=job=4") && text.contains("use_pnpm: 1 time"), "{text}");
    assert!(text.contains("example.com/acme/shop") && !text.contains("s3cret"));

    let server = Home::new().serve("memory");
    home.run(&["replay", "--to", &server.url, "logs"]).ok();
    assert_eq!(column(&server.get("/report?by=repo")["groups"], "key"), json!(["example.com/acme/shop"]));
}

#[test]
fn an_empty_git_folder_is_no_repository() {
    let home = Home::new();
    std::fs::create_dir_all(home.path("work/.git")).unwrap();
    let cwd = home.path("work/shop");
    let start = event("s", "session_start", json!({"cwd": cwd}));
    home.write("logs/s.jsonl", json_lines_of(&[start, ran("s", "ls", "a.c")]));
    assert_eq!(column(&report_in(&home, &["--by", "repo"])["groups"], "key"), json!([cwd]));
}

#[test]
fn a_log_from_elsewhere_is_held_to_this_projects_rules() {
    let home = Home::new();
    home.write("logs/s.jsonl", json_lines_of(&transcript("s", MONDAY, &[("npm install", "added 3")])));
    home.write(".de-monitor.toml", "[[rules.custom]]\nname = 'use_pnpm'\nruns = 'npm'");
    assert_eq!(report_in(&home, &[])["total"]["stops"], 1);
}

#[test]
fn a_folder_with_no_logs_is_an_error() {
    let home = Home::new();
    home.write("logs/notes.md", "no log");
    for format in [&[][..], &["--json"], &["--html", "page.html"]] {
        assert!(home.run(&[&["report", "logs"], format].concat()).failure().contains("found no agent's log in"));
    }
    assert!(!home.path("page.html").exists());
}
