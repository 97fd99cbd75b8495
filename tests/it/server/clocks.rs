//! A server whose clock is wrong, is set, or sleeps. Only that one process's clock is shifted.
#![cfg(target_os = "linux")]

use std::io::Read;
use std::net::Shutdown;
use std::process::Command;

use serde_json::json;

use crate::server::connections::{post, send};
use crate::support::STORE;
use crate::support::redis::Redis;
use crate::support::{Home, call, event, eventually, failed_make, project, with};

const DAY: i64 = 86_400;

fn home_with_own_clock(config: &str) -> Home {
    let home = Home::configured(config);
    let [library, link] = ["clock.so", "shift"].map(|name| home.path(name).display().to_string());
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", &library]).arg(project("tests/it/server/shifted_clock.c"));
    assert!(compiler.status().unwrap().success());
    home.set("LD_PRELOAD", &library).set("CLOCK_SHIFT", &link)
}

fn shift(home: &Home, seconds: i64) {
    std::os::unix::fs::symlink(seconds.to_string(), home.path("next")).unwrap();
    std::fs::rename(home.path("next"), home.path("shift")).unwrap();
}

#[test]
fn a_clock_that_is_wrong_for_a_while_deletes_nothing_and_hides_no_stall() {
    let home = home_with_own_clock("stall_seconds = 1");
    let server = home.serve(STORE);
    server.post(&event("old", "turn_end", json!({})));
    server.stop();
    shift(&home, 40 * DAY);
    let server = home.serve(STORE);
    let stream = server.stream();
    // A stall shows that the watch has made its rounds.
    server.post(&call("ahead", "make"));
    assert_eq!(stream.next("alert")["session"], "ahead");
    server.post(&call("set-back", "make"));
    shift(&home, 0);
    assert_eq!(stream.next("alert")["session"], "set-back");
    assert_eq!(server.ids("").len(), 3);
}

fn sleep_is_left_out(store: &str) {
    let home = home_with_own_clock("stall_seconds = 8\nbudget.seconds = 1800");
    let server = home.serve(store);
    let long = |id| with(call(id, ""), json!({"input": {"command": "make", "timeout": 60_000}}));
    server.post_all(&[long("at-once"), long("later")]);
    shift(&home, DAY / 3);
    let wake = |id| {
        let verdicts = server.post_all(&[event(id, "tool_result", json!({})), call(id, "ls")]);
        let budget = &verdicts[1]["budget"];
        assert!(budget["remaining"]["seconds"].as_u64() > Some(1700) && budget["fits"] == true, "{budget}");
        assert!(verdicts.iter().all(|verdict| verdict["inject"].is_null()));
    };
    wake("at-once");
    server.wait_for_log("the clock leapt");
    // This stall comes after several rounds in which the sleeper was not taken for one.
    assert_eq!(server.stream().next("alert")["session"], "at-once");
    assert_eq!(server.get("/sessions/later")["status"], "healthy");
    wake("later");
    let budget = server.get("/sessions/later")["budget"].clone();
    server.kill_when_written();
    assert_eq!(home.serve(store).get("/sessions/later")["budget"], budget);
}

#[test]
fn sleep_is_no_stall_and_spends_no_budget() {
    sleep_is_left_out(STORE);
}

#[test]
#[ignore = "needs redis-server"]
fn sleep_is_left_out_with_redis_too() {
    sleep_is_left_out(&Redis::new().url());
}

#[test]
fn a_server_whose_clock_is_ahead_of_the_hooks_still_delivers() {
    let home = home_with_own_clock("");
    shift(&home, 60);
    let server = home.serve("memory");
    let (agent, mut calls) = (Home::new().set("DE_MONITOR_URL", &server.url), 0..);
    eventually("a STOP", || {
        let payload = failed_make("s", calls.next()?).to_string();
        agent.feed(&["hook", "claude-code"], payload.as_bytes()).ok().contains("STOP.").then_some(())
    });
}

#[test]
fn a_stop_waits_for_a_hook_that_is_still_there() {
    let server = Home::new().serve("memory");
    let payload = |id, ms: u32| with(failed_make("s", id), json!({"de_monitor": {"waits_ms": ms}}));
    let status = |id, ms| server.request("POST", "/hooks/claude-code", payload(id, ms).to_string());
    (0..6).for_each(|id| assert_eq!(status(id, 0).0, 204));
    // This one hangs up while the server is suspended, however much time it claimed to have.
    server.process.signal("STOP");
    let threads = format!("/proc/{}/task", server.process.0.id());
    let is_stopped = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("stat")).is_ok_and(|stat| stat.contains(") T"))
    };
    eventually("every thread to stop", || {
        std::fs::read_dir(&threads).into_iter().flatten().flatten().all(is_stopped).then_some(())
    });
    let (mut socket, mut reply) = (send(&server, &post("/hooks/claude-code", &payload(6, 60_000))), String::new());
    socket.shutdown(Shutdown::Write).unwrap();
    server.process.signal("CONT");
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 204"), "{reply}");
    assert!(status(7, 60_000).1["inject"].as_str().unwrap().starts_with("STOP."));
}
