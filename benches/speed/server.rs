//! The real server with SQLite on, loaded by `wrk` over loopback.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{median, seconds, workload};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_de-monitor");
/// The argument that makes this program the yardstick's server.
pub const BARE: &str = "bare-server";
const ROUNDS: usize = 5;

pub struct Server {
    process: Child,
    pub url: String,
    pub home: TempDir,
}

impl Server {
    fn spawn(program: &Path, args: &[&str]) -> Self {
        let address =
            TcpListener::bind("127.0.0.1:0").and_then(|probe| probe.local_addr()).expect("a free port").to_string();
        let home = tempfile::tempdir().expect("a scratch folder");
        let process = Command::new(program)
            .args(args)
            .arg(&address)
            .env_clear()
            .env("HOME", home.path())
            .stderr(Stdio::null())
            .spawn();
        let server = Self { process: process.expect("it starts"), url: format!("http://{address}"), home };
        while TcpStream::connect(&address).is_err() {
            std::thread::sleep(Duration::from_millis(10));
        }
        server
    }

    pub fn real() -> Self {
        Self::spawn(Path::new(PROGRAM), &["serve", "--listen"])
    }

    pub fn on(store: &str) -> Self {
        Self::spawn(Path::new(PROGRAM), &["serve", "--store", store, "--listen"])
    }

    fn bare() -> Self {
        Self::spawn(&std::env::current_exe().expect("a path"), &[BARE])
    }

    /// Requests a second, and the median latency in microseconds.
    fn load(&self, bodies: &Path, connections: usize) -> (f64, f64) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/post.lua");
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", &format!("-c{connections}"), "-d5s", "-s", script, &self.url, "--"]).arg(bodies);
        let output = String::from_utf8(wrk.output().expect("wrk is installed").stdout).expect("text");
        let figures: Vec<f64> = output
            .lines()
            .last()
            .expect("figures")
            .split(' ')
            .map(|figure| figure.parse().expect("a number"))
            .collect();
        assert_eq!(figures[2], 0.0, "some requests were refused");
        (figures[0], figures[1])
    }

    /// Resident memory now and at its peak, in MB. Linux only.
    pub fn megabytes(&self) -> (f64, f64) {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).expect("Linux");
        let field = |name| {
            status.lines().find_map(|line| line.strip_prefix(name)?.trim_end_matches("kB").trim().parse::<f64>().ok())
        };
        (field("VmRSS:").expect("a size") * 1024e-6, field("VmHWM:").expect("a size") * 1024e-6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// Parses each body and answers with a line of JSON, and does nothing else.
pub fn serve_bare(address: &str) {
    let parse = async |body: Bytes| {
        axum::Json(json!({"session": serde_json::from_slice::<Value>(&body).expect("JSON")["session"]}))
    };
    let serve = async {
        let listener = tokio::net::TcpListener::bind(address).await.expect("a free port");
        axum::serve(listener, axum::Router::new().route("/events", axum::routing::post(parse))).await
    };
    tokio::runtime::Runtime::new().expect("a runtime").block_on(serve).expect("it serves");
}

/// A file of bodies in which `sessions` sessions take turns, and their mean size.
fn interleaved(sessions: usize, steps: usize, folder: &Path) -> (PathBuf, usize) {
    let runs: Vec<Vec<_>> = workload::runs(steps).into_iter().map(|steps| steps.concat()).collect();
    let round = |position: usize| {
        let event = |session: usize| {
            Some(workload::body(runs[session % runs.len()].get(position)?, &format!("session-{session}")))
        };
        (0..sessions).filter_map(event).collect::<Vec<_>>()
    };
    let bodies: Vec<_> = (0..3 * steps).flat_map(round).collect();
    let (path, text) = (folder.join("bodies"), bodies.join("\n"));
    std::fs::write(&path, &text).expect("room on disk");
    (path, text.len() / bodies.len())
}

/// The medians of rounds in which the two take turns, so that a busy neighbour hits both.
fn side_by_side(mut first: impl FnMut() -> f64, mut second: impl FnMut() -> f64) -> (f64, f64) {
    let (firsts, seconds) = (0..ROUNDS).map(|_| (first(), second())).unzip();
    (median(firsts), median(seconds))
}

pub fn throughput() {
    let (real, bare) = (Server::real(), Server::bare());
    let (bodies, size) = interleaved(1000, 60, bare.home.path());
    let (real, bare) = side_by_side(|| real.load(&bodies, 32).0, || bare.load(&bodies, 32).0);
    println!("  {real:.0} requests a second of {size} bytes, bare axum {bare:.0}: ratio {:.2}", real / bare);
}

pub fn latency() {
    let (real, bare) = (Server::real(), Server::bare());
    let (bodies, _) = interleaved(1000, 60, bare.home.path());
    let (real, bare) = side_by_side(|| real.load(&bodies, 1).1, || bare.load(&bodies, 1).1);
    println!("  median {real:.0} µs on one connection, bare axum {bare:.0} µs: ratio {:.2}", real / bare);
}

/// Memory with 10,000 live sessions that have event ids and a budget, and what a dashboard that polls them costs.
pub fn crowd() {
    let (server, runs) = (Server::real(), workload::runs(100));
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let list = || client.get(format!("{}/sessions", server.url)).call().expect("a list").body_mut().read_to_vec();
    list().expect("a list");
    let idle = server.megabytes().0;
    println!("  idle: {idle:.1} MB");
    for session in 0..10_000 {
        let events = runs[session % runs.len()].iter().flatten().filter(|event| event["type"] != "session_end");
        let start = json!({"type": "session_start", "budget": {"steps": 1000}});
        let with_id = |(id, event): (usize, &Value)| {
            let mut event = event.clone();
            event["id"] = id.into();
            workload::body(&event, &format!("session-{session}"))
        };
        let batch: Vec<_> = [&start].into_iter().chain(events).enumerate().map(with_id).collect();
        client
            .post(format!("{}/events", server.url))
            .send(batch.join("\n"))
            .expect("a verdict")
            .body_mut()
            .read_to_vec()
            .expect("a body");
    }
    let (now, peak) = server.megabytes();
    println!(
        "  10,000 sessions of 100 steps: {now:.0} MB, {peak:.0} MB at the peak, {:.1} KB a session",
        (now - idle) / 10.0
    );
    println!("  GET /sessions: {:.1} ms", median((0..21).map(|_| seconds(list) * 1e3).collect()));
    let (bodies, _) = interleaved(10_000, 6, server.home.path());
    let polled = || {
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::thread::sleep(Duration::from_secs_f64((1.0 - seconds(list)).max(0.0)));
                }
            });
            (server.load(&bodies, 32).0, done.store(true, Relaxed)).0
        })
    };
    let (alone, polled) = side_by_side(|| server.load(&bodies, 32).0, polled);
    println!(
        "  {polled:.0} requests a second while polled every second, {alone:.0} alone: ratio {:.2}",
        polled / alone
    );
}
