//! `GET /report` over a full store, and what it costs the hooks beside it.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::server::Server;
use crate::{median, seconds};

const SESSIONS: usize = 100_000;
const PROJECTS: usize = 500;
const ROUNDS: usize = 5;
const HOOKS_A_ROUND: usize = 1000;
const NEW_SESSIONS: usize = 21;

struct Redis(Child);

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub fn report() {
    let sessions = std::env::var("BENCH_SESSIONS").map_or(SESSIONS, |count| count.parse().expect("a number"));
    let server = Server::real();
    measure("SQLite", &server, &server, sessions);
    drop(server);

    let address = TcpListener::bind("127.0.0.1:0").and_then(|probe| probe.local_addr()).expect("a free port");
    let mut redis = Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()));
    redis.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]).stdout(Stdio::null());
    let _redis = Redis(redis.spawn().expect("redis-server is installed"));
    while TcpStream::connect(address).is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let replica = || Server::on(&format!("redis://{address}"));
    measure("Redis", &replica(), &replica(), sessions);
    let (fresh, client) = (replica(), Client::new());
    println!("    a replica's first report, just after its start: {:.0} ms", client.time_report(&fresh, "") * 1e3);
}

/// Four steps each, over a month. One in four lacks a program, and one in twenty loops until it is stopped.
fn session(number: usize, now: u64) -> Vec<Value> {
    let (id, ts) = (format!("{number:08}-0000-4000-8000-000000000000"), now - (number as u64 * 7919) % (29 * 86_400));
    let (host, model) = [("claude-code", "claude-opus-4-5"), ("codex", "gpt-5")][number / 7 % 2];
    let (cwd, labels) = (format!("/srv/project-{}", number / 3 % PROJECTS), json!({"job": number % 10}));
    let mut events = vec![json!({"type": "session_start", "cwd": cwd, "host": host, "model": model, "labels": labels})];
    for step in 0..if number.is_multiple_of(20) { 6 } else { 4 } {
        let (command, output, error) = match step {
            _ if number.is_multiple_of(20) => ("make".into(), "error: no rule".into(), true),
            0 if number.is_multiple_of(4) => ("python a.py".into(), "bash: python: command not found".into(), true),
            _ => (format!("cat {step}.c"), format!("file {step}"), false),
        };
        events.push(json!({"type": "assistant_message", "usage": {"input_tokens": 9000, "output_tokens": 100}}));
        events.push(json!({"type": "tool_result", "tool": "Bash", "input": {"command": command}, "output": output, "error": error}));
    }
    events.push(json!({"type": "session_end"}));
    events.iter_mut().for_each(|event| (event["session"], event["ts"]) = (json!(id), json!(ts)));
    events
}

struct Client(ureq::Agent);

impl Client {
    fn new() -> Self {
        Self(ureq::Agent::config_builder().proxy(None).build().into())
    }

    fn post(&self, server: &Server, path: &str, body: String) {
        self.0
            .post(format!("{}{path}", server.url))
            .send(body)
            .expect("a reply")
            .body_mut()
            .read_to_vec()
            .expect("a body");
    }

    fn report(&self, server: &Server, query: &str) -> Vec<u8> {
        let mut reply = self.0.get(format!("{}/report?{query}", server.url)).call().expect("a report");
        reply.body_mut().read_to_vec().expect("a body")
    }

    fn time_report(&self, server: &Server, query: &str) -> f64 {
        seconds(|| self.report(server, query))
    }

    /// In microseconds. They come a millisecond apart, so that a stall meets many of them and not just one.
    fn time_hooks(&self, server: &Server, round: usize) -> Vec<f64> {
        let time = |number: usize| {
            let input = json!({"command": format!("cat {round}-{number}.c")});
            let call = json!({"tool_name": "Bash", "tool_use_id": format!("{round}-{number}"), "tool_input": input, "tool_response": number});
            let payload = json!({"hook_event_name": "PostToolBatch", "session_id": format!("live-{}", number % 50), "tool_calls": [call]});
            std::thread::sleep(Duration::from_millis(1));
            seconds(|| self.post(server, "/hooks/claude-code", payload.to_string())) * 1e6
        };
        (0..HOOKS_A_ROUND).map(time).collect()
    }
}

/// `writer` fills the store, and `server` is measured.
fn measure(store: &str, writer: &Server, server: &Server, sessions: usize) {
    let (client, now) = (Client::new(), UNIX_EPOCH.elapsed().expect("a clock").as_secs());
    // The cap on sessions has room for those that the hooks open.
    for numbers in Vec::from_iter(0..sessions - 50 - NEW_SESSIONS).chunks(100) {
        client.post(
            writer,
            "/events",
            Value::from_iter(numbers.iter().flat_map(|number| session(*number, now))).to_string(),
        );
    }
    client.time_hooks(server, 0);
    let report: Value = serde_json::from_slice(&client.report(server, "")).expect("JSON");
    assert_eq!(report["total"]["sessions"], sessions - NEW_SESSIONS, "sessions are missing");
    println!("  {store}, {sessions} sessions, {:.0} MB:", server.megabytes().0);
    for query in ["by=project", "by=week", "by=model&since=7d&label=job=0"] {
        let times = Vec::from_iter((0..21).map(|_| client.time_report(server, query) * 1e3));
        let worst = times.iter().copied().fold(0.0, f64::max);
        println!("    GET /report?{query}: median {:.0} ms, at worst {worst:.0} ms", median(times));
    }

    let (mut alone, mut beside) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        alone.extend(client.time_hooks(server, 2 * round));
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let reader = Client::new();
                while !done.load(Relaxed) {
                    reader.report(server, "");
                }
            });
            beside.extend(client.time_hooks(server, 2 * round + 1));
            done.store(true, Relaxed);
        });
    }
    [&mut alone, &mut beside].into_iter().for_each(|times| times.sort_by(f64::total_cmp));
    for (name, percent) in [("median", 50), ("p99", 99)] {
        let [alone, beside] = [&alone, &beside].map(|times| times[times.len() * percent / 100]);
        println!(
            "    a hook's {name}: {beside:.0} µs beside unceasing reports, {alone:.0} µs alone: ratio {:.2}",
            beside / alone
        );
    }

    let start = |number: usize| {
        let (id, settings) = (format!("new-{number}"), json!({"lessons": true}));
        let event = json!({"session": id, "type": "session_start", "cwd": "/srv/project-0", "settings": settings});
        seconds(|| client.post(server, "/events", event.to_string())) * 1e3
    };
    println!("    a session's start, with lessons: {:.1} ms", median((0..NEW_SESSIONS).map(start).collect()));
}
