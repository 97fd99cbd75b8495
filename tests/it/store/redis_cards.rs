//! A replica keeps every session's card. They must stay right whatever happens to Redis.

use serde_json::{Value, json};

use crate::support::redis::Redis;
use crate::support::{Home, Server, call, eventually};

fn expect(server: &Server, sessions: u64, calls: u64) {
    let totals = |report: Value| json!([report["total"]["sessions"], report["total"]["calls"], report["stale"]]);
    let expected = json!([sessions, calls, false]);
    eventually(&expected.to_string(), || (totals(server.get("/report")) == expected).then_some(()));
}

/// A call in each of these sessions, by a replica that then leaves, and so writes nothing back.
fn work(redis: &Redis, ids: impl IntoIterator<Item = impl ToString>) {
    let (writer, events) =
        (Home::new().serve(&redis.url()), Vec::from_iter(ids.into_iter().map(|id| call(&id.to_string(), "ls"))));
    writer.post_all(&events);
    writer.stop();
}

#[test]
#[ignore = "needs redis-server"]
fn only_what_has_changed_is_fetched() {
    let redis = Redis::new();
    work(&redis, 0..450);
    let reader = Home::new().serve(&redis.url());
    expect(&reader, 450, 450);
    // More than a page of changes; and as many sessions gone as have come, so that no count gives it away.
    reader.process.signal("STOP");
    work(&redis, 200..451);
    assert_eq!(Home::new().serve(&redis.url()).request("DELETE", "/sessions/0", "").0, 204);
    reader.process.signal("CONT");
    expect(&reader, 450, 700);
    let sent = || {
        let stats: String = redis.ask(&["INFO", "stats"]);
        stats.lines().find_map(|line| line.strip_prefix("total_net_output_bytes:")?.parse::<usize>().ok()).unwrap()
    };
    let all = redis.ask::<Vec<String>>(&["HVALS", "de-monitor:cards"]).concat().len();
    // The slow round of all cards may fall between the two readings.
    eventually("a report that fetches next to nothing", || {
        let before = sent();
        reader.get("/report");
        (sent() - before < all / 10).then_some(())
    });
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_is_told_and_a_rollback_is_seen_though_others_have_written_past_it() {
    let mut redis = Redis::new();
    let reader = Home::new().serve(&redis.url());
    work(&redis, 0..1000);
    expect(&reader, 1000, 1000);
    redis.ask::<()>(&["SAVE"]);
    work(&redis, 0..20);
    expect(&reader, 1000, 1020);

    redis.process = None;
    reader.wait_for_store("degraded");
    let report = reader.get("/report");
    assert_eq!((&report["total"]["calls"], &report["stale"]), (&json!(1020), &json!(true)));
    assert!(Home::new().run(&["report", "--url", &reader.url]).stderr.contains("out of date"));

    reader.process.signal("STOP");
    redis.start(&["--appendonly", "no"]);
    work(&redis, 500..600);
    reader.process.signal("CONT");
    // The first that is not stale, as the slow round of all cards would mend a wrong one in time.
    let report = eventually("Redis", || Some(reader.get("/report")).filter(|report| report["stale"] == false));
    assert_eq!(report["total"]["calls"], 1100);

    redis.ask::<()>(&["FLUSHALL"]);
    expect(&reader, 0, 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_replica_that_falls_behind_the_list_of_changes_reads_all_again() {
    let redis = Redis::new();
    work(&redis, 0..1000);
    let reader = Home::new().serve(&redis.url());
    expect(&reader, 1000, 1000);
    reader.process.signal("STOP");
    work(&redis, 0..100);
    // As if 20,000 sessions had come and gone, the last by the product's own script.
    let churn = "for n = 1, 20000 do redis.call('ZADD', KEYS[1], redis.call('INCR', KEYS[2]), 'gone' .. n) end";
    redis.ask::<()>(&["EVAL", churn, "2", "de-monitor:changed", "de-monitor:last-change"]);
    work(&redis, ["new"]);
    assert_eq!(redis.ask::<usize>(&["ZCARD", "de-monitor:changed"]), 20_000);
    reader.process.signal("CONT");
    let report = eventually("Redis", || Some(reader.get("/report")).filter(|report| report["stale"] == false));
    assert_eq!(report["total"]["calls"], 1101);
}

#[test]
#[ignore = "needs redis-server"]
fn changes_that_nobody_listed_and_the_cap_on_sessions_are_followed() {
    let redis = Redis::new();
    work(&redis, ["a", "b", "b", "c", "d"]);
    let reader = Home::new().serve(&redis.url());
    expect(&reader, 4, 5);
    redis.ask::<()>(&["HSET", "de-monitor:cards", "a", &redis.ask::<String>(&["HGET", "de-monitor:cards", "b"])]);
    expect(&reader, 4, 6);
    redis.ask::<()>(&["HDEL", "de-monitor:cards", "a", "b"]);
    expect(&reader, 2, 2);
    let _keeper = Home::configured("stall_seconds = 1\nlimits.sessions = 1").serve(&redis.url());
    expect(&reader, 1, 1);
}
