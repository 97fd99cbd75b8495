//! Redis Cluster and Sentinel, as real processes. These need `redis-server`: `cargo test -- --ignored`.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use serde_json::Value;

use crate::store::upgrades::assert_whole;
use crate::support::redis::Redis;
use crate::support::{Home, Process, Server, all_scenarios, call, eventually, free_address, score};

const SESSIONS: u64 = 48;

fn start_node(mut redis: Redis, more: &[&str]) -> Redis {
    let bus = free_address();
    let cluster = ["--cluster-enabled", "yes", "--cluster-node-timeout", "1000", "--cluster-port", port_of(&bus)];
    redis.start(&[&cluster, &REPLICATING[..], more].concat());
    redis
}

const REPLICATING: [&str; 4] = ["--masterauth", "hunter2", "--repl-diskless-sync-delay", "0"];

fn unstarted() -> Redis {
    Redis { home: Home::new(), address: free_address(), process: None }
}

fn port_of(address: &str) -> &str {
    address.rsplit(':').next().unwrap()
}

fn wait_until(redis: &Redis, command: &[&str], says: &str) {
    eventually(says, || redis.ask::<String>(command).contains(says).then_some(()));
}

fn meet(first: &Redis, other: &Redis) {
    let (_, bus): (String, String) = other.ask(&["CONFIG", "GET", "cluster-port"]);
    first.ask::<()>(&["CLUSTER", "MEET", "127.0.0.1", &other.port(), &bus]);
}

fn cluster(primaries: usize) -> Vec<Redis> {
    let nodes = Vec::from_iter((0..primaries).map(|_| start_node(unstarted(), &[])));
    for (place, node) in nodes.iter().enumerate() {
        let [from, to] = [place * 16384 / primaries, (place + 1) * 16384 / primaries - 1].map(|slot| slot.to_string());
        node.ask::<()>(&["CLUSTER", "ADDSLOTSRANGE", &from, &to]);
    }
    nodes[1..].iter().for_each(|node| meet(&nodes[0], node));
    nodes.iter().for_each(|node| wait_until(node, &["CLUSTER", "INFO"], "cluster_state:ok"));
    nodes
}

fn calls_in(server: &Server) -> u64 {
    let list = server.get("/sessions?limit=1000");
    list["sessions"].as_array().unwrap().iter().map(|view| view["calls"].as_u64().unwrap()).sum()
}

/// Two replicas take events in turn while `fail` runs, and until they have recovered. Returns how many were lost.
fn lost_under_load(url: &str, fail: impl FnOnce()) -> u64 {
    let (home, sent, is_over) = (Home::new(), AtomicU64::new(0), AtomicBool::new(false));
    let replicas = [home.serve(url), home.serve(url)];
    let wait_for_more = || {
        let before = sent.load(Relaxed);
        eventually("load", || (sent.load(Relaxed) > before + 4 * SESSIONS).then_some(()));
    };
    std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            while !is_over.load(Relaxed) {
                let number = sent.fetch_add(1, Relaxed);
                let replica = &replicas[(number / SESSIONS % 2) as usize];
                replica.post(&call(&format!("s{}", number % SESSIONS), &format!("cat {number}.txt")));
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_for_more();
            fail();
            replicas.iter().for_each(|replica| _ = replica.wait_for_log("cannot use Redis"));
            replicas.iter().for_each(|replica| _ = replica.wait_for_log("works again"));
            wait_for_more();
        }));
        is_over.store(true, Relaxed);
        load.join().unwrap();
        outcome.unwrap();
    });
    let stream = replicas[1].stream();
    eventually("the relay", || {
        replicas[0].post(&crate::support::event("s0", "compaction", serde_json::json!({})));
        stream.has_news().then_some(())
    });
    replicas.into_iter().for_each(|replica| _ = replica.stop());
    let (sent, kept) = (sent.load(Relaxed), calls_in(&home.serve(url)));
    println!("{sent} events were sent, and {kept} are in the store");
    sent.checked_sub(kept).expect("no event counts twice")
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_answers_as_one_redis_does_and_spreads_the_sessions() {
    let (nodes, home, rounds) = (cluster(3), Home::new(), &all_scenarios()[..12]);
    let replicas = [home.serve(&nodes[0].url()), home.serve(&nodes[2].url())];
    let verdicts: Vec<Value> =
        rounds.iter().zip(replicas.iter().cycle()).flat_map(|(events, replica)| replica.post_all(events)).collect();
    assert!(verdicts == score("", &rounds.concat()));
    replicas.iter().for_each(|replica| _ = replica.wait_for_store("ok"));
    let ids = replicas[0].ids("limit=1000");
    assert_eq!((ids.len(), &ids), (rounds[0].len(), &replicas[1].ids("limit=1000")));
    for node in &nodes {
        assert!(node.ask::<Vec<String>>(&["KEYS", "*:session:*"]).len() > ids.len() / 6);
    }
    assert_eq!(replicas[1].request("DELETE", &format!("/sessions/-?session={}", ids[0]), "").0, 204);
    assert_eq!(replicas[0].ids("limit=1000").len(), ids.len() - 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_loses_no_event_when_the_primary_in_its_address_is_killed() {
    let (mut nodes, standby) = (cluster(3), start_node(unstarted(), &[]));
    let id: String = nodes[0].ask(&["CLUSTER", "MYID"]);
    meet(&nodes[0], &standby);
    wait_until(&standby, &["CLUSTER", "NODES"], &id);
    standby.ask::<()>(&["CLUSTER", "REPLICATE", &id]);
    wait_until(&standby, &["INFO", "replication"], "master_link_status:up");
    nodes.iter().for_each(|node| wait_until(node, &["CLUSTER", "NODES"], &format!("slave {id}")));
    let url = format!("{},{}", nodes[0].url(), nodes[1].address);
    assert_eq!(lost_under_load(&url, || nodes[0].process = None), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn sentinel_loses_no_event_when_its_primary_is_killed() {
    let mut watched = watch_a_primary();
    assert_eq!(lost_under_load(&watched.url, || watched.primary.process = None), 0);
    let shown = Home::new().set("DE_MONITOR_STORE", &watched.url).run(&["config", "show"]).ok();
    assert!(!shown.contains("hunter2") && !shown.contains("watchword"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_planned_failover_loses_nothing_of_a_replica_that_stops_right_after_it() {
    let (watched, home) = (watch_a_primary(), Home::new());
    let server = home.serve(&watched.url);
    let mut sentinel = redis::Client::open(watched.sentinel_url.as_str()).unwrap().get_connection().unwrap();
    let mut ask = |word| redis::cmd("SENTINEL").arg(word).arg("main").query::<redis::Value>(&mut sentinel);
    eventually("the failover to begin", || ask("FAILOVER").ok());
    let mut sent = 0;
    eventually("the failover to end", || {
        sent += 1;
        server.post(&call("s", &format!("cat {sent}.txt")));
        format!("{:?}", ask("MASTER").unwrap()).contains(&format!("\"{}\"", watched.standby.port())).then_some(())
    });
    server.stop();
    assert_eq!(calls_in(&home.serve(&watched.url)), sent);
}

struct Watched {
    primary: Redis,
    standby: Redis,
    _sentinel: (Process, Home),
    url: String,
    sentinel_url: String,
}

fn watch_a_primary() -> Watched {
    let (mut primary, mut standby, (home, address)) = (unstarted(), unstarted(), (Home::new(), free_address()));
    primary.start(&REPLICATING);
    standby.start(&[&REPLICATING[..], &["--replicaof", "127.0.0.1", &primary.port()]].concat());
    wait_until(&standby, &["INFO", "replication"], "master_link_status:up");
    let settings = format!(
        "bind 127.0.0.1\nport {}\nrequirepass watchword\nsentinel monitor main 127.0.0.1 {} 1\n\
         sentinel auth-pass main hunter2\nsentinel down-after-milliseconds main 1000\n",
        port_of(&address),
        primary.port()
    );
    let mut sentinel = Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()));
    sentinel.arg(home.write("sentinel.conf", settings)).arg("--sentinel").stdout(Stdio::null());
    let sentinel = Process(sentinel.spawn().unwrap());
    eventually("the standby to be known", || home.read("sentinel.conf").contains("known-replica").then_some(()));
    let url = format!("redis+sentinel://:hunter2@{},{address}/main?sentinel_password=watchword", free_address());
    Watched {
        primary,
        standby,
        _sentinel: (sentinel, home),
        url,
        sentinel_url: format!("redis://:watchword@{address}"),
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_released_store_moves_whole_into_a_cluster_and_out_again() {
    for format in ["1", "2", "3-killed"] {
        let mut redis = Redis::from_snapshot(&format!("format-{format}.rdb"));
        redis.process = None;
        let mut redis = start_node(redis, &["--appendonly", "no"]);
        // A node has claimed the slots of the keys that it started with, and refuses to be given those again.
        let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
        let mut claims = redis::pipe();
        (0..16384).for_each(|slot| _ = claims.cmd("CLUSTER").arg("ADDSLOTS").arg(slot));
        _ = claims.exec(&mut connection);
        wait_until(&redis, &["CLUSTER", "INFO"], "cluster_state:ok");
        let home = Home::configured("limits.expire_days = 100000");
        let server = home.serve(&redis.url());
        assert_whole(&server, &format!("stores/format-{format}-redis.jsonl"));
        assert!(redis.ask::<Vec<String>>(&["KEYS", "de-monitor:session:*"]).is_empty());
        let listed = server.get("/sessions");
        server.stop();
        redis.ask::<()>(&["SAVE"]);
        redis.process = None;
        redis.start(&["--appendonly", "no"]);
        assert_eq!(home.serve(&redis.url()).get("/sessions"), listed);
    }
}
