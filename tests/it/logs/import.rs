//! `replay --to`: the server ends up with what `report` finds in the logs, however often they are imported.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::cli::report::{FAILING, NO_PYTHON, transcript};
use crate::support::STORE;
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, failed_make, json_lines_of, project, with};

const START: u64 = 1_780_000_000;

/// Files are read in the order of `age`, which no file system's clock is left to decide.
fn write(home: &Home, name: &str, age: u64, lines: &[Value]) {
    let file = std::fs::File::options().write(true).open(home.write(name, json_lines_of(lines))).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(START + age)).unwrap();
}

fn import(home: &Home, server: &Server, path: &str) -> String {
    home.run(&["replay", "--to", &server.url, path]).ok().replace(&format!(" to {}", server.url), "")
}

/// A server does not know where a session's log is.
fn forget_files(report: &mut Value) {
    match report {
        Value::Array(rows) => rows.iter_mut().for_each(forget_files),
        Value::Object(fields) => {
            fields.get_mut("file").map(Value::take);
            fields.values_mut().for_each(forget_files);
        }
        _ => {}
    }
}

fn assert_agrees(home: &Home, server: &Server, path: &str, keys: &[&str]) {
    for by in keys {
        let mut logs: Value = serde_json::from_str(&home.run(&["report", "--json", "--by", by, path]).ok()).unwrap();
        forget_files(&mut logs);
        assert!(logs["total"]["calls"].as_u64() > Some(0));
        assert_eq!(server.get(&format!("/report?by={by}")), with(logs, json!({"stale": false})), "{path} by {by}");
    }
}

fn counts_once(home: &Home, server: &Server) {
    let runs = [&[NO_PYTHON][..], &[FAILING; 8]].concat();
    let (whole, fork) = (transcript("a", START, &runs), transcript("b", START, &[NO_PYTHON, FAILING]));
    let fork = [fork, transcript("b", START + 700_000, &[NO_PYTHON])].concat();
    // It is cut between a call and its result.
    write(home, "logs/a.jsonl", 1, &whole[..21]);
    write(home, "logs/b.jsonl", 2, &fork);
    write(home, "logs/copy/b.jsonl", 3, &fork);
    assert_eq!(import(home, server, "logs"), "Posted 2 sessions. Left out 1 that it has already.\n");
    assert_agrees(home, server, "logs", &["project", "model", "host", "week"]);
    assert_eq!(server.get("/report")["worst"][0]["date"], "2026-05-28T20:26:40.000Z");

    let events = server.metric("events_total");
    assert_eq!(import(home, server, "logs"), "Posted 0 sessions. Left out 3 that it has already.\n");
    assert_eq!(server.metric("events_total"), events);

    // The log grows, and is now the newer of two that have its first responses.
    write(home, "logs/a.jsonl", 4, &whole);
    assert!(import(home, server, "logs").starts_with("Posted 2 sessions."));
    assert_agrees(home, server, "logs", &["project"]);
    assert_eq!((server.get("/report")["total"]["calls"].take(), server.ids("").len()), (json!(10), 2));

    // An old copy takes nothing away.
    write(home, "old.jsonl", 5, &whole[..9]);
    assert!(import(home, server, "old.jsonl").starts_with("Posted 0"));

    server.patch("a", json!({"muted": true, "wrong_stop": 1}));
    write(home, "logs/a.jsonl", 6, &transcript("a", START, &[&runs[..], &[("ls", "a.c")]].concat()));
    assert!(import(home, server, "logs").starts_with("Posted 1 session."));
    assert_eq!(
        json!([server.get("/sessions/a")["muted"], server.get("/report")["outcomes"]["wrong"]]),
        json!([true, 1])
    );

    // Hooks have heard one from its start, and the other since it was imported.
    for id in ["live", "a"] {
        (0..6).for_each(|number| _ = server.request("POST", "/hooks/claude-code", failed_make(id, number).to_string()));
    }
    write(home, "logs/live.jsonl", 7, &transcript("live", START + 9000, &[FAILING; 6]));
    write(home, "logs/a.jsonl", 8, &transcript("a", START, &[FAILING; 20]));
    let live = || ["live", "a"].map(|id| server.get(&format!("/sessions/{id}")));
    let before = live();
    assert!(import(home, server, "logs").ends_with("Left out 2 that it monitored live.\n"));
    assert_eq!(live(), before);
}

#[test]
fn importing_again_counts_once() {
    let home = Home::new();
    counts_once(&home, &home.serve(STORE));
}

#[test]
#[ignore = "needs redis-server"]
fn importing_again_counts_once_in_redis_and_waits_for_an_outage_to_end() {
    let (mut redis, home) = (Redis::new(), Home::new());
    let server = home.serve(&redis.url());
    counts_once(&home, &server);
    redis.process = None;
    server.wait_for_store("degraded");
    assert!(home.run(&["replay", "--to", &server.url, "logs"]).failure().contains("nothing is imported"));
}

#[test]
fn the_hosts_captured_logs_give_the_same_report_through_a_server() {
    let home = Home::new();
    let server = home.serve("memory");
    for (age, host) in (0..).zip(["claude-code", "codex", "gemini-cli"]) {
        let log = std::fs::read_to_string(project(&format!("tests/captures/{host}/transcript.jsonl"))).unwrap();
        write(&home, &format!("logs/{host}.jsonl"), age, &crate::support::json_lines(&log));
    }
    import(&home, &server, "logs");
    assert_agrees(&home, &server, "logs", &["model", "host"]);
}

#[test]
fn different_sessions_of_one_name_stay_apart() {
    let home = Home::new();
    let server = home.serve("memory");
    write(&home, "logs/1.jsonl", 1, &[call("s", "ls")]);
    write(&home, "logs/2.jsonl", 2, &[call("s", "pwd"), call("s", "ls")]);
    write(&home, "logs/3.jsonl", 3, &[with(call("s", "ls"), json!({"ts": START}))]);
    for path in ["logs/2.jsonl", "logs", "logs"] {
        import(&home, &server, path);
    }
    assert_eq!((server.get("/sessions/s")["calls"].take(), server.ids("q=s~").len()), (json!(2), 2));
    assert_eq!(server.get("/report")["total"]["calls"], 4);
}

#[test]
fn an_import_that_was_cut_short_is_done_again() {
    let home = Home::new();
    let server = home.serve("memory");
    let calls = Vec::from_iter((0..1500).map(|number| call("s", &format!("cat {number}.c"))));
    let refused = json!({"session": "s", "type": "session_start", "profile": "unknown"});
    write(&home, "log.jsonl", 1, &[&calls[..], &[refused]].concat());
    assert!(home.run(&["replay", "--to", &server.url, "log.jsonl"]).failure().contains("`profile`"));
    assert_eq!(server.get("/sessions/s")["calls"], 999);
    write(&home, "log.jsonl", 2, &calls);
    import(&home, &server, "log.jsonl");
    assert_eq!(server.get("/sessions/s")["calls"], 1500);
}
