//! `stop`, `restart`, and what hooks and `uninstall` do to the background server.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Home, PROGRAM, eventually, failed_make, free_address, mock_server};

const FILE: &str = ".config/de-monitor/config.toml";
const LOG: &str = ".local/share/de-monitor/server.log";

/// A home whose hooks start a server, which is stopped at the end.
struct Desk {
    home: Home,
    address: String,
}

impl Desk {
    fn new() -> Self {
        let (mut home, address) = (Home::new(), free_address());
        home.variables.clear();
        home.write(FILE, format!("listen = '{address}'"));
        Self { home, address }
    }

    fn get(&self, path: &str) -> Option<Value> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let mut reply = agent.get(format!("http://{}{path}", self.address)).call().ok()?;
        serde_json::from_str(&reply.body_mut().read_to_string().ok()?).ok()
    }

    fn process(&self) -> Value {
        eventually("a server", || self.get("/healthz"))["process"].clone()
    }

    fn hook(&self, program: &str, call: usize) {
        let mut hook = self.home.command(program).args(["hook", "claude-code"]).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(failed_make("s", call).to_string().as_bytes()).unwrap();
        assert!(hook.wait_with_output().unwrap().status.success());
    }

    /// On a busy machine a hook may give up, so it is repeated until its call is known.
    fn make_call(&self, program: &str, call: usize) {
        eventually("the call", || {
            self.hook(program, call);
            self.get("/sessions/s").filter(|session| session["calls"] == call)
        });
    }

    fn shell(&self, script: &str) {
        assert!(
            self.home.command("/bin/sh").env("PATH", "/usr/bin:/bin").args(["-c", script]).status().unwrap().success()
        );
    }

    /// The program as if it had been installed in 2001.
    fn older_copy(&self) -> String {
        self.shell(&format!("cp {PROGRAM} older && touch -d @1000000000 older"));
        self.home.path("older").display().to_string()
    }

    fn replacements(&self) -> usize {
        self.home.read(LOG).matches("older than itself").count()
    }

    fn wait_for_replacement(&self, old: &Value) {
        eventually("the next server", || {
            self.hook(PROGRAM, 1);
            self.get("/healthz").filter(|health| health["process"]["pid"] != old["pid"])
        });
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.home.run(&["stop"]);
    }
}

#[test]
fn stop_and_restart_lose_nothing() {
    let desk = Desk::new();
    assert!(desk.home.run(&["stop"]).ok().contains("No server is running"));
    assert!(desk.home.run(&["restart"]).ok().contains("No server was running. Started one"));
    for call in 1..=2 {
        let before = desk.process();
        desk.make_call(PROGRAM, call);
        assert!(desk.home.run(&["restart"]).ok().contains("Restarted the server"));
        assert_ne!(desk.process()["pid"], before["pid"]);
        assert_eq!(desk.get("/sessions/s").unwrap()["calls"], call);
    }
    let pid = format!("(pid {})", desk.process()["pid"]);
    assert!(desk.home.run(&["stop"]).ok().contains(&pid));
    assert!(TcpStream::connect(&desk.address).is_err() && desk.home.read(LOG).ends_with("stopped\n"));
}

#[test]
fn restart_keeps_a_server_whose_successor_could_not_start() {
    let desk = Desk::new();
    desk.home.run(&["restart"]).ok();
    let before = desk.process();
    desk.home.write(FILE, format!("listen = '{}'\nmdoe = 1", desk.address));
    let error = desk.home.run(&["restart"]).failure();
    assert!(error.contains("nothing was stopped") && error.contains("line 2"), "{error}");
    assert_eq!(desk.process()["pid"], before["pid"]);
}

#[test]
fn restart_follows_a_changed_address() {
    let mut desk = Desk::new();
    desk.home.run(&["restart"]).ok();
    desk.make_call(PROGRAM, 1);
    let next = free_address();
    desk.home.write(FILE, format!("listen = '{next}'"));
    eventually("the notice", || desk.get("/healthz").filter(|health| health["needs_restart"][0] == "listen"));
    assert!(desk.home.run(&["restart"]).ok().contains(&format!("Restarted the server at http://{next}")));
    assert!(TcpStream::connect(std::mem::replace(&mut desk.address, next)).is_err());
    assert_eq!(desk.get("/sessions/s").unwrap()["calls"], 1);
}

#[test]
fn what_is_not_ours_is_never_signalled() {
    let home = Home::new();
    let theirs = home.serve("memory");
    let home = home.set("DE_MONITOR_LISTEN", &theirs.address);
    // A mark that a dead server left, whose process id has been given out again.
    let mark = format!(".local/share/de-monitor/server-{}.pid", theirs.address.rsplit(':').next().unwrap());
    home.write(&mark, theirs.process.0.id().to_string());
    home.write(LOG, "");
    for args in [&["stop"], &["restart"]] {
        assert!(home.run(args).failure().contains("was not started by a hook"));
    }
    // And one that is held, as by a server in a container, where the id means another process.
    let held = std::fs::File::open(home.path(&mark)).unwrap();
    held.lock().unwrap();
    assert!(home.run(&["stop"]).failure().contains("was not started by a hook"));
    home.run(&["install", "codex"]).ok();
    home.run(&["uninstall", "codex"]).ok();
    assert_eq!(theirs.get("/healthz")["status"], "ok");

    let home = home.set("DE_MONITOR_URL", &theirs.url).set("DE_MONITOR_LISTEN", "127.0.0.1:1");
    assert!(home.run(&["stop"]).failure().contains("is not a background server"));
    let other = Home::new().set("DE_MONITOR_LISTEN", mock_server(&["404 no"]).0.trim_start_matches("http://"));
    assert!(other.run(&["stop"]).failure().contains("does not answer as de-monitor does"));
}

#[test]
fn a_hook_replaces_an_older_server_and_never_a_newer() {
    let desk = Desk::new();
    let older = desk.older_copy();
    desk.shell("./older restart");
    desk.make_call(&older, 1);
    assert!(desk.home.run(&["doctor"]).stdout.contains("an older build"));
    desk.wait_for_replacement(&desk.process());
    let new = desk.process();
    assert_eq!(desk.get("/sessions/s").unwrap()["calls"], 1);
    for call in 2..8 {
        desk.make_call(if call % 2 == 0 { &older } else { PROGRAM }, call);
    }
    desk.shell("./older restart --if-older");
    assert_eq!((&desk.process()["pid"], desk.replacements()), (&new["pid"], 1));
    assert_eq!(desk.get("/healthz").unwrap()["status"], "ok");
}

#[test]
fn an_older_server_stays_if_its_sessions_would_end_with_it() {
    let desk = Desk::new();
    desk.older_copy();
    desk.shell("DE_MONITOR_STORE=memory ./older restart");
    let old = desk.process();
    eventually("the decision", || {
        desk.hook(PROGRAM, 1);
        desk.home.path(".local/share/de-monitor/server.kept").exists().then_some(())
    });
    assert_eq!((&desk.process()["pid"], desk.replacements()), (&old["pid"], 0));
}

#[test]
fn uninstalling_the_last_host_stops_the_server() {
    let desk = Desk::new();
    for args in [&["install", "codex"][..], &["install", "claude-code"], &["restart"]] {
        desk.home.run(args).ok();
    }
    desk.home.run(&["uninstall", "codex"]).ok();
    desk.home.run(&["uninstall", "claude-code", "--dry-run"]).ok();
    assert!(desk.get("/healthz").is_some());
    assert!(desk.home.run(&["uninstall", "claude-code"]).ok().contains("Stopped the server"));
    assert!(TcpStream::connect(&desk.address).is_err());
}
