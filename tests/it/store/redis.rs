//! Replicas that share a real Redis. These need `redis-server` and `openssl`: `cargo test -- --ignored`.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::store::upgrades::{assert_bans_stand, assert_whole};
use crate::support::all_scenarios;
use crate::support::redis::Redis;
use crate::support::{Home, call, free_address, injected, mock_server, score};

#[test]
#[ignore = "needs redis-server"]
fn two_replicas_in_turn_answer_as_one_does() {
    let (redis, home, rounds) = (Redis::new(), Home::new(), all_scenarios());
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    let verdicts: Vec<_> =
        rounds.iter().zip(replicas.iter().cycle()).flat_map(|(events, replica)| replica.post_all(events)).collect();
    assert!(verdicts == score("", &rounds.concat()));
    replicas.iter().for_each(|replica| _ = replica.wait_for_store("ok"));
    assert_eq!(
        (replicas[0].get("/sessions"), replicas[0].ids("limit=1000").len()),
        (replicas[1].get("/sessions"), rounds[0].len())
    );
    // A clean stop writes sessions whole, and they read as their logs did.
    let (listed, [stopping, staying]) = (replicas[0].get("/sessions"), replicas);
    stopping.stop();
    let replicas = [home.serve(&redis.url()), staying];
    assert!(replicas[0].get("/sessions") == listed);
    let stream = replicas[1].stream();
    replicas[0].post(&call("new", "ls"));
    while stream.next("verdict")["session"] != "new" {}
    assert_eq!(replicas[1].patch("new", json!({"muted": true}))["calls"], 1);
    assert_eq!(replicas[1].request("DELETE", "/sessions/new", "").0, 204);
    replicas[0].post(&call("new", "pwd"));
    assert_eq!(
        (&replicas[1].get("/sessions/new")["calls"], &replicas[1].get("/sessions/new")["muted"]),
        (&json!(1), &json!(false))
    );
}

#[test]
#[ignore = "needs redis-server"]
fn concurrent_updates_lose_none_and_each_alert_is_sent_once() {
    let (redis, (url, alerts)) = (Redis::new(), mock_server(&["200 ok"]));
    let home = Home::configured(&format!("stall_seconds = 3\nbudget.steps = 100\nalerts.webhook = '{url}'"));
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    std::thread::scope(|scope| {
        for (client, replica) in replicas.iter().cycle().take(6).enumerate() {
            scope.spawn(move || {
                (0..40).for_each(|number| _ = replica.post(&call("s", &format!("cat {client}-{number}.txt"))))
            });
        }
    });
    assert_eq!(replicas[0].get("/sessions/s")["calls"], 240);
    assert_eq!(
        [(); 2].map(|()| alerts.recv_timeout(Duration::from_secs(20)).unwrap()["kind"].clone()),
        ["budget_spent", "stall"]
    );
    assert!(alerts.recv_timeout(Duration::from_secs(2)).is_err());
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_is_survived_whether_redis_hangs_or_dies_or_forgets() {
    let (mut redis, home) = (Redis::new(), Home::new());
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    for outage in ["hangs", "dies", "forgets"] {
        // The second replica is left with a stale copy, which must not win.
        replicas[1].post(&call(outage, "make"));
        replicas[0].post_all(&vec![call(outage, "make"); 2]);
        match outage {
            "hangs" => redis.process.as_ref().unwrap().signal("STOP"),
            _ => redis.process = None,
        }
        assert_eq!(injected(&replicas[0].post_all(&vec![call(outage, "make"); 2]), "STOP."), [2]);
        assert!(
            !replicas[0].wait_for_store("degraded").to_string().contains("hunter2")
                && replicas[0].ids("").contains(&outage.into())
        );
        replicas[1].wait_for_store("degraded");
        match outage {
            "hangs" => redis.process.as_ref().unwrap().signal("CONT"),
            "dies" => redis.start(&[]),
            _ => redis.start(&["--appendonly", "no"]),
        }
        replicas.iter().for_each(|replica| _ = replica.wait_for_store("ok"));
        replicas[1].post(&call(outage, "make"));
        assert_eq!(replicas[1].get(&format!("/sessions/{outage}"))["calls"], 6, "{outage}");
    }
    assert_eq!(replicas[1].ids("").len(), 3);
}

#[test]
#[ignore = "needs redis-server"]
fn a_wrong_password_is_reported_and_a_newer_store_is_refused() {
    let (redis, home) = (Redis::new(), Home::new());
    let log = home.serve(&redis.url().replace("hunter2", "hunter3")).stop();
    assert!(log.contains("cannot use Redis") && !log.contains("hunter3"));
    let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
    redis::cmd("HSET").arg(&["de-monitor:meta", "format", "99"]).exec(&mut connection).unwrap();
    assert!(home.run(&["serve", "--listen", "127.0.0.1:0", "--store", &redis.url()]).failure().contains("format 99"));
}

#[test]
#[ignore = "needs redis-server and openssl"]
fn tls_is_verified() {
    let mut redis = Redis { home: Home::new(), address: free_address(), process: None };
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(request.split(' '))
            .current_dir(redis.home.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    redis.start(&[
        "--port",
        "0",
        "--tls-port",
        &redis.port(),
        "--tls-cert-file",
        "cert.pem",
        "--tls-key-file",
        "key.pem",
        "--tls-auth-clients",
        "no",
    ]);
    let url = redis.url().replace("redis:", "rediss:");
    assert_eq!(Home::new().serve(&url).get("/healthz")["status"], "degraded");
    let trusting = Home::new().set("SSL_CERT_FILE", redis.home.path("cert.pem").to_str().unwrap());
    trusting.serve(&url).post(&call("s", "ls"));
    assert_eq!(trusting.serve(&url).ids(""), ["s"]);
}

#[test]
#[ignore = "needs redis-server"]
fn stores_of_earlier_formats_open_whole() {
    for format in ["1", "2", "3", "3-killed"] {
        let redis = Redis::from_snapshot(&format!("format-{format}.rdb"));
        let server = Home::configured("limits.expire_days = 100000").serve(&redis.url());
        server.wait_for_store("ok");
        assert_eq!(
            server.get("/sessions")["sessions"].as_array().unwrap().iter().find(|view| view["session"] == "saved"),
            Some(&server.get("/sessions/saved"))
        );
        assert_whole(&server, &format!("stores/format-{format}-redis.jsonl"));
        if format.starts_with('3') {
            assert_bans_stand(&server);
        }
        assert_eq!(redis.ask::<u32>(&["HGET", "de-monitor:meta", "format"]), 4);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn an_unreadable_session_is_counted_and_never_overwritten() {
    let (redis, home) = (Redis::new(), Home::new());
    home.serve(&redis.url()).post_all(&["bad-card", "bad-state", "fine"].map(|id| call(id, "ls")));
    redis.ask::<()>(&["HSET", "de-monitor:cards", "bad-card", "["]);
    redis.ask::<()>(&["HSET", "de-monitor:session:bad-state", "state", "from the future"]);
    let server = home.serve(&redis.url());
    assert_eq!(server.ids(""), ["bad-card", "fine"]);
    assert_eq!(injected(&server.post_all(&vec![call("bad-state", "make"); 5]), "STOP."), [5]);
    assert_eq!(server.metric("dropped_total{where=\"unreadable\"}"), 1.0);
    server.stop();
    assert_eq!(redis.ask::<String>(&["HGET", "de-monitor:session:bad-state", "state"]), "from the future");
}
