//! What one session teaches the next in its folder, through the server.

use serde_json::{Value, json};

use crate::support::STORE;
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, fixture, ran, with};

const ON: &str = "lessons = true";

fn start(id: &str, cwd: &str) -> Value {
    event(id, "session_start", json!({"cwd": cwd}))
}

fn failed(id: &str, command: &str, output: &str) -> Value {
    with(ran(id, command, output), json!({"error": true}))
}

fn lacks(server: &Server, id: &str, cwd: &str, programs: &[&str]) {
    let fails =
        programs.iter().map(|name| failed(id, &format!("{name} a"), &format!("bash: {name}: command not found")));
    server.post_all(&Vec::from_iter([start(id, cwd)].into_iter().chain(fails)));
}

fn is_stopped(server: &Server, id: &str, cwd: &str) {
    server.post_all(&[vec![start(id, cwd)], vec![failed(id, "make", "error: secret rule"); 6]].concat());
}

/// All that a session is told in its first events.
fn told(server: &Server, start: Value) -> Vec<String> {
    let id = start["session"].as_str().unwrap();
    let verdicts = server.post_all(&[start.clone(), call(id, "ls"), start.clone(), call(id, "pwd")]);
    verdicts.iter().filter_map(|verdict| verdict["inject"].as_str().map(String::from)).collect()
}

fn listed(server: &Server, cwd: &str) -> Vec<String> {
    let list = server.get(&format!("/lessons?cwd={cwd}"));
    list["lessons"].as_array().unwrap().iter().map(|lesson| lesson["text"].as_str().unwrap().into()).collect()
}

fn teaches(teacher: &Server, server: &Server) {
    is_stopped(teacher, "first", "/a");
    teacher.wait_for_store("ok");
    let [note] = &told(server, start("second", "/a"))[..] else { panic!("not one note") };
    assert!(note.starts_with("NOTE. ") && note.contains("Bash (make)") && !note.contains("secret"), "{note}");
    assert_eq!(server.get("/sessions/second/timeline")["texts"][0]["text"], *note);
    // Not again, on any replica; not the teacher itself; not elsewhere; not in a log; not where it is switched off.
    for quiet in [
        start("second", "/a"),
        start("first", "/a"),
        start("elsewhere", "/a/b"),
        with(start("log", "/a"), json!({"replayed": true})),
        with(start("off", "/a"), json!({"settings": {"lessons": false}})),
    ] {
        assert!(!told(teacher, quiet.clone()).iter().any(|text| text.starts_with("NOTE.")), "{quiet}");
    }
    server.patch("first", json!({"wrong_stop": 1}));
    assert!(told(server, start("third", "/a")).is_empty());

    for id in ["one", "two", "three"] {
        lacks(server, id, "/b", &["python", "rg", "jq", "node"]);
    }
    assert_eq!(told(server, start("four", "/b"))[0].lines().count(), 3);

    ["c1", "c2", "c3"].iter().for_each(|id| lacks(server, id, "/c", &["python"]));
    assert!(told(server, start("c4", "/c"))[0].contains("python"));
    // Later than any other's last event, whatever the clock's grain.
    let later = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 2;
    server.post(&call("c4", "python -V"));
    server.post(&with(ran("c4", "python -V", "3.13"), json!({"error": false, "ts": later})));
    assert_eq!(told(server, start("c5", "/c")), [""; 0]);
}

#[test]
fn the_next_session_in_a_folder_is_told_once() {
    let server = Home::configured(ON).serve(STORE);
    teaches(&server, &server);
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_share_lessons_and_forget_them_together() {
    let (redis, home) = (Redis::new(), Home::configured(ON));
    let replicas = [home.serve(&redis.url()), home.serve(&redis.url())];
    teaches(&replicas[0], &replicas[1]);
    assert_eq!(listed(&replicas[0], "/b").len(), 3);
    assert_eq!(replicas[0].request("DELETE", "/lessons?cwd=/b", "").1["sessions"], 3);
    replicas[0].wait_for_store("ok");
    assert!(listed(&replicas[1], "/b").is_empty());
}

#[test]
fn they_are_off_unless_a_project_or_a_run_asks() {
    let server = Home::new().serve("memory");
    is_stopped(&server, "first", "/a");
    server.request("PUT", "/runs/r", "{}");
    let notes = |id, fields| told(&server, with(start(id, "/a"), fields)).len();
    assert_eq!(notes("plain", json!({})), 0);
    assert_eq!(notes("project", json!({"settings": {"lessons": true}})), 1);
    assert_eq!(notes("run", json!({"labels": {"run": "r"}})), 1);
}

#[test]
fn they_are_listed_outlive_a_kill_and_stay_forgotten() {
    let home = Home::configured(ON);
    let here = home.path("").canonicalize().unwrap().to_str().unwrap().to_string();
    let lessons = |server: &Server, args: &[&str]| home.run(&[&["lessons", "--url", &server.url], args].concat()).ok();
    let restart = |server: Server| {
        server.kill_when_written();
        home.serve(STORE)
    };
    let server = home.serve(STORE);
    assert!(lessons(&server, &[]).starts_with("There are no lessons"));
    is_stopped(&server, "here", &here);
    is_stopped(&server, "there", "/a");
    server.post(&with(start("waiting", &here), json!({"can_inject": false})));
    let server = restart(server);
    assert!(told(&server, start("waiting", &here))[0].starts_with("NOTE."));
    let text = lessons(&server, &[]);
    assert!(text.contains("Bash (make)") && text.contains("from 1 session"), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&lessons(&server, &["--json"])).unwrap()["lessons"][0]["sessions"], 1);
    assert!(lessons(&server, &["--forget"]).starts_with("Forgot what 1 session"));
    let server = restart(server);
    assert!(told(&server, start("next", &here)).is_empty() && listed(&server, "/a").len() == 1);
    assert_eq!(server.get("/report")["total"]["stopped_sessions"], 2);
    assert!(server.request("DELETE", "/lessons", "").1["error"].as_str().unwrap().contains("`cwd`"));
}

#[test]
fn every_host_is_told_in_its_own_shape() {
    for host in ["claude-code", "codex", "gemini-cli", "opencode"] {
        let (server, payloads) =
            (Home::configured(ON).serve("memory"), fixture(&format!("captures/{host}/hooks.jsonl")));
        let cwd = payloads.iter().find_map(|payload| {
            payload["cwd"].as_str().or(payload["input"]["properties"]["info"]["directory"].as_str())
        });
        is_stopped(&server, "earlier", cwd.expect(host));
        let replies =
            payloads.iter().map(|payload| server.request("POST", &format!("/hooks/{host}"), payload.to_string()).1);
        let texts =
            Vec::from_iter(replies.filter(Value::is_object).map(|reply| reply["hookSpecificOutput"].to_string()));
        let notes =
            Vec::from_iter(texts.iter().map(|text| text.contains("NOTE. An earlier") && text.contains("Bash (make)")));
        assert!(notes[0] && !notes[1..].contains(&true), "{host}: {texts:?}");
    }
}
