//! The SQLite store when its server is killed or replaced, or its files are taken away.
#![cfg(unix)]

use std::net::TcpStream;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::json;

use crate::server::connections::send;
use crate::support::STORE;
use crate::support::{Home, call, eventually, injected};

/// The rounds meet every phase of the writer's cycle.
#[test]
fn a_kill_loses_nothing_older_than_200_ms() {
    let (home, mut lost) = (Home::new(), Vec::new());
    let mut server = home.serve(STORE);
    for round in 0..20 {
        std::thread::sleep(Duration::from_millis(17 * round));
        server.post(&call(&round.to_string(), "ls"));
        std::thread::sleep(Duration::from_millis(200));
        drop(server);
        server = home.serve(STORE);
        lost.extend((server.request("GET", &format!("/sessions/{round}"), "").0 != 200).then_some(round));
    }
    assert!(lost.is_empty(), "lost in rounds {lost:?}");
}

#[test]
fn after_a_kill_each_session_goes_on_while_the_others_are_still_recovered() {
    let home = Home::new();
    let server = home.serve(STORE);
    let others = (0..3000).map(|n| call(&format!("s{}", n % 300), &format!("cat {n}.txt")));
    server.post_all(&Vec::from_iter(others.chain(vec![call("loop", "make"); 4])));
    server.kill_when_written();
    // A second kill, in the middle of the recovery.
    drop(home.serve(STORE));
    let server = home.serve(STORE);
    assert_eq!(injected(&[server.post(&call("loop", "make"))], "STOP. Bash (make) was called 5 times"), [1]);
    assert_eq!(server.get("/sessions/s7")["calls"], 10);
    let list = server.get("/sessions?limit=1000");
    let calls: u64 = list["sessions"].as_array().unwrap().iter().map(|view| view["calls"].as_u64().unwrap()).sum();
    assert_eq!((calls, &list["counts"]["degraded"]), (3005, &json!(1)));
}

#[test]
fn a_server_that_starts_while_the_last_is_stopping_waits_for_the_store() {
    let home = Home::new();
    let old = home.serve(STORE);
    // A request in flight holds the stop up for longer than a server waits for an owner that is staying.
    let _slow = send(&old, "POST /events HTTP/1.1\r\ncontent-length: 9\r\n\r\n{");
    old.post(&call("s", "ls"));
    old.patch("s", json!({"muted": true}));
    old.process.signal("TERM");
    eventually("the port", || TcpStream::connect(&old.address).err());
    let new = home.serve(STORE);
    assert_eq!((&new.get("/healthz")["status"], &new.get("/sessions/s")["muted"]), (&json!("ok"), &json!(true)));
}

#[test]
fn a_store_that_is_deleted_in_use_is_written_anew() {
    for gone in ["data", "data/store.db", "data/store.db-wal"] {
        let (home, store) = (Home::new(), "data/store.db");
        let server = home.serve(store);
        server.post(&call("only-on-disk", "ls"));
        server.stop();
        let server = home.serve(store);
        server.post(&call("before", "ls"));
        std::fs::rename(home.path(gone), home.path("bin")).unwrap();
        server.wait_for_log("has been written anew");
        server.post(&call("after", "ls"));
        assert_eq!(server.get("/sessions/only-on-disk")["calls"], 1);
        server.kill_when_written();
        assert_eq!(home.serve(store).ids(""), ["after", "before", "only-on-disk"], "{gone}");
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&home.path(store).metadata().unwrap()) & 0o777, 0o600);
    }
}

#[test]
fn a_file_that_takes_the_stores_place_is_left_alone_and_reported() {
    let home = Home::new();
    let mut server = home.serve(STORE);
    Connection::open(home.path("other.db")).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
    let before = std::fs::read(home.path("other.db")).unwrap();
    std::fs::rename(home.path("other.db"), home.path(STORE)).unwrap();
    server.post(&call("s", "ls"));
    assert!(server.wait_for_store("degraded")["store_error"].as_str().unwrap().contains("has taken its place"));
    server.process.signal("TERM");
    assert_eq!(server.process.0.wait().unwrap().code(), Some(1));
    assert!(std::fs::read(home.path(STORE)).unwrap() == before);
}
