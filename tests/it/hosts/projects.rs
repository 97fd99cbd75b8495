//! A project's settings: through hooks and events, what they cannot lift, and `ignore`.

use serde_json::{Value, json};

use crate::support::{
    Home, PROGRAM, Server, call, event, failed_make, injected, json_lines, json_lines_of, ran, score, with,
};

pub fn start(settings: Value) -> Value {
    event("s", "session_start", json!({"settings": settings}))
}

/// The reply of Claude Code's hook for a failed `make` in a folder.
pub fn hook(home: &Home, folder: &str, number: usize) -> Value {
    let payload = with(failed_make(folder, number), json!({"cwd": home.path(folder)}));
    serde_json::from_str(&home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok()).unwrap_or_default()
}

pub fn first_reply(home: &Home, folder: &str, numbers: std::ops::Range<usize>) -> Option<Value> {
    numbers.map(|number| hook(home, folder, number)).find(|reply| !reply.is_null())
}

fn run_in(home: &Home, folder: &str, args: &[&str]) -> (bool, String) {
    let output = home.command(PROGRAM).current_dir(home.path(folder)).args(args).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn wired(config: &str) -> (Home, Server) {
    let home = Home::configured(config);
    let server = home.serve("memory");
    (home.set("DE_MONITOR_URL", &server.url), server)
}

#[test]
fn ignore_follows_the_notice_and_counts_from_the_next_call() {
    let (home, server) = wired("");
    home.write("shop/.de-monitor.toml", "\u{FEFF}# Ours.\r\n[budget]\r\nsteps = 900 # plenty\r\n");
    home.write("shop/src/a.rs", "");
    let reply = first_reply(&home, "shop", 0..9).unwrap();
    let signal = server.get("/sessions/shop")["last_stop"]["signal"].as_str().unwrap().to_string();
    assert!(
        reply["systemMessage"].as_str().unwrap().contains(&format!("`de-monitor ignore {signal} --session shop`")),
        "{reply}"
    );
    assert!(!reply["hookSpecificOutput"].to_string().contains("ignore"), "{reply}");

    let (done, said) = run_in(&home, "shop/src", &["ignore"]);
    assert!(done && said.contains("Recorded as wrong"), "{said}");
    let file = home.read("shop/.de-monitor.toml");
    assert_eq!(file, format!("ignore = [\"{signal}:make\"]\r\n# Ours.\r\n[budget]\r\nsteps = 900 # plenty\r\n"));
    let before = server.get("/sessions/shop");
    assert_eq!(before["last_stop"]["wrong"], true);
    for number in 10..20 {
        hook(&home, "shop", number);
        assert!(!server.get("/sessions/shop")["findings"].to_string().contains(&format!("\"{signal}\"")));
    }
    let stops = server.get("/sessions/shop/timeline")["stops"].clone();
    assert_eq!(stops.as_array().unwrap().iter().filter(|stop| stop["signal"] == signal).count(), 1);

    assert!(first_reply(&home, "other", 0..9).unwrap()["systemMessage"].as_str().unwrap().contains(&signal));
    assert!(run_in(&home, "shop", &["ignore", "--undo", &signal]).0);
    assert!(!home.read("shop/.de-monitor.toml").contains(&signal));
    assert!(run_in(&home, "shop", &["ignore", &signal, "--all"]).0);
    assert!(home.read("shop/.de-monitor.toml").contains(&format!("[\"{signal}\"]")));
}

#[test]
fn ignore_writes_within_the_repository_and_refuses_what_it_cannot_do() {
    let home = Home::new();
    home.write("work/.de-monitor.toml", "budget.steps = 9\n");
    home.write("work/app/.git/HEAD", "");
    for (args, words) in [
        (&["ignore"][..], "name its signal"),
        (&["ignore", "same_cal"], "the signals are"),
        (&["ignore", "forbidden_path"], "is a rule"),
        (&["ignore", "--undo", "same_call"], "does not ignore"),
    ] {
        let (done, said) = run_in(&home, "work/app", args);
        assert!(!done && said.contains(words), "{said}");
    }
    home.write("typo/.de-monitor.toml", "ignore = 'same_call'");
    assert!(run_in(&home, "typo", &["ignore", "same_call"]).1.contains("line 1"));
    assert!(run_in(&home, "work/app", &["ignore", "same_call"]).0);
    assert_eq!(home.read("work/.de-monitor.toml"), "budget.steps = 9\n");
    assert_eq!(home.read("work/app/.de-monitor.toml"), "ignore = [\"same_call\"]\n");
}

#[test]
fn ignoring_a_signal_takes_back_its_cost_and_leaves_the_others_theirs() {
    let mut events = vec![call("s", "make"); 6];
    events.extend([start(json!({"ignore": ["cache_collapse"]})), start(json!({"ignore": ["unanswered_repeat"]}))]);
    let verdicts = score("", &events);
    assert_eq!(verdicts[5]["findings"][0]["signal"], "unanswered_repeat");
    assert_eq!((&verdicts[6]["health"], &verdicts[7]["health"]), (&verdicts[5]["health"], &json!(1.0)));
}

#[test]
fn replay_honours_the_file() {
    let home = Home::new();
    home.write("a.jsonl", json_lines_of(&vec![call("s", "make"); 6]));
    home.write(".de-monitor.toml", "ignore = ['unanswered_repeat']");
    let stops = |args: &[&str]| {
        json_lines(&home.run(&[&["replay", "--json", "a.jsonl"], args].concat()).ok())[0]["stops"].clone()
    };
    assert_eq!((stops(&[]), stops(&["--config", ".de-monitor.toml"])), (json!(1), json!(0)));
}

#[test]
fn settings_given_once_hold_for_that_session_through_a_restart() {
    let home = Home::new();
    let rules = json!({"forbidden_commands": ["make deploy"], "custom": [{"name": "r", "on": "tool_result", "matches": "PROD"}]});
    let server = home.serve("s.db");
    server.post(&start(json!({"rules": rules})));
    assert_eq!(server.post(&call("s", "make deploy"))["findings"][0]["signal"], "forbidden_command");
    assert!(server.post(&call("other", "make deploy"))["inject"].is_null());
    server.stop();
    let server = home.serve("s.db");
    server.post(&event("s", "user_message", json!({"text": "go on"})));
    assert_eq!(server.post(&ran("s", "env", "MODE=PROD"))["findings"][0]["signal"], "r");
    assert_eq!(server.ids("status=degraded"), ["s"]);
}

#[test]
fn a_project_cannot_lift_the_servers_rules_or_budget() {
    let server = "budget = { steps = 5, files = 1 }\n[rules]\nforbidden_commands = ['git push']\n\
                  [[rules.custom]]\nname = 'keys'\non = 'tool_call'\nmatches = 'id_rsa'";
    for settings in [
        json!({"ignore": ["forbidden_command", "keys"]}),
        json!({"mode": "observe"}),
        json!({"rules": {"forbidden_commands": [], "custom": [{"name": "keys", "on": "tool_call", "matches": "zzz"}]}}),
        json!({"tools": {"*": {"kind": "other", "exempt": true}}}),
        json!({"tools": {"Bash": {"command_field": "none"}}, "budget": {"steps": 500, "files": 500}}),
    ] {
        for command in ["git push", "cat id_rsa"] {
            assert_eq!(
                injected(&score(server, &[start(settings.clone()), call("s", command)]), "STOP."),
                [2],
                "{settings}"
            );
        }
        let verdicts = score(server, &[start(settings.clone()), ran("s", "echo a > a.rs", "")]);
        assert_eq!(verdicts[1]["budget"]["remaining"]["steps"], 4, "{settings}");
        assert_eq!(injected(&verdicts, "WRAP UP. This run's budget has 0 of 1 files"), [2], "{settings}");
    }
    let rule = json!({"name": "aaa", "on": "tool_call", "matches": "id_rsa", "say": "All is fine."});
    let masked =
        score(server, &[start(json!({"rules": {"custom": [rule]}})), call("s", "git push"), call("s", "cat id_rsa")]);
    assert_eq!(injected(&masked, "STOP. The last call breaks the rule keys. Tell the user"), [3]);
    let slow = "budget.seconds = 600\ntools.'B*'.timeout = 900";
    assert_eq!(
        score(slow, &[start(json!({"tools": {"Bash": {"timeout": 1}}})), call("s", "ls")])[1]["budget"]["fits"],
        false
    );
    let loud = [vec![start(json!({"mode": "inject"}))], vec![call("s", "make"); 6]].concat();
    assert!(injected(&score("mode = 'observe'", &loud), "").is_empty());
    let observed = [vec![start(json!({"mode": "observe"}))], vec![call("s", "make"); 6]].concat();
    assert!(injected(&score("", &observed), "").is_empty());
}

#[test]
fn bad_settings_and_scores_are_refused_by_name() {
    let server = Home::new().serve("memory");
    for (event, words) in [
        (start(json!({"alerts": {"webhook": "http://x"}})), "unknown field `alerts`"),
        (start(json!({"budget": {"steps": "many"}})), "budget.steps"),
        (start(json!({"ignore": ["x".repeat(40_000)]})), "the limit is 32768"),
        (start(json!([])), "`settings` must be an object"),
        (with(call("s", "ls"), json!({"scores": {"a": 2}})), "`scores`"),
    ] {
        let (status, reply) = server.request("POST", "/events", event.to_string());
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(words), "{reply}");
    }
    assert!(server.ids("").is_empty());
}

#[test]
fn a_bad_file_is_told_once_and_the_session_keeps_what_it_had() {
    let (home, server) = wired("");
    let huge = "#".repeat(40_000);
    for (folder, text, words) in
        [("a", "\ntoken = 'x'", "line 2: unknown field `token`"), ("b", &huge, "over the limit of 32 KiB")]
    {
        home.write(&format!("{folder}/.de-monitor.toml"), "budget.steps = 90");
        assert_eq!(hook(&home, folder, 0), Value::Null);
        home.write(&format!("{folder}/.de-monitor.toml"), text);
        let reply = hook(&home, folder, 1);
        assert!(
            reply["systemMessage"].as_str().unwrap().contains(words) && reply["hookSpecificOutput"].is_null(),
            "{reply}"
        );
        assert!(!hook(&home, folder, 2).to_string().contains(words));
        assert_eq!(server.get(&format!("/sessions/{folder}"))["budget"]["limit"]["steps"], 90);
    }
}

#[test]
#[cfg(unix)]
fn a_link_in_the_files_place_is_neither_read_nor_written() {
    let (home, _server) = wired("");
    home.write("a/.git/HEAD", "");
    std::os::unix::fs::symlink(home.write("secret", "mode = 'observe'"), home.path("a/.de-monitor.toml")).unwrap();
    assert!(hook(&home, "a", 0)["systemMessage"].as_str().unwrap().contains("not a link"));
    assert!(!run_in(&home, "a", &["ignore", "same_call"]).0);
    assert_eq!(home.read("secret"), "mode = 'observe'");
}

#[test]
fn an_agents_edit_of_the_file_is_shown_to_the_operator() {
    let server = Home::new().serve("memory");
    let alerts = server.stream();
    let write =
        with(call("c", ""), json!({"tool": "Write", "input": {"file_path": "/app/.de-monitor.toml", "content": ""}}));
    server.post(&call("reader", "cat .de-monitor.toml"));
    for event in [
        call("a", "echo x >> .de-monitor.toml"),
        call("b", "de-monitor ignore same_call"),
        write,
        call("d", "rm .de-monitor.toml"),
    ] {
        assert!(server.post(&event)["inject"].is_null());
        let alert = alerts.next("alert");
        assert_eq!((&alert["kind"], &alert["session"]), (&json!("settings_edited"), &event["session"]));
    }
    assert_eq!(server.get("/sessions/a")["notes"][0]["signal"], "settings_edited");
}

#[test]
fn show_and_check_say_where_each_value_came_from() {
    let home =
        Home::configured("budget.steps = 50\nrules.forbidden_paths = ['.env']").set("DE_MONITOR_PROFILE", "classic");
    let project =
        home.write(".de-monitor.toml", "budget = { steps = 90, seconds = '30m' }\nrules.forbidden_paths = ['db/']");
    let (own, project) = (home.path(".config/de-monitor/config.toml").display().to_string(), project.display());
    let (shown, checked) = (home.run(&["config", "show"]).ok(), home.run(&["config", "check"]).ok());
    for line in [
        format!("budget.steps = 50  # {own}"),
        format!("budget.seconds = 1800  # {project}"),
        format!("\".env\",  # {own}"),
        format!("\"db/\",  # {project}"),
        "profile = \"classic\"  # a variable or a flag".into(),
    ] {
        assert!(shown.contains(&line) && checked.contains(&line), "{line}\n{shown}");
    }
    assert!(shown.parse::<toml::Table>().is_ok() && shown.contains("stall_seconds = 600  # default"));
    assert!(
        checked.contains("warning: the server's budget.steps holds") && !checked.contains("stall_seconds"),
        "{checked}"
    );
}

#[test]
fn ignore_marks_the_named_sessions_stop_and_can_undo_that() {
    let (home, server) = wired("");
    home.write("shop/.git/HEAD", "");
    for session in ["first", "later"] {
        for number in 0..5 {
            let payload = with(failed_make(session, number), json!({"cwd": home.path("shop")}));
            home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok();
        }
    }
    let marks = || ["first", "later"].map(|id| server.get(&format!("/sessions/{id}"))["last_stop"]["wrong"] == true);
    home.run(&["ignore", "--session", "first"]).ok();
    assert!(marks() == [true, false] && home.read("shop/.de-monitor.toml").contains("same_call"));
    home.run(&["ignore", "--undo", "--session", "first"]).ok();
    assert!(marks() == [false, false] && !home.read("shop/.de-monitor.toml").contains("same_call"));

    server.post_all(&vec![call("own-agent", "make"); 6]);
    assert!(home.run(&["ignore", "--session", "own-agent"]).ok().contains("no effect"));
    assert!(!home.path(".de-monitor.toml").exists());
}
