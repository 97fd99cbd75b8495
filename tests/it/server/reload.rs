//! The server takes up a changed configuration while it runs.

use serde_json::{Value, json};

use crate::support::redis::Redis;
use crate::support::{Home, PROGRAM, Server, call, eventually, injected, mock_server, profile_with};

const FILE: &str = ".config/de-monitor/config.toml";

/// Replaces the file by a rename, and waits until it is in force.
fn change(home: &Home, server: &Server, config: &str) {
    std::fs::create_dir_all(home.path(FILE).parent().unwrap()).unwrap();
    std::fs::rename(home.write("next.toml", config), home.path(FILE)).unwrap();
    server.wait_for_log("took up");
}

fn get_stuck(server: &Server, session: &str) -> Vec<Value> {
    server.post_all(&vec![call(session, "make deploy"); 8])
}

fn mode(server: &Server) -> Value {
    server.get("/healthz")["process"]["mode"].clone()
}

/// The list is filtered by cards, and shows the sessions themselves.
fn is_listed_as(server: &Server, session: &str, status: &str) -> bool {
    server.get(&format!("/sessions/{session}"))["status"] == status
        && server.ids(&format!("status={status}")).contains(&session.into())
}

#[test]
fn a_file_that_is_made_edited_or_deleted_counts() {
    let home = Home::new();
    let server = home.serve("memory");
    change(&home, &server, "mode = 'observe'");
    assert!(injected(&get_stuck(&server, "watched"), "STOP").is_empty());
    home.write(FILE, "mode = 'observe'\nprofile = 'classic'");
    server.wait_for_log("(profile classic)");
    std::fs::remove_file(home.path(FILE)).unwrap();
    server.wait_for_log("(profile calibrated)");
    assert!(!injected(&get_stuck(&server, "told"), "STOP").is_empty());
}

#[test]
fn a_changed_profile_file_counts() {
    let home = Home::configured("profile = 'own.toml'");
    home.write(".config/de-monitor/own.toml", profile_with(""));
    let server = home.serve("memory");
    assert!(injected(&get_stuck(&server, "before"), "STOP").is_empty());
    let usual = std::fs::read(crate::support::project("calibration/calibrated.toml")).unwrap();
    std::fs::rename(home.write("next.toml", usual), home.path(".config/de-monitor/own.toml")).unwrap();
    server.wait_for_log("took up");
    assert!(!injected(&get_stuck(&server, "after"), "STOP").is_empty());
}

#[test]
fn flags_and_variables_still_beat_the_file() {
    let home = Home::new().set("DE_MONITOR_MODE", "inject");
    let args = ["serve", "--listen", "127.0.0.1:0", "--store", "memory", "--profile", "classic"];
    let server = Server::start(home.command(PROGRAM).args(args));
    change(&home, &server, "mode = 'observe'\nprofile = 'calibrated'\nlisten = '127.0.0.1:2'\nstore = 'other.db'");
    let health = server.get("/healthz");
    assert_eq!((&health["process"]["profile"], mode(&server)), (&json!("classic"), json!("inject")));
    assert_eq!(health["needs_restart"], json!([]));
}

#[test]
fn a_bad_file_leaves_the_old_settings_and_says_so() {
    let home = Home::configured("mode = 'observe'\ntoken = 'sesame'");
    let server = home.serve("memory");
    let health = || server.try_request("GET", "/healthz", &[("authorization", "Bearer sesame")], b"").unwrap().1;
    home.write(FILE, "token = 'sesame'\nstall_seconds = 'hunter2'");
    assert!(server.wait_for_log("the earlier one stays").contains("config.toml: line 2"));
    assert!(health()["config_error"].as_str().unwrap().contains("config.toml: line 2"));
    assert_eq!(health()["process"]["mode"], "observe");
    assert_eq!(server.get("/healthz")["config_error"], "the configuration cannot be used");
    let report = home.run(&["doctor", "--url", &server.url]);
    assert!(report.code == 1 && report.stdout.contains("keeps its earlier settings"), "{}", report.stdout);
    change(&home, &server, "token = 'sesame'");
    assert_eq!((&health()["config_error"], &health()["process"]["mode"]), (&Value::Null, &json!("inject")));
}

#[test]
fn the_address_and_the_store_need_a_restart() {
    let home = Home::configured("store = 'memory'");
    let server = Server::start(home.command(PROGRAM).args(["serve", "--listen", "127.0.0.1:0"]));
    let (url, alerts) = mock_server(&["200 ok"]);
    change(&home, &server, &format!("store = 'new.db'\nalerts = {{ webhook = '{url}', each_stop = true }}"));
    assert!(server.wait_for_log("`store`").contains("de-monitor restart"));
    let report = home.run(&["doctor", "--url", &server.url]).stdout;
    assert!(report.contains("`store` has changed") && report.contains("memory store"), "{report}");
    get_stuck(&server, "loud");
    assert_eq!(eventually("an alert", || alerts.try_recv().ok())["session"], "loud");
    change(&home, &server, "store = 'memory'\nlimits.connections = 1");
    assert_eq!(server.get("/healthz")["needs_restart"], json!([]));
    assert_eq!(server.request("GET", "/stream", "").0, 503);
    change(&home, &server, "store = 'memory'\ntoken = 'sesame'");
    assert_eq!(server.request("GET", "/sessions", "").0, 401);
}

fn assert_nothing_is_dropped(store: &str) {
    let home = Home::new();
    let server = home.serve(store);
    let stream = server.stream();
    let sent = std::thread::scope(|scope| {
        let configs = ["profile = 'classic'", "[axes.own]\non = 'tool_call'\nup = ['ls']", "mode = 'observe'"];
        let (home, server) = (&home, &server);
        let editor = scope.spawn(move || configs.iter().for_each(|config| change(home, server, config)));
        let mut sent = 0;
        while !editor.is_finished() {
            sent += 1;
            server.post(&call("busy", &format!("ls {sent}")));
            assert_eq!(server.get("/sessions/busy")["calls"], sent);
        }
        sent
    });
    assert_eq!(server.get("/sessions/busy")["calls"], sent);
    server.post(&call("last", "ls"));
    while stream.next("verdict")["session"] != "last" {}
}

#[test]
fn no_request_or_reader_is_dropped() {
    std::thread::scope(|scope| {
        for store in ["memory", "sessions.db"] {
            scope.spawn(move || assert_nothing_is_dropped(store));
        }
    });
}

#[test]
#[ignore = "needs redis-server"]
fn no_request_or_reader_is_dropped_with_redis() {
    assert_nothing_is_dropped(&Redis::new().url());
}

fn assert_history_survives_a_kill(store: &str, is_saved: impl Fn(&Home) -> bool) {
    let home = Home::configured("mode = 'observe'");
    let server = home.serve(store);
    get_stuck(&server, "early");
    get_stuck(&server, "both");
    change(&home, &server, "profile = 'classic'");
    get_stuck(&server, "both");
    get_stuck(&server, "middle");
    change(&home, &server, "budget.steps = 1");
    get_stuck(&server, "middle");
    let histories =
        |server: &Server| ["early", "both", "middle"].map(|id| server.get(&format!("/sessions/{id}/timeline")));
    let before = histories(&server);
    server.post(&call("the-last-word", "ls"));
    eventually("the journal", || is_saved(&home).then_some(()));
    drop(server);
    let server = home.serve(store);
    assert_eq!(histories(&server), before);
    assert!(is_listed_as(&server, "both", "healthy"));
}

fn has_last_word(home: &Home) -> bool {
    let database = rusqlite::Connection::open(home.path("sessions.db")).unwrap();
    let query = "SELECT 1 FROM journal WHERE instr(entries, CAST('the-last-word' AS BLOB))";
    database.prepare(query).unwrap().exists([]).unwrap()
}

#[test]
fn a_kill_after_a_change_rewrites_no_history() {
    assert_history_survives_a_kill("sessions.db", has_last_word);
}

#[test]
#[ignore = "needs redis-server"]
fn a_kill_after_a_change_rewrites_no_history_with_redis() {
    assert_history_survives_a_kill(&Redis::new().url(), |_| true);
}

fn assert_list_agrees(store: &str) {
    let home = Home::new();
    let mut server = home.serve(store);
    get_stuck(&server, "asleep");
    if store != "memory" {
        server.stop();
        server = home.serve(store);
    }
    let findings = get_stuck(&server, "awake").pop().unwrap()["findings"].clone();
    let signals = Vec::from_iter(findings.as_array().unwrap().iter().map(|finding| &finding["signal"]));
    assert!(is_listed_as(&server, "asleep", "degraded") && is_listed_as(&server, "awake", "degraded"));
    change(&home, &server, &format!("ignore = {}", json!(signals)));
    for session in ["asleep", "awake"] {
        eventually(session, || is_listed_as(&server, session, "healthy").then_some(()));
    }
}

#[test]
fn the_list_agrees_with_the_sessions() {
    assert_list_agrees("memory");
    assert_list_agrees("sessions.db");
}

#[test]
#[ignore = "needs redis-server"]
fn the_list_agrees_with_the_sessions_with_redis() {
    assert_list_agrees(&Redis::new().url());
}

#[test]
fn a_checkpoint_keeps_the_terms_that_follow_it() {
    let home = Home::new();
    let server = home.serve("sessions.db");
    change(&home, &server, "mode = 'observe'");
    server.stop();
    let database = rusqlite::Connection::open(home.path("sessions.db")).unwrap();
    let terms: String = database.query_row("SELECT terms FROM meta", [], |row| row.get(0)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&terms).unwrap()["mode"], "observe");
    assert!(!database.prepare("SELECT 1 FROM later_terms").unwrap().exists([]).unwrap());
}

#[test]
fn a_file_that_is_empty_or_half_typed_opens_nothing_and_deletes_nothing() {
    let home = Home::configured("token = 'sesame'\nlimits.sessions = 1000");
    let server = home.serve("sessions.db");
    let ask = |method, path, body: String| {
        server.try_request(method, path, &[("authorization", "Bearer sesame")], body.as_bytes()).unwrap().1
    };
    ask("POST", "/events", json!([call("a", "ls"), call("b", "ls")]).to_string());
    change(&home, &server, "limits = { sessions = 1, expire_days = 1 }");
    assert_eq!(server.request("GET", "/sessions", "").0, 401);
    let waiting = json!(["token", "limits.sessions", "limits.expire_days"]);
    assert_eq!(ask("GET", "/healthz", String::new())["needs_restart"], waiting);
    assert_eq!(ask("GET", "/sessions", String::new())["sessions"].as_array().unwrap().len(), 2);
}
