//! One server for several people.

use std::io::Write;

use serde_json::{Value, json};

use super::runs::task;
use crate::support::redis::Redis;
use crate::support::{Home, Server, call, event, eventually, failed_make, lines_of, mock_server, ran, with};

const FILE: &str = ".config/de-monitor/config.toml";
const TEAM: &str = "token = 'admin-secret'\nlessons = true\nstall_seconds = 777\n\
                    tokens.one.token = 'one-secret'\ntokens.two.token = 'two-secret'\n\
                    tokens.lead = { token = 'lead-secret', role = 'viewer' }\n";

fn ask(server: &Server, who: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    server.try_request(method, path, &[("authorization", &format!("Bearer {who}-secret"))], body.as_bytes()).unwrap()
}

fn get(server: &Server, who: &str, path: &str) -> Value {
    let (status, reply) = ask(server, who, "GET", path, Value::Null);
    assert_eq!(status, 200, "{path}: {reply}");
    reply
}

fn post(server: &Server, who: &str, events: &[Value]) -> (u16, Value) {
    ask(server, who, "POST", "/events", json!(events))
}

fn ids(server: &Server, who: &str, query: &str) -> Vec<String> {
    let list = get(server, who, &format!("/sessions?{query}"));
    let mut ids = Vec::from_iter(list["sessions"].as_array().unwrap().iter().map(|view| view["session"].to_string()));
    ids.sort();
    ids.iter().map(|id| id.trim_matches('"').into()).collect()
}

fn stuck(id: &str) -> Vec<Value> {
    let start = event(id, "session_start", json!({"cwd": "/srv/shop", "user": "someone-else"}));
    [vec![start], vec![with(ran(id, "make", "no rule"), json!({"error": true})); 6]].concat()
}

fn stream_of(server: &Server, who: &str) -> std::sync::mpsc::Receiver<String> {
    let mut socket = std::net::TcpStream::connect(&server.address).unwrap();
    write!(socket, "GET /stream HTTP/1.0\r\nAuthorization: Bearer {who}-secret\r\n\r\n").unwrap();
    let lines = lines_of(socket);
    lines.iter().find(|line| line == ": connected").unwrap();
    lines
}

/// The two servers may be one.
fn assert_members_are_kept_apart(first: &Server, second: &Server) {
    let stream = stream_of(second, "two");
    post(first, "one", &stuck("ones"));
    post(first, "admin", &[call("nobodys", "ls")]);
    post(first, "two", &[call("twos", "ls")]);
    assert!(stream.iter().find(|line| line.starts_with("data: ")).unwrap().contains("twos"));
    assert_eq!(get(second, "lead", "/sessions/ones")["user"], "one");
    for query in ["", "mine=one", "q=s"] {
        assert_eq!(ids(second, "two", query), ["twos"]);
    }
    assert!(ids(second, "two", "user=one").is_empty());
    assert_eq!(ids(second, "lead", "mine=lead"), ["nobodys", "ones", "twos"]);
    for id in ["ones", "nobodys"] {
        for (method, part) in [("GET", ""), ("GET", "/timeline"), ("PATCH", ""), ("DELETE", "")] {
            let body = if method == "PATCH" { json!({"muted": true}) } else { Value::Null };
            assert_eq!(ask(second, "two", method, &format!("/sessions/-{part}?session={id}"), body).0, 404);
        }
        assert_eq!(post(second, "two", &[call("twos", "pwd"), call(id, "ls")]).0, 403);
        assert_eq!(ask(second, "two", "POST", "/hooks/claude-code", failed_make(id, 1)).0, 403);
    }
    let by_user = |who| {
        let report = get(second, who, "/report?by=user");
        Value::from_iter(report["groups"].as_array().unwrap().iter().map(|row| json!([row["key"], row["calls"]])))
    };
    assert_eq!(by_user("two"), json!([["two", 1]]));
    assert_eq!(by_user("lead")[0], json!(["one", 6]));
}

#[test]
fn a_member_sees_and_changes_only_their_own_sessions() {
    let server = Home::configured(TEAM).serve("memory");
    assert_members_are_kept_apart(&server, &server);
    assert_eq!(ask(&server, "two", "GET", "/metrics", Value::Null).0, 403);
    assert_eq!(ask(&server, "lead", "GET", "/metrics", Value::Null).0, 200);
    for (method, path) in
        [("POST", "/events"), ("DELETE", "/sessions/ones"), ("PUT", "/runs/r"), ("POST", "/v1/traces")]
    {
        assert_eq!(ask(&server, "lead", method, path, Value::Null).0, 403, "{path}");
    }
    assert_eq!(ask(&server, "one", "DELETE", "/sessions/ones", Value::Null).0, 204);
}

#[test]
#[ignore = "needs redis-server"]
fn members_are_kept_apart_across_replicas() {
    let (redis, home) = (Redis::new(), Home::configured(TEAM));
    assert_members_are_kept_apart(&home.serve(&redis.url()), &home.serve(&redis.url()));
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_gives_a_member_no_hold_on_anothers_session() {
    let (redis, home) = (Redis::new(), Home::configured(TEAM));
    let (first, second) = (home.serve(&redis.url()), home.serve(&redis.url()));
    post(&first, "one", &[call("ones", "ls")]);
    redis.process.as_ref().unwrap().signal("STOP");
    post(&second, "two", &[call("ones", "pwd")]);
    assert_eq!(ask(&second, "two", "PATCH", "/sessions/ones", json!({"muted": true})).0, 503);
    assert_eq!(ask(&second, "two", "DELETE", "/sessions/ones", Value::Null).0, 503);
    redis.process.as_ref().unwrap().signal("CONT");
    second.wait_for_store("ok");
    let view = get(&second, "one", "/sessions/ones");
    assert_eq!(json!([view["calls"], view["muted"]]), json!([1, false]));
}

#[test]
fn a_members_spans_join_no_session_of_anothers() {
    let server = Home::configured(TEAM).serve("memory");
    post(&server, "one", &[event("ones", "session_start", json!({}))]);
    for (number, who, conversation) in [(1, "two", "ones"), (2, "two", "twos"), (3, "one", "same-trace")] {
        let pairs = [
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", "book"),
            ("gen_ai.conversation.id", conversation),
        ];
        let attributes = pairs.map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
        let span = json!({"traceId": format!("{:032}", number.min(2)), "spanId": format!("{number:016}"), "attributes": attributes});
        let body = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).to_string();
        let token = format!("Bearer {who}-secret");
        let headers = [("authorization", &*token), ("content-type", "application/json")];
        assert_eq!(server.try_request("POST", "/v1/traces", &headers, body.as_bytes()).unwrap().0, 200);
    }
    assert_eq!(get(&server, "two", "/sessions/twos")["calls"], 1);
    assert_eq!(get(&server, "one", "/sessions/ones")["calls"], 0);
    assert_eq!(get(&server, "one", "/sessions/same-trace")["calls"], 1);
}

#[test]
fn lessons_and_runs_stay_with_their_member() {
    let server = Home::configured(TEAM).serve("memory");
    post(&server, "one", &stuck("first"));
    let is_taught = |who, id, user: Value| {
        let start = event(id, "session_start", json!({"cwd": "/srv/shop", "user": user}));
        post(&server, who, &[start, call(id, "ls")]).1.to_string().contains("An earlier session")
    };
    assert!(!is_taught("two", "a", json!("one")) && !is_taught("admin", "b", json!("two")));
    assert!(!is_taught("admin", "c", Value::Null));
    assert_eq!(get(&server, "two", "/lessons?cwd=/srv/shop")["lessons"], json!([]));
    assert_eq!(ask(&server, "two", "DELETE", "/lessons?cwd=/srv/shop", Value::Null).1["sessions"], 0);
    assert!(!get(&server, "one", "/lessons?cwd=/srv/shop")["lessons"][0].is_null());

    let run = |who| ask(&server, who, "PUT", "/runs/r", json!({"budget": {"steps": 100}})).1["used"]["steps"].take();
    run("one");
    post(&server, "one", &task("r", "ones", 2));
    post(&server, "two", &task("r", "twos", 5));
    assert_eq!(ask(&server, "two", "DELETE", "/runs/r", Value::Null).0, 404);
    assert_eq!(run("one"), 2);
    assert_ne!(run("two"), 2);
}

#[test]
fn a_reload_revokes_a_token_and_never_opens_the_server() {
    let home = Home::configured("tokens.one.token = 'one-secret'\ntokens.two.token = 'two-secret'");
    let server = home.serve("memory");
    let stream = stream_of(&server, "two");
    home.write(FILE, "tokens.one.token = 'one-secret'");
    server.wait_for_log("took up");
    assert_eq!([post(&server, "one", &[call("s", "ls")]).0, post(&server, "two", &[call("t", "ls")]).0], [200, 401]);
    assert!(stream.iter().all(|line| !line.starts_with("data")));
    home.write(FILE, "");
    server.wait_for_log("took up");
    assert_eq!([post(&server, "one", &[call("s", "ls")]).0, server.request("GET", "/sessions", "").0], [401, 401]);
}

#[test]
fn no_token_is_printed_even_when_it_is_mistyped() {
    let home = Home::configured(TEAM);
    let server = home.serve("memory");
    let shown = [home.run(&["config", "show"]).ok(), get(&server, "admin", "/config").to_string(), server.stop()];
    assert!(!shown.concat().contains("-secret") && shown[0].contains("tokens.lead.role = \"viewer\""));
    for mistake in ["tokens.a = 'a-secret'", "token = 7654321", "token = 'a-secret'\ntokens.a.token = 'a-secret'"] {
        let error = Home::configured(mistake).run(&["config", "check"]).failure();
        assert!(error.contains("line ") && !error.contains("-secret") && !error.contains("7654321"), "{error}");
    }
}

/// Both work in a folder of one name.
fn assert_commands_mean_ones_own(server: &Server, one: &Home, two: &Home) {
    let folder = one.path("").canonicalize().unwrap();
    for home in [one, two] {
        home.run(&["install", "claude-code"]).ok();
    }
    eventually("a STOP", || {
        let payload = with(failed_make("twos", next_id()), json!({ "cwd": folder }));
        two.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok().contains("STOP").then_some(())
    });
    assert!(one.run(&["doctor"]).stdout.contains("never heard") && two.run(&["doctor"]).stdout.contains("last heard"));
    assert!(one.run(&["mute"]).failure().contains("no session of yours"));
    one.run(&["mute", "tw"]).failure();
    assert!(one.run(&["ignore"]).failure().contains("no session of yours"));
    assert!(!one.run(&["sessions"]).ok().contains("twos") && two.run(&["sessions"]).ok().contains("twos"));
    let view = get(server, "admin", "/sessions/twos");
    assert_eq!(json!([view["user"], view["muted"], view["wrong_stops"]]), json!(["two", false, 0]));
    assert!(two.run(&["report", "--by", "user"]).ok().contains("two"));
    let shown = one.run(&["config", "show"]).ok();
    assert!(shown.contains(&format!("stall_seconds = 777  # the server at {}", server.url)), "{shown}");
}

fn next_id() -> usize {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

#[test]
fn joining_is_one_command_and_leaving_another() {
    let server = Home::configured(TEAM).serve("memory");
    let (one, two) = (Home::configured("# Mine.\ntoken = 'of-my-own-server'\n"), Home::new());
    assert!(one.feed(&["join", &server.url], b"wrong\n").failure().contains("refuses that token"));
    assert!(one.feed(&["join", &server.url], b"one-secret\r\n").ok().contains(" as one."));
    two.feed(&["join", &server.address], b"two-secret").ok();
    assert_commands_mean_ones_own(&server, &one, &two);
    one.run(&["join", "--leave"]).ok();
    assert_eq!(one.read(FILE), "# Mine.\ntoken = 'of-my-own-server'\n");
    one.write(".de-monitor.toml", "url = 'http://127.0.0.1:1'");
    assert!(one.run(&["config", "check"]).failure().contains("unknown field `url`"));
}

#[test]
fn a_members_logs_are_scored_with_the_servers_rules() {
    let server = Home::configured(&format!("{TEAM}rules.forbidden_commands = ['git push --force']")).serve("memory");
    let member = Home::new();
    member.feed(&["join", &server.url], b"one-secret").ok();
    member.write("s.jsonl", format!("{}\n", ran("s", "git push --force", "done")));
    assert!(member.run(&["explain", "s.jsonl"]).ok().contains("STOP at call 1"));
    assert!(member.run(&["explain", "s.jsonl", "--profile", "calibrated"]).ok().contains("No STOP"));
    assert!(member.run(&["report", "--json", "s.jsonl"]).ok().contains("forbidden_command"));
    let revoked = member.set("DE_MONITOR_TOKEN", "revoked");
    assert!(revoked.run(&["sessions"]).failure().contains("refuses your token"));
}

#[test]
fn no_hook_starts_a_server_in_the_place_of_a_joined_one() {
    let server = Home::configured(TEAM).serve("memory");
    let (address, member) = (server.address.clone(), Home::new().set("DE_MONITOR_AUTOSTART", "1"));
    let member = member.set("DE_MONITOR_LISTEN", &address);
    member.feed(&["join", &server.url], b"one-secret").ok();
    server.stop();
    member.feed(&["hook", "claude-code"], failed_make("s", 1).to_string().as_bytes()).ok();
    assert!(!member.path(".local/share/de-monitor/server.log").exists());
    assert!(member.run(&["doctor"]).stdout.contains("join --leave"));
}

#[test]
fn with_one_token_for_all_the_hooks_name_the_users() {
    let server = Home::configured(TEAM).serve("memory");
    let [one, two] = ["one", "two"].map(|user| {
        Home::new().set("USER", user).set("DE_MONITOR_URL", &server.url).set("DE_MONITOR_TOKEN", "admin-secret")
    });
    assert_commands_mean_ones_own(&server, &one, &two);
    assert!(one.run(&["sessions", "--all"]).ok().contains("USER"));
}

#[test]
fn the_webhook_has_the_signal_the_health_the_time_and_the_people() {
    let (url, alerts) = mock_server(&["200 ok"]);
    let server = Home::configured(&format!("alerts = {{ webhook = '{url}', each_stop = true }}")).serve("memory");
    server.post(&event("s", "session_start", json!({"user": "one", "repo": "https://x:key@example.com/a/shop.git"})));
    let verdicts = server.post_all(&vec![call("s", "make"); 5]);
    let alert = alerts.recv().unwrap();
    assert_eq!(
        json!([alert["signal"], alert["health"], alert["user"], alert["repo"]]),
        json!([verdicts[4]["findings"][0]["signal"], verdicts[4]["health"], "one", "example.com/a/shop"])
    );
    assert_eq!(alert["time"], server.get("/sessions/s")["last_seen"]);
}
