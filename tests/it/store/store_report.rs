//! `GET /report` and `report --url`: filters, sessions of earlier releases, and the holdout.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::STORE;
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, eventually, fixture, injected, project, ran, with};

/// Each `make` is a response of $0.10 and a minute.
fn failing(session: &str, start: Value, began: u64, makes: u64) -> Vec<Value> {
    let usage = json!({"input_tokens": 10_000, "output_tokens": 2000});
    let step = |number: u64| {
        let ts = json!({"ts": began + 60 * number});
        [
            with(event(session, "assistant_message", json!({"usage": usage})), ts.clone()),
            with(with(ran(session, "make", "error: no rule"), json!({"error": true})), ts),
        ]
    };
    let start = with(event(session, "session_start", json!({"model": "claude-opus-4-5", "ts": began})), start);
    [start].into_iter().chain((0..makes).flat_map(step)).collect()
}

fn groups(server: &Server, query: &str) -> Value {
    let report = server.get(&format!("/report?{query}"));
    report["groups"].as_array().unwrap().iter().map(|group| json!([group["key"], group["calls"]])).collect()
}

fn reports_and_filters(home: &Home, writer: &Server, server: &Server) {
    assert_eq!(server.get("/report")["total"]["sessions"], 0);
    writer.post_all(&failing("bad", json!({"cwd": "/a", "host": "x", "labels": {"job": "a=b"}}), 1_780_000_000, 6));
    writer.post_all(&failing("fine", json!({"cwd": "/b", "host": "y"}), 1_780_700_000, 1));
    writer.wait_for_store("ok");
    let report = eventually("both", || Some(server.get("/report")).filter(|report| report["total"]["calls"] == 7));
    let (total, worst) = (&report["total"], &report["worst"][0]);
    assert_eq!(
        json!([total["sessions"], total["stops"], total["dollars"], report["stale"]]),
        json!([2, 1, 0.7, false])
    );
    assert!(worst["text"].as_str().unwrap().starts_with("STOP. ") && worst["trouble_seconds"].as_f64() > Some(0.0));
    for (query, expected) in [
        ("", json!([["/a", 6], ["/b", 1]])),
        ("by=model", json!([["claude-opus-4-5", 7]])),
        ("by=week", json!([["2026-05-25", 6], ["2026-06-01", 1]])),
        ("by=host&since=2026-06-01", json!([["y", 1]])),
        ("until=2026-06-01T03:00:00+03:00", json!([["/a", 6]])),
        ("label=job=a=b", json!([["/a", 6]])),
        ("label=job=a=b&label=team=c", json!([])),
        ("host=y&by=", json!([["/b", 1]])),
        ("cwd=%2Fa", json!([["/a", 6]])),
    ] {
        assert_eq!(groups(server, query), expected, "{query}");
    }
    for name in ["by", "since", "until", "label"] {
        let (status, reply) = server.request("GET", &format!("/report?{name}=soon"), "");
        assert!(status == 400 && reply["error"].as_str().unwrap().starts_with(&format!("`{name}` must")), "{reply}");
    }

    let print = |args: &[&str]| home.run(&[&["report", "--url", &server.url], args].concat());
    let printed: Value = serde_json::from_str(&print(&["--json"]).ok()).unwrap();
    assert_eq!(with(printed, json!({"stale": false})), report);
    let text = print(&["--label", "job=a=b", "--by", "host", "--until", "2026-06-01"]).ok();
    assert!(
        text.contains("until 2026-06-01 with label=job=a=b: $0.60") && text.contains("de-monitor sessions bad"),
        "{text}"
    );
    assert!(print(&["--since", "2100-01-01"]).ok().contains("no sessions since 2100-01-01"));
    assert!(print(&["--label", "job"]).failure().contains("`label` must be key=value"));
    assert_eq!(print(&["logs"]).code, 2);

    writer.request("DELETE", "/sessions/bad", "");
    eventually("the deletion", || (groups(server, "") == json!([["/b", 1]])).then_some(()));
}

#[test]
fn a_store_is_reported_on_and_filtered() {
    let home = Home::new();
    let server = home.serve(STORE);
    reports_and_filters(&home, &server, &server);
    let report = server.get("/report");
    server.stop();
    assert_eq!(home.serve(STORE).get("/report"), report);
}

#[test]
#[ignore = "needs redis-server"]
fn a_replica_reports_on_anothers_sessions() {
    let (redis, home) = (Redis::new(), Home::new());
    reports_and_filters(&home, &home.serve(&redis.url()), &home.serve(&redis.url()));
}

/// Against what the earlier release itself said of its sessions.
fn assert_true_totals(server: &Server, answers: &str) {
    let (said, total) = (fixture(answers), server.get("/report")["total"].take());
    assert_eq!(total["sessions"], said.len(), "{answers}");
    for field in ["calls", "tokens", "stops"] {
        let sum: u64 = said.iter().map(|said| said["view"][field].as_u64().unwrap()).sum();
        assert!(sum > 0 && total[field] == sum, "{answers}: {field} is not {sum} in {total}");
    }
}

#[test]
fn sessions_of_earlier_releases_have_their_totals_and_are_loaded_only_once() {
    for name in ["format-1-killed", "format-2-killed"] {
        let home = Home::configured("limits.expire_days = 100000");
        home.write(STORE, std::fs::read(project(&format!("tests/stores/{name}.db"))).unwrap());
        for _ in 0..2 {
            let server = home.serve(STORE);
            assert_true_totals(&server, &format!("stores/{name}.jsonl"));
            server.stop();
            let bare = "SELECT count(*) FROM sessions WHERE card -> 'summary' IS NULL";
            assert_eq!(Connection::open(home.path(STORE)).unwrap().query_row(bare, [], |row| row.get(0)), Ok(0));
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn sessions_of_earlier_releases_have_their_totals_in_redis() {
    for format in [1, 2] {
        let redis = Redis::from_snapshot(&format!("format-{format}.rdb"));
        let server = Home::configured("limits.expire_days = 100000").serve(&redis.url());
        server.wait_for_store("ok");
        assert_true_totals(&server, &format!("stores/format-{format}-redis.jsonl"));
        let cards: Vec<String> = redis.ask(&["HVALS", "de-monitor:cards"]);
        assert!(!cards.is_empty() && cards.iter().all(|card| card.contains("\"summary\"")));
    }
}

/// An agent that loops, moves on if it is told to, and else goes on looping. Returns whether it was told.
fn loop_until_told(server: &Server, id: &str, start: Value, each: Value) -> bool {
    let post = |events: Vec<Value>| server.post_all(&Vec::from_iter(events.into_iter().map(|e| with(e, each.clone()))));
    let is_told =
        !injected(&post([vec![event(id, "session_start", start)], vec![call(id, "make"); 5]].concat()), "STOP.")
            .is_empty();
    let rest =
        (0..if is_told { 4 } else { 8 }).map(|n| call(id, &if is_told { format!("cat {n}.c") } else { "make".into() }));
    post(rest.chain([event(id, "turn_end", json!({}))]).collect());
    is_told
}

fn compares_the_arms(home: &Home, server: &Server) {
    let holdout = || server.get("/report")["outcomes"]["holdout"].take();
    for number in 0..8 {
        let muted = format!("muted-{number}");
        server.post(&event(&muted, "session_start", json!({})));
        server.patch(&muted, json!({"muted": true}));
        loop_until_told(server, &muted, json!({}), json!({}));
        loop_until_told(server, &format!("observed-{number}"), json!({"mode": "observe"}), json!({}));
        loop_until_told(server, &format!("replayed-{number}"), json!({}), json!({"replayed": true}));
    }
    assert_eq!((holdout(), &server.get("/report")["total"]["stopped_sessions"]), (Value::Null, &json!(24)));

    let run = |numbers: std::ops::Range<usize>| {
        numbers.filter(|number| loop_until_told(server, &format!("s{number}"), json!({}), json!({}))).count()
    };
    let mut told = run(0..20);
    let few = holdout();
    assert!(
        few["conclusion"].as_str().unwrap().starts_with("Too few") && few["cleared"]["difference"].is_null(),
        "{few}"
    );
    told += run(20..70);
    let Value::Object(found) = holdout() else { panic!("there is no comparison") };
    let (cleared, steps) = (&found["cleared"], &found["steps"]);
    let arm = |estimate: &Value| json!([estimate["count"], estimate["value"]]);
    assert_eq!([arm(&cleared["delivered"]), arm(&cleared["withheld"])], [json!([told, 1.0]), json!([70 - told, 0.0])]);
    assert_eq!([arm(&steps["delivered"]), arm(&steps["withheld"])], [json!([told, 4.0]), json!([70 - told, 8.0])]);
    let bound = |arm: &str, end: &str| cleared[arm][end].as_f64().unwrap();
    assert!((0.8..1.0).contains(&bound("delivered", "low")) && (0.01..0.2).contains(&bound("withheld", "high")));
    assert!(bound("difference", "low") > 0.7 && found["conclusion"].as_str().unwrap().contains("more often"));
    assert!(home.run(&["report", "--url", &server.url]).ok().contains(&format!("to 100%) of {told}")));
}

#[test]
fn the_holdout_compares_only_stops_that_chance_gave_or_withheld() {
    let home = Home::configured("holdout = 0.5");
    compares_the_arms(&home, &home.serve(STORE));
}

#[test]
#[ignore = "needs redis-server"]
fn the_holdout_is_compared_in_redis() {
    let (redis, home) = (Redis::new(), Home::configured("holdout = 0.5"));
    compares_the_arms(&home, &home.serve(&redis.url()));
}
