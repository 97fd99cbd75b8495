//! `run` around shell scripts, with the test as their agents. Its terminal is tested in `tests/python`.

use std::io::Write;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::json;

use crate::server::runs::task;
use crate::support::{Home, PROGRAM, Process, Server, call, event, eventually, failed_make, injected, lines_of};

/// Says that it is ready, and waits for a line.
const WAIT: &str = "echo $DE_MONITOR_RUN; read line";

fn served(config: &str) -> (Home, Server) {
    let home = Home::configured(config).set("PATH", "/usr/bin:/bin");
    let server = home.serve("memory");
    (home.set("DE_MONITOR_URL", &server.url), server)
}

struct Batch {
    process: Process,
    id: String,
    output: Receiver<String>,
    log: Receiver<String>,
}

impl Batch {
    fn start(home: &Home, flags: &str, script: &str) -> Self {
        let mut command = home.command(PROGRAM);
        command.arg("run").args(flags.split_whitespace()).args(["--", "sh", "-c", script]);
        let mut process = Process(command.spawn().unwrap());
        let (output, log) = (lines_of(process.0.stdout.take().unwrap()), lines_of(process.0.stderr.take().unwrap()));
        Self { process, id: output.recv_timeout(Duration::from_secs(30)).unwrap(), output, log }
    }

    fn go_on(&mut self) {
        writeln!(self.process.0.stdin.as_ref().unwrap()).unwrap();
    }

    /// The status, the output's lines and the log. The pipes close only when the last of the script's processes is gone.
    fn finish(mut self) -> (i32, Vec<String>, String) {
        let status = eventually("the run's end", || self.process.0.try_wait().unwrap());
        (status.code().unwrap(), self.output.iter().collect(), Vec::from_iter(self.log.iter()).join("\n"))
    }
}

#[test]
fn the_commands_status_and_streams_are_its_own() {
    let (home, _server) = served("");
    let ran = home.feed(&["run", "--end-on", "stall", "--", "sh", "-c", "cat; exit 7"], b"in");
    assert_eq!((ran.code, ran.stdout.as_str()), (7, "in"));
    assert!(ran.stderr.contains("sh exited 7") && ran.stderr.contains("warning: No agent was heard"), "{}", ran.stderr);
    assert_eq!(home.run(&["run", "sh", "-c", "kill -TERM $$"]).code, 143);
    assert_eq!(home.run(&["run", "--", "no-such-program"]).code, 127);
}

#[test]
fn a_mistake_is_named_before_the_command_starts() {
    let home = Home::new().set("PATH", "/usr/bin:/bin");
    for (flag, value, code, cause) in [
        ("--budget", "steps=5,dolars=5", 2, "cannot read \"dolars=5\""),
        ("--budget", "", 2, "expected pairs"),
        ("--end-on", "loop", 2, "budget, ignored, stall"),
        ("--grace", "soon", 2, "a span such as"),
        ("--summary", "no/folder.md", 1, "cannot write the summary to no/folder.md"),
        ("--end-on", "stall", 1, "the command was not started"),
    ] {
        let ran = home.run(&["run", flag, value, "--", "echo", "ran"]);
        assert!(ran.code == code && ran.stderr.contains(cause) && ran.stdout.is_empty(), "{}", ran.stderr);
    }
    assert_eq!(home.run(&["run", "--budget", "steps=5", "--", "echo", "ran"]).ok(), "ran\n");
}

#[test]
fn without_end_on_a_spent_budget_ends_nothing() {
    let (home, server) = served("");
    let mut batch = Batch::start(&home, "--budget steps=2 --grace 0", &format!("{WAIT}; echo done"));
    assert_eq!(injected(&server.post_all(&task(&batch.id, "s", 9)), "WRAP UP."), [2]);
    server.wait_for_log("has spent its budget");
    batch.go_on();
    let (code, output, log) = batch.finish();
    assert!(code == 0 && output == ["done"] && log.contains("1 session: steps 9 of 2,"), "{log}");
}

#[test]
fn a_script_that_takes_no_hint_gets_each_signal_and_leaves_nothing_behind() {
    let (home, server) = served("");
    let script = "trap 'echo INT' INT; trap 'echo TERM' TERM; (trap '' TERM; exec sleep 600) &
                  echo $DE_MONITOR_RUN; while :; do wait; done";
    let batch = Batch::start(&home, "--budget steps=2 --end-on budget --grace 0", script);
    server.post_all(&task(&batch.id, "s", 2));
    let (code, output, log) = batch.finish();
    assert!(code == 3 && output == ["INT", "TERM"] && log.contains("as its budget of steps is spent"), "{log}");
}

#[test]
fn an_agent_that_hands_over_in_time_is_not_signalled_and_the_status_is_still_3() {
    let (home, server) = served("");
    let mut batch = Batch::start(&home, "--budget steps=2 --end-on budget", &format!("{WAIT}; echo handed over"));
    server.post_all(&task(&batch.id, "s", 2));
    assert!(batch.log.recv().unwrap().contains("ending the run"));
    batch.go_on();
    let (code, output, log) = batch.finish();
    assert!(code == 3 && output == ["handed over"] && log.contains("sh exited 0"), "{log}");
}

#[test]
fn a_stall_ends_the_run() {
    let (home, server) = served("stall_seconds = 1");
    let batch = Batch::start(&home, "--end-on ignored,stall", WAIT);
    server.post_all(&[task(&batch.id, "s", 0).remove(0), call("s", "make")]);
    let (code, _, log) = batch.finish();
    assert!(code == 3 && log.contains("as a session has stalled") && log.contains("has not returned"), "{log}");
}

#[test]
fn ignored_stops_end_the_run_after_a_wrap_up_and_a_few_steps() {
    let (home, server) = served("");
    let batch = Batch::start(&home, "--end-on ignored", WAIT);
    server.post_all(&task(&batch.id, "s", 0));
    let fail = |id| server.request("POST", "/hooks/claude-code", failed_make("s", id).to_string()).1.to_string();
    let mut ids = 0..;
    eventually("the WRAP UP", || fail(ids.next()?).contains("WRAP UP. This run is about to be ended.").then_some(()));
    ids.take(4).for_each(|id| _ = fail(id));
    let (code, _, log) = batch.finish();
    assert!(code == 3 && log.contains("sh was ended") && log.contains("ignored two STOPs"), "{log}");
}

#[test]
fn signals_are_passed_on() {
    let (home, _server) = served("");
    for signal in ["TERM", "INT", "USR1"] {
        let script = format!("trap 'exit 9' {signal}; echo ready; while :; do sleep 0.1; done");
        let batch = Batch::start(&home, "", &script);
        batch.process.signal(signal);
        assert_eq!(batch.finish().0, 9, "{signal}");
    }
}

/// A home in which a server may be started, at an address of its own, and a command that stops that server.
fn unserved() -> (Home, String) {
    let address = crate::support::free_address();
    let home =
        Home::new().set("PATH", "/usr/bin:/bin").set("DE_MONITOR_LISTEN", &address).set("DE_MONITOR_AUTOSTART", "1");
    (home, format!("kill $(cat .local/share/de-monitor/server-{}.pid)", address.rsplit(':').next().unwrap()))
}

#[test]
fn it_starts_a_server_and_the_command_still_inherits_open_files() {
    let (home, stop) = unserved();
    home.write("kept.txt", "inherited");
    let line = format!("{PROGRAM} run --end-on stall -- sh -c 'cat <&7' 7<kept.txt; {stop}");
    let output = home.command("sh").args(["-c", &line]).output().unwrap();
    assert!(output.status.success() && output.stdout == b"inherited", "{output:?}");
}

#[test]
fn it_replaces_a_server_that_has_gone_and_its_hooks_go_on_with_the_same_budget() {
    let (home, stop) = unserved();
    let server = Server::start(home.command(PROGRAM).arg("serve"));
    home.write("payload", failed_make("b", 1).to_string());
    // The hook may start no server, so the next is the run's doing.
    let hook = format!("{PROGRAM} hook claude-code --no-autostart <payload; {PROGRAM} sessions b");
    let script = format!("{WAIT}; for try in $(seq 300); do {hook} && break; sleep 0.1; done >/dev/null 2>&1");
    let mut batch = Batch::start(&home, "--budget steps=9", &script);
    server.post_all(&task(&batch.id, "a", 3));
    // Or the next server might start while this one still has the store.
    batch.process.signal("STOP");
    server.stop();
    batch.process.signal("CONT");
    batch.go_on();
    let log = batch.finish().2;
    home.command("sh").args(["-c", &stop]).status().unwrap();
    assert!(log.contains("2 sessions: steps 4 of 9,"), "{log}");
}

#[test]
fn the_summary_is_markdown_in_which_a_clients_text_stays_text() {
    let (home, server) = served("");
    let mut batch = Batch::start(&home, "--budget dollars=5 --summary out.md", &format!("{WAIT} # secret"));
    let (id, session) = (batch.id.clone(), "a|`<img src=x>@all");
    server.post_all(&task(&id, session, 0));
    for model in ["claude-opus-4-5", "[x](y)"] {
        server.post(&event(session, "assistant_message", json!({"model": model, "usage": {"output_tokens": 10_000}})));
    }
    batch.go_on();
    assert!(batch.finish().2.contains("the model [x](y) has no listed price"));
    let summary = home.read("out.md");
    for part in [
        "## de-monitor: run finished\n\n`sh` exited 0 after ",
        "\n> **Warning:** The dollars have estimated prices for: `[x](y)`.\n",
        "\n| dollars | ~$0.75 | $5.00 |\n",
        &format!("\n1 session, from `de-monitor sessions --label run={id}`:\n"),
        "\n| `a¦'<img src=x>@all` | ",
        "s | none | 1.00 | 2 | ~$0.75 | 0 |  |\n",
    ] {
        assert!(summary.contains(part) && !summary.contains("secret"), "{part}\n{summary}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn descendants_that_have_left_the_group_are_ended_and_nothing_else_is() {
    let (home, server) = served("");
    let mut bystander = Process(home.command("sleep").arg("600").spawn().unwrap());
    let script = "(setsid sleep 600 &); timeout 600 sh -c 'echo $DE_MONITOR_RUN; exec sleep 600'";
    let batch = Batch::start(&home, "--budget steps=2 --end-on budget --grace 0", script);
    server.post_all(&task(&batch.id, "s", 2));
    assert_eq!(batch.finish().0, 3);
    assert!(bystander.0.try_wait().unwrap().is_none());
}

#[test]
fn a_budget_that_no_server_holds_ends_the_run() {
    let (home, server) = served("");
    let batch = Batch::start(&home, "--budget steps=9 --end-on budget", WAIT);
    drop(server);
    let (code, _, log) = batch.finish();
    assert!(code == 3 && log.contains("the server is gone"), "{log}");
}

#[test]
fn an_agent_that_the_script_killed_is_no_stall() {
    let (home, server) = served("stall_seconds = 2");
    let script = "tail -f /dev/null & echo $DE_MONITOR_RUN; read line; kill $!; wait; read line";
    let mut batch = Batch::start(&home, "--end-on stall", script);
    server.post_all(&[task(&batch.id, "s", 0).remove(0), call("s", "make")]);
    // `run` looks five times a second, and shows nothing of what it has seen.
    std::thread::sleep(Duration::from_secs(1));
    batch.go_on();
    eventually("the session's end", || (server.get("/sessions/s")["status"] == "ended").then_some(()));
    batch.go_on();
    assert_eq!(batch.finish().0, 0);
}
