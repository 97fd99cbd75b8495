//! What `sessions` picks and shows, and `replay`'s status for CI.

use serde_json::{Value, json};

use crate::support::{Home, call, event, json_lines_of, with};

#[test]
fn sessions_takes_the_apis_filters_and_shows_dollars_and_own_axes() {
    let home = Home::configured("[axes.doubt]\nspace = 'mood'\non = 'user_message'\nup = ['scam']");
    let server = home.serve("memory");
    let used = |model| event("a", "assistant_message", json!({"model": model, "usage": {"output_tokens": 10_000}}));
    let folder = home.path("").canonicalize().unwrap();
    server.post_all(&[
        event("a", "session_start", json!({"host": "bot", "labels": {"job": "a&b"}, "cwd": folder})),
        event("a", "user_message", json!({"text": "I do think that this is a scam"})),
        used("claude-opus-4-5"),
        used("llama"),
        event("b", "session_end", json!({})),
    ]);
    let home = home.set("DE_MONITOR_URL", &server.url);
    let run = |flags: &str| home.run(&Vec::from_iter(["sessions"].into_iter().chain(flags.split_whitespace())));
    for (flags, ids) in [
        ("--status ended,stalled", "b"),
        ("--label job=a&b --host bot", "a"),
        ("--cwd .", "a"),
        ("-q BOT", "a"),
        ("--since 1h", "ab"),
        ("--sort health --limit 1", "a"),
    ] {
        let list: Value = serde_json::from_str(&run(&format!("--json {flags}")).ok()).unwrap();
        let found = list["sessions"].as_array().unwrap().iter().map(|view| view["session"].as_str().unwrap());
        assert_eq!(String::from_iter(found), ids, "{flags}");
    }
    assert_eq!(run("--status ended").ok().lines().count(), 2);
    assert_eq!(run("--host other").ok(), "No session matches.\n");
    assert!(run("--since never").failure().contains("`since` must be"));
    assert_eq!(run("a --host bot").code, 2);
    for (shown, axis) in [(run("").ok(), "doubt 0.30"), (run("a").ok(), "0.30  (mood)")] {
        assert!(["$0.25+", "no price: llama", axis].iter().all(|part| shown.contains(part)), "{shown}");
    }
}

#[test]
fn a_list_chooses_and_orders_finished_runs_by_what_befell_them() {
    let home = Home::new();
    let server = home.serve("memory");
    let labelled = |id, job| with(call(id, "ls"), json!({"labels": {"job": job}}));
    server.post_all(&[labelled("..", "1"), labelled("ten", "10")]);
    server.post_all(&[vec![call("bad", "make"); 6], vec![event("bad", "session_end", json!({}))]].concat());
    assert_eq!(server.patch("-?session=..", json!({"muted": true}))["session"], "..");
    for (query, ids) in [
        ("sort=health", &["..", "ten", "bad"][..]),
        ("sort=trouble", &["bad", "..", "ten"]),
        ("q=job%3D1", &[".."]),
        ("muted=true", &[".."]),
        ("stopped=false&muted=false", &["ten"]),
        ("signal=unanswered_repeat&model=unknown&ran_since=1h", &["bad"]),
        ("outcome=wrong", &[]),
    ] {
        assert_eq!(server.ids(query), ids, "{query}");
    }
    server.patch("bad", json!({"wrong_stop": 1}));
    assert_eq!([server.ids("outcome=wrong"), server.ids("sort=trouble&limit=1")], [["bad"], [".."]]);
    for name in ["muted", "outcome", "holdout", "failure", "ran_since"] {
        let (status, reply) = server.request("GET", &format!("/sessions?{name}=what"), "");
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(name), "{reply}");
    }
    let home = home.set("DE_MONITOR_URL", &server.url);
    assert_eq!(home.run(&["sessions", "--stopped", "--muted"]).ok(), "No session matches.\n");
}

#[test]
fn fail_on_stop_tells_a_stop_from_a_file_that_cannot_be_read() {
    let home = Home::new();
    home.write("stuck", json_lines_of(&vec![call("s", "make"); 6]));
    home.write("fine", json_lines_of(&[call("s", "make")]));
    let code = |files: &[&str]| home.run(&[&["replay", "--fail-on-stop"], files].concat()).code;
    assert_eq!([code(&["fine"]), code(&["fine", "stuck"]), code(&["stuck", "missing"])], [0, 3, 1]);
    assert_eq!(home.run(&["replay", "stuck"]).code, 0);
}
