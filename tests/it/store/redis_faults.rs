//! A Redis that is late, full, restricted or rolled back, and what is sent to it.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::redis::Redis;
use crate::support::{Home, Server, call, eventually, failed_make, project, with};

fn reads(session: &str, numbers: std::ops::Range<usize>) -> Vec<Value> {
    numbers.map(|number| call(session, &format!("cat {number}.txt"))).collect()
}

fn calls_and_mute(server: &Server, session: &str) -> Value {
    let view = server.get(&format!("/sessions/{session}"));
    json!([view["calls"], view["muted"]])
}

/// An address for Redis at which its replies are lost while the switch is on.
fn lossy_relay(redis: &Redis) -> (String, Arc<AtomicBool>) {
    let (listener, switch) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let url = redis.url().replace(&redis.address, &listener.local_addr().unwrap().to_string());
    let (address, losing) = (redis.address.clone(), switch.clone());
    std::thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let Ok(mut far) = TcpStream::connect(&address) else { return };
            let (mut from, mut to, losing) = (near.try_clone().unwrap(), far.try_clone().unwrap(), losing.clone());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                let mut bytes = [0; 8192];
                while let Ok(count @ 1..) = far.read(&mut bytes) {
                    // Only a write's reply, and then all that follows it.
                    if losing.load(Relaxed) && bytes[..count].windows(4).any(|word| word == b"done") {
                        break;
                    }
                    let _ = near.write_all(&bytes[..count]);
                }
            });
        }
    });
    (url, switch)
}

#[test]
#[ignore = "needs redis-server"]
fn a_write_whose_reply_is_lost_counts_once() {
    let (redis, home) = (Redis::new(), Home::new());
    let (url, losing) = lossy_relay(&redis);
    let (first, second) = (home.serve(&url), home.serve(&redis.url()));
    // The other replica adds to the log, or writes the session whole.
    for (session, more) in [("added", 1), ("whole", 600)] {
        first.post_all(&reads(session, 0..1));
        losing.store(true, Relaxed);
        first.post_all(&reads(session, 1..2));
        second.post_all(&reads(session, 2..2 + more));
        losing.store(false, Relaxed);
        [&first, &second].iter().for_each(|replica| _ = replica.wait_for_store("ok"));
        assert_eq!(second.get(&format!("/sessions/{session}"))["calls"], 2 + more);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn what_an_older_snapshot_lacks_is_written_back() {
    let (mut redis, home) = (Redis::new(), Home::new());
    let (first, second) = (home.serve(&redis.url()), home.serve(&redis.url()));
    ["quiet", "muted", "contested", "deleted"].iter().for_each(|id| _ = first.post_all(&reads(id, 0..3)));
    second.wait_for_store("ok");
    redis.ask::<()>(&["SAVE"]);
    ["quiet", "contested", "new"].iter().for_each(|id| _ = first.post_all(&reads(id, 3..9)));
    first.patch("muted", json!({"muted": true}));
    first.wait_for_store("ok");
    // While the replica with the fuller copies sleeps, the other builds on the snapshot.
    first.process.signal("STOP");
    redis.process = None;
    second.wait_for_store("degraded");
    redis.start(&["--appendonly", "no"]);
    second.wait_for_store("ok");
    second.post_all(&reads("contested", 9..11));
    first.process.signal("CONT");
    let expected = [("quiet", 9, false), ("muted", 3, true), ("contested", 11, false), ("new", 6, false)];
    for (id, calls, muted) in expected {
        eventually(id, || second.ids("").contains(&id.into()).then_some(()));
        eventually(id, || (calls_and_mute(&second, id) == json!([calls, muted])).then_some(()));
    }
    // A deletion is no loss of data, and is not undone.
    first.wait_for_store("ok");
    second.request("DELETE", "/sessions/deleted", "");
    first.post(&call("deleted", "ls"));
    assert_eq!(calls_and_mute(&first, "deleted"), json!([1, false]));
}

#[test]
#[ignore = "needs redis-server"]
fn a_flush_between_two_events_loses_nothing() {
    let (redis, home) = (Redis::new(), Home::new());
    let server = home.serve(&redis.url());
    server.post_all(&reads("s", 0..3));
    redis.ask::<()>(&["FLUSHALL"]);
    server.post_all(&reads("s", 3..4));
    server.stop();
    assert_eq!(home.serve(&redis.url()).get("/sessions/s")["calls"], 4);
}

#[test]
#[ignore = "needs redis-server"]
fn a_full_redis_is_reported_and_can_be_deleted_from() {
    let (redis, home) = (Redis::new(), Home::new());
    let server = home.serve(&redis.url());
    server.post_all(&[call("gone", "ls"), call("kept", "ls")]);
    redis.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    server.post_all(&[call("kept", "pwd"), call("new", "ls")]);
    assert!(server.wait_for_store("degraded")["store_error"].as_str().unwrap().contains("maxmemory"));
    assert_eq!(server.request("DELETE", "/sessions/gone", "").0, 204);
    eventually("the deletion", || (!redis.ask::<bool>(&["EXISTS", "de-monitor:session:gone"])).then_some(()));
    eventually("the list", || (server.ids("") == ["kept", "new"]).then_some(()));
    redis.ask::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    server.wait_for_store("ok");
    assert_eq!(home.serve(&redis.url()).get("/sessions/kept")["calls"], 2);
}

#[test]
#[ignore = "needs redis-server"]
fn a_user_is_told_what_to_grant_and_works_without_the_channel() {
    let (redis, home) = (Redis::new(), Home::new());
    let grant =
        |rights: &str| redis.ask::<()>(&Vec::from_iter(["ACL", "SETUSER", "u"].into_iter().chain(rights.split(' '))));
    let advice = |text: &str| text.split_once("Grant its user ").expect(text).1.to_string();
    grant("on >word resetchannels");
    let url = format!("redis://u:word@{}", redis.address);
    let replicas = [home.serve(&url), home.serve(&url)];
    let rights = advice(replicas[0].wait_for_store("degraded")["store_error"].as_str().unwrap());
    grant(&rights);
    for (number, replica) in replicas.iter().cycle().take(4).enumerate() {
        replica.wait_for_store("ok");
        replica.post_all(&reads("s", number..number + 1));
    }
    eventually("all calls", || (replicas[0].get("/sessions/s")["calls"] == 4).then_some(()));
    let channel_rights = advice(&replicas[0].wait_for_log("refuses the channel"));
    grant(&channel_rights);
    eventually("both", || {
        let (_, listeners): (String, u32) = redis.ask(&["PUBSUB", "NUMSUB", "de-monitor:stream:0"]);
        (listeners == 2).then_some(())
    });
    let stream = replicas[1].stream();
    replicas[0].post(&call("heard", "ls"));
    while stream.next("verdict")["session"] != "heard" {}
    let manual = std::fs::read_to_string(project("docs/deployment.md")).unwrap();
    assert!(manual.contains(&format!("{rights} {channel_rights}")));
}

#[test]
#[ignore = "needs redis-server"]
fn a_payload_is_one_small_write_however_large_its_session() {
    let (redis, home) = (Redis::new(), Home::new());
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    let work = reads("s", 0..900).into_iter().zip(0..).map(|(call, n)| with(call, json!({"agent": n % 30})));
    replicas[0].post_all(&Vec::from_iter(work));
    let hook = |replica: &Server, id| replica.request("POST", "/hooks/claude-code", failed_make("s", id).to_string());
    let settle = || replicas.iter().for_each(|replica| _ = replica.wait_for_store("ok"));
    settle();
    hook(&replicas[1], 0);
    settle();
    let field = |name: &str| redis.ask::<Vec<u8>>(&["HGET", "de-monitor:session:s", name]);
    let length = || String::from_utf8(field("length")).unwrap().parse::<usize>().unwrap();
    let (state, before) = (field("state"), length());
    std::thread::scope(|scope| {
        (1..=10).zip(replicas.iter().cycle()).for_each(|(id, replica)| _ = scope.spawn(move || hook(replica, id)));
    });
    settle();
    // Payloads that wait out a late reply go together.
    assert!((before + 1..=before + 10).contains(&length()) && field("state") == state);
    let written: usize = (before + 1..=length()).map(|place| field(&place.to_string()).len()).sum();
    assert!(written < 20_000 && state.len() > 100_000, "{written} bytes for a state of {}", state.len());
    assert_eq!(replicas[0].get("/sessions/s")["calls"], 911);
}

#[test]
#[ignore = "needs redis-server"]
fn a_log_is_read_under_the_settings_of_its_time() {
    let redis = Redis::new();
    let observer = Home::configured("mode = 'observe'").serve(&redis.url());
    (0..5).for_each(|_| _ = observer.post(&call("s", "make")));
    observer.wait_for_store("ok");
    drop(observer);
    let server = Home::new().serve(&redis.url());
    server.post(&call("s", "ls"));
    assert_eq!(server.get("/sessions/s/timeline")["stops"][0]["outcome"], "withheld");
}
