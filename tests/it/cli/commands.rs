//! The smaller commands, the configuration, and manners at a terminal.

use serde_json::{Value, json};

use crate::support::{Home, PROGRAM, Process, call, event, lines_of, profile_with, project};

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let home = Home::configured(
        "profile = 'missing.toml'\ntoken = 'hunter2'\nstore = 'redis://:hunter2@db:1'\nbudget = { steps = 5, files = 2 }",
    );
    assert!(home.run(&["config", "check"]).failure().contains("missing.toml"));
    let home = home.set("DE_MONITOR_PROFILE", "classic").set("DE_MONITOR_BUDGET", "steps=9");
    let shown = home.run(&["config", "show"]).ok();
    assert!(
        shown.contains("profile = \"classic\"")
            && shown.contains("steps = 9 ")
            && shown.contains("files = 2 ")
            && !shown.contains("hunter2"),
        "{shown}"
    );
    assert!(home.run(&["config", "check", "--profile", "calibrated"]).ok().contains("the profile calibrated"));
    home.write("shown.toml", shown);
    home.run(&["config", "check", "--config", "shown.toml"]).ok();
}

#[test]
fn a_wrong_key_or_value_is_named() {
    for (config, want) in [
        ("mode = 'inject'\n\n[alerts]\nwebhok = 'x'", "line 4: unknown field `webhok`"),
        ("store = 'sqlite://x.db'", "store must be"),
        ("stall_seconds = 0", "stall_seconds must be"),
        ("rules.forbidden_paths = ['[']", "rules.forbidden_paths"),
        ("wording.stop = '{reason}'", "wording.stop"),
        ("wording.stop = ' '", "wording.stop must have 1 to"),
    ] {
        let error = Home::configured(config).run(&["config", "check"]).failure();
        assert!(error.contains(want), "{error}");
    }
}

#[test]
fn a_profile_that_names_an_unknown_signal_loads_with_one_warning() {
    let warnings = |log: &str| log.matches("no signal is called \"setbacks\"").count();
    for config in ["profile = 'old.toml'", "profiles.old = 'old.toml'"] {
        let home = Home::configured(config);
        home.write(".config/de-monitor/old.toml", profile_with("same_call = 1\nsetbacks = 0.5"));
        ["runs/a.jsonl", "runs/b.jsonl"].iter().for_each(|name| _ = home.write(name, call(name, "ls").to_string()));
        for args in [&["config", "check"][..], &["replay", "--json", "runs"]] {
            let ran = home.run(args);
            assert_eq!((ran.code, warnings(&ran.stderr), warnings(&ran.stdout)), (0, 1, 0), "{args:?}: {}", ran.stderr);
        }
        // These runs are too few to fit anything on, but the profile is loaded first.
        assert_eq!(warnings(&home.run(&["calibrate", "runs"]).stderr), 1);
        let server = home.serve("memory");
        server.post_all(&[call("a", "ls"), call("b", "ls")]);
        assert_eq!(warnings(&server.stop()), 1);
    }
    assert_eq!(Home::new().run(&["config", "check"]).stderr, "");
}

#[test]
fn check_gives_the_worst_case_and_warns_of_inverted_timeouts() {
    let report = Home::configured(
        "budget = { steps = 10, seconds = 500 }\ntools.Bash = { timeout = 300, retries = 1 }\ntools.Read.timeout = 5",
    )
    .run(&["config", "check"])
    .ok();
    assert!(
        report.contains("Worst-case run time: 6000 s") && report.matches("warning: the timeout of").count() == 1,
        "{report}"
    );
}

#[test]
fn sessions_are_found_by_prefix_or_by_folder() {
    let server = Home::new().serve("memory");
    let home = Home::new().set("DE_MONITOR_URL", &server.url).set("DE_MONITOR_BUDGET", "mistyped");
    server.post(&event("abc/1", "session_start", json!({"cwd": home.path("").canonicalize().unwrap()})));
    server.post_all(&[vec![call("abd\u{1b}[2J", "make"); 5], vec![call("abc/1", "ls")]].concat());
    let table = home.run(&["sessions"]).ok();
    assert!(table.lines().nth(1).unwrap().contains("was called 5 times") && !table.contains('\u{1b}'), "{table}");
    assert!(home.run(&["sessions", "abd"]).ok().contains("STOP at call 5"));
    assert!(home.run(&["mute", "ab"]).failure().contains("2 sessions begin with"));
    let muted =
        || serde_json::from_str::<Value>(&home.run(&["sessions", "abc", "--json"]).ok()).unwrap()["muted"].clone();
    assert!(home.run(&["mute"]).ok().contains("abc/1") && muted() == true);
    assert!(home.run(&["unmute", "abc"]).ok().contains("abc/1") && muted() == false);
}

#[test]
fn a_missing_server_and_a_taken_port_get_advice() {
    let home = Home::new();
    assert!(home.run(&["sessions"]).failure().contains("de-monitor serve"));
    let server = home.serve("memory");
    assert!(home.run(&["serve", "--listen", &server.address]).failure().contains("already in use"));
    assert!(!home.path(".local").exists());
}

#[test]
fn piped_output_has_no_colour_and_a_closed_pipe_is_no_error() {
    let (home, cases) = (Home::new(), project("tests/scenarios/vcs"));
    let report = home.run(&["replay", cases.to_str().unwrap()]).ok();
    assert!(report.ends_with(" with a STOP.\n") && !report.contains('\u{1b}'));
    for args in [
        ["replay", cases.join("stop-wipes-dirty-tree-a.jsonl").to_str().unwrap()],
        ["completions", "zsh"],
        ["config", "show"],
    ] {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let output = home.command(PROGRAM).args(args).stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}");
    }
}

#[test]
fn the_demo_shows_a_stop_and_says_where_its_dashboard_is() {
    let home = Home::new();
    let mut demo = Process(home.command(PROGRAM).args(["demo", "--listen", "127.0.0.1:0"]).spawn().unwrap());
    let said: Vec<_> = lines_of(demo.0.stdout.take().unwrap()).iter().take(5).collect();
    assert!(said[2].trim().starts_with("STOP."));
    let url = said[4].rsplit(' ').next().unwrap();
    assert_eq!(home.run(&["sessions", "--url", url]).ok().lines().count(), 12);
    let today = ureq::get(format!("{url}/report?since=1d")).call().unwrap().body_mut().read_to_string().unwrap();
    assert_eq!(serde_json::from_str::<Value>(&today).unwrap()["total"]["sessions"], 11);
}
