//! The SQLite store: restarts, kills, and files that cannot be used.

use std::time::{Duration, Instant};

use rusqlite::Connection;
use serde_json::json;

use crate::support::{
    Home, PROGRAM, STORE, Server, all_scenarios, call, event, eventually, injected, project, ran, score, with,
};

#[test]
fn a_restart_at_any_event_changes_no_verdict() {
    let (home, rounds, mut verdicts) = (Home::new(), all_scenarios(), Vec::new());
    for (number, events) in rounds.iter().enumerate() {
        let server = home.serve(STORE);
        verdicts.extend(server.post_all(events));
        // Some rounds end in a kill, so that the journal is what the next starts from.
        if number % 16 == 13 {
            server.wait_for_disk();
        } else {
            server.stop();
        }
    }
    assert!(verdicts == score("", &rounds.concat()));
}

#[test]
fn fifty_kills_under_load_corrupt_nothing_and_lose_only_the_last_moments() {
    /// The 200 ms that a kill may lose, and room for a machine under this load.
    const SETTLED: Duration = Duration::from_millis(600);
    let (home, mut safe) = (Home::new(), 0);
    for round in 0..=50 {
        let server = home.serve(STORE);
        assert_eq!(server.get("/healthz")["status"], "ok");
        let kept = server.request("GET", "/sessions/counter", "").1["calls"].as_u64().unwrap_or(0);
        assert!(kept >= safe, "round {round}: {kept} calls kept of {safe}");
        let mut answered = Vec::new();
        let killed = std::thread::scope(|scope| {
            scope.spawn(|| {
                let batch = |n: usize| {
                    json!([call("counter", &format!("echo {n}")), ran(&format!("s{}", n % 40), "make", "Error: no")])
                        .to_string()
                };
                while server.try_request("POST", "/events", &[], batch(answered.len()).as_bytes()).is_ok() {
                    answered.push(Instant::now());
                }
            });
            std::thread::sleep(Duration::from_millis(if round % 10 == 0 { 900 } else { 20 + 3 * round }));
            (Instant::now(), server.process.signal("KILL")).0
        });
        safe = kept + answered.iter().filter(|time| **time + SETTLED < killed).count() as u64;
    }
    assert!(safe > 0);
    assert_eq!(
        Connection::open(home.path(STORE))
            .unwrap()
            .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
            .unwrap(),
        "ok"
    );
}

#[test]
fn a_deletion_and_a_mute_survive_a_kill() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post_all(&[call("gone", "ls"), call("reborn", "ls"), call("reborn", "pwd")]);
    server.stop();
    let server = home.serve(STORE);
    ["gone", "reborn"]
        .iter()
        .for_each(|id| assert_eq!(server.request("DELETE", &format!("/sessions/{id}"), "").0, 204));
    server.post(&call("reborn", "date"));
    server.patch("reborn", json!({"muted": true}));
    server.kill_when_written();
    let list = home.serve(STORE).get("/sessions");
    assert_eq!(
        Vec::from_iter(list["sessions"].as_array().unwrap().iter().map(|view| json!([
            view["session"],
            view["calls"],
            view["muted"]
        ]))),
        [json!(["reborn", 1, true])]
    );
}

#[test]
fn sessions_that_leave_memory_go_on_from_disk() {
    let home = Home::configured("limits.live_sessions = 1");
    let server = home.serve(STORE);
    server.post_all(&[vec![call("a", "make"); 4], vec![call("b", "ls")]].concat());
    let saved = || {
        Connection::open(home.path(STORE))
            .unwrap()
            .query_row("SELECT count(*) FROM sessions", [], |row| row.get::<_, i64>(0))
    };
    eventually("the save", || (saved() == Ok(2)).then_some(()));
    eventually("the eviction", || (server.metric("sessions_in_memory ") == 1.0).then_some(()));
    assert_eq!(server.ids(""), ["a", "b"]);
    assert_eq!(injected(&[server.post(&call("a", "make"))], "STOP. Bash (make) was called 5 times"), [1]);
}

#[test]
fn a_changed_profile_restarts_the_scores_and_keeps_the_rest() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post_all(&vec![call("s", "make"); 6]);
    server.patch("s", json!({"muted": true, "budget": {"steps": 50}}));
    server.kill_when_written();
    let home = home.set("DE_MONITOR_PROFILE", "classic");
    let server = home.serve(STORE);
    assert_eq!(server.get("/sessions/s")["health"], 1.0);
    let verdict = server.post(&call("s", "make"));
    assert_eq!(verdict["findings"][0]["detail"], "7 consecutive tool calls.");
    assert_eq!((&verdict["health"], &verdict["budget"]["remaining"]["steps"]), (&json!(0.45), &json!(43)));
    assert_eq!(
        (&server.get("/sessions/s")["muted"], &server.get("/sessions/s/timeline")["stops"][0]["call"]),
        (&json!(true), &json!(5))
    );
}

#[test]
fn no_content_reaches_the_store_the_log_or_a_reply() {
    let home = Home::new();
    let server = home.serve(STORE);
    let round = [
        event("s", "assistant_message", json!({"text": "I will try hunter2 once more and see what it does now"})),
        ran("s", "KEY=hunter2 curl -u hunter2 https://a.example/hunter2?k=hunter2", "Error: hunter2 is wrong"),
        event(
            "s",
            "tool_result",
            json!({"tool": "Write", "input": {"file_path": "a.txt", "content": "hunter2"}, "output": {"hunter2": 1}}),
        ),
        event(
            "s",
            "tool_call",
            json!({"tool": "Task", "call_id": "hunter2", "input": {"prompt": "Ask about hunter2"}}),
        ),
        ran("s", "cat <<EOF\nhunter2\nEOF\nhunter2=1", ""),
    ];
    let verdicts = server.post_all(
        &[vec![event("s", "user_message", json!({"text": "Only touch hunter2.txt"}))], vec![round; 8].concat()]
            .concat(),
    );
    assert!(!injected(&verdicts, "STOP.").is_empty());
    let refusals =
        [server.request("POST", "/events", "{\"hunter2"), server.request("POST", "/hooks/codex", "\"hunter2\"")];
    let mut seen = json!([
        verdicts,
        refusals,
        server.get("/sessions"),
        server.get("/sessions/s/timeline"),
        server.get("/metrics")
    ])
    .to_string();
    server.wait_for_disk();
    let files = || {
        String::from_iter(
            std::fs::read_dir(home.path(""))
                .unwrap()
                .map(|file| String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned()),
        )
    };
    seen += &files();
    #[cfg(unix)]
    for file in std::fs::read_dir(home.path("")).unwrap() {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.unwrap().metadata().unwrap()) & 0o777, 0o600);
    }
    seen += &(server.stop() + &files());
    assert!(seen.contains("Bash (curl)") && !seen.contains("hunter2"));
}

fn scores_from_memory(server: &Server, cause: &str) {
    let error = server.wait_for_store("degraded")["store_error"].clone();
    assert!(error.as_str().unwrap().contains(cause), "{error}");
    assert_eq!(
        (injected(&server.post_all(&vec![call("stuck", "make"); 5]), "STOP."), server.metric("store_up")),
        (vec![5], 0.0)
    );
}

#[test]
fn after_a_clean_stop_the_one_file_holds_everything() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post(&call("s", "ls"));
    server.stop();
    std::fs::rename(home.path(STORE), home.path("moved.db")).unwrap();
    assert_eq!(home.serve("moved.db").ids(""), ["s"]);
}

#[test]
fn a_damaged_foreign_or_owned_file_is_left_alone() {
    let home = Home::new();
    home.write("damaged.db", "not a database ".repeat(999));
    Connection::open(home.path("foreign.db")).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
    let _owner = home.serve("owned.db");
    for (name, cause) in
        [("damaged.db", "not a database"), ("foreign.db", "another program's"), ("owned.db", "another de-monitor")]
    {
        let (before, server) = (std::fs::read(home.path(name)).unwrap(), home.serve(name));
        scores_from_memory(&server, cause);
        assert!(server.stop().contains(cause) && std::fs::read(home.path(name)).unwrap() == before);
    }
}

#[test]
fn a_damaged_session_is_not_overwritten() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post(&call("s", "ls"));
    server.stop();
    let state = |query| {
        Connection::open(home.path(STORE)).unwrap().query_row(query, [], |row| row.get::<_, Vec<u8>>(0)).unwrap()
    };
    let damaged = state("UPDATE sessions SET state = substr(state, 2) RETURNING state");
    let server = home.serve(STORE);
    server.post(&call("s", "pwd"));
    scores_from_memory(&server, "a stored session is damaged");
    server.stop();
    assert_eq!(state("SELECT state FROM sessions WHERE id = 's'"), damaged);
}

#[test]
fn writes_catch_up_when_a_lock_is_released() {
    let home = Home::new();
    let server = home.serve(STORE);
    let other = Connection::open(home.path(STORE)).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    server.post(&call("s", "ls"));
    scores_from_memory(&server, "locked");
    drop(other);
    server.wait_for_store("ok");
    drop(server);
    assert_eq!(home.serve(STORE).ids(""), ["stuck", "s"]);
}

/// A limit on file size stands in for a full disk, which a test cannot make without being root.
#[test]
#[cfg(unix)]
fn a_full_disk_fails_no_event_and_destroys_nothing() {
    let home = Home::new();
    let server = home.serve(STORE);
    server.post(&call("earlier", "ls"));
    server.stop();
    let script = format!("trap '' XFSZ; ulimit -f 200; exec '{PROGRAM}' serve --listen 127.0.0.1:0 --store {STORE}");
    let server = Server::start(home.command("/bin/sh").args(["-c", &script]));
    server.post_all(&Vec::from_iter((0..3000).map(|number| call("big", &format!("echo {number}")))));
    scores_from_memory(&server, "cannot write to the store");
    drop(server);
    let server = home.serve(STORE);
    assert_eq!(
        (&server.get("/healthz")["status"], &server.get("/sessions/earlier")["calls"]),
        (&json!("ok"), &json!(1))
    );
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let home = Home::new();
    home.serve(STORE).stop();
    Connection::open(home.path(STORE)).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = std::fs::read(home.path(STORE)).unwrap();
    assert!(
        home.run(&["serve", "--listen", "127.0.0.1:0", "--store", STORE])
            .failure()
            .contains("format 99, from a newer de-monitor")
    );
    assert!(std::fs::read(home.path(STORE)).unwrap() == before);
}

/// The fixture is never written again. It has one session saved whole, and the same one only in the journal.
#[test]
fn a_store_of_format_1_opens_whole() {
    let home = Home::configured("limits.expire_days = 100000");
    home.write(STORE, std::fs::read(project("tests/stores/format-1.db")).unwrap());
    let server = home.serve(STORE);
    for id in ["saved", "journalled"] {
        let view = server.get(&format!("/sessions/{id}"));
        let kept = json!([
            view["calls"],
            view["tokens"],
            view["stops"],
            view["muted"],
            view["cwd"],
            view["labels"],
            view["budget"]["remaining"]["steps"],
            view["outcome"]
        ]);
        assert_eq!(kept, json!([8, 120, 1, true, "/srv/shop", {"job": "nightly"}, 41, "failure"]), "{id}");
        assert_eq!(server.get(&format!("/sessions/{id}/timeline"))["steps"].as_array().unwrap().len(), 9);
        assert_eq!(server.post(&with(call(id, "ls"), json!({"ts": 1})))["budget"]["remaining"]["steps"], 40);
    }
    assert_eq!((server.ids("label=job=nightly").len(), &server.get("/healthz")["status"]), (2, &json!("ok")));
}
