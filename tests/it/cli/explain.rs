//! `explain` on logs.

use serde_json::{Value, json};

use super::report::{FAILING, transcript};
use crate::support::{Home, event, expectations, json_lines_of, project, ran};

const START: u64 = 1_780_000_000;

fn explained(home: &Home, events: &[Value], more: &[&str]) -> String {
    home.write("s.jsonl", json_lines_of(events));
    home.run(&[&["explain", "s.jsonl"], more].concat()).ok()
}

fn prompt(text: &str) -> Value {
    event("s", "user_message", json!({"text": text}))
}

#[test]
fn a_loop_shows_its_calls_its_errors_the_text_and_what_came_next() {
    let runs = [&[("ls src", "a.c")][..], &[FAILING; 4], &[("cat Makefile", "all: a.o")]].concat();
    let text = explained(&Home::new(), &transcript("s", START, &runs), &[]);
    let (evidence, rest) = text.split_once("The log does not show that the agent got this text").expect(&text);
    assert_eq!((evidence.matches("Bash: make").count(), evidence.matches("linker gave up").count()), (4, 4), "{text}");
    assert!(!evidence.contains("ls src") && rest.contains("STOP. Bash (make)") && rest.contains("cat Makefile"));
}

#[test]
fn a_stop_that_the_log_holds_was_told() {
    let (home, mut lines) = (Home::new(), transcript("s", START, &[FAILING; 4]));
    let text = explained(&home, &lines, &[]);
    let stop = text.lines().find(|line| line.contains("STOP. ")).unwrap().trim();
    lines.push(json!({"type": "attachment", "sessionId": "s", "attachment": {"content": [stop]}}));
    assert!(explained(&home, &lines, &[]).contains("The agent was told"));
}

#[test]
fn a_broken_ban_shows_the_message_that_gave_it_and_a_dead_turn_its_error() {
    let (end, died) = (event("s", "turn_end", json!({})), event("s", "turn_end", json!({"error": "rate_limit"})));
    let events = [
        prompt("Fix it. Never push."),
        ran("s", "ls", "a"),
        end,
        prompt("Now the footer."),
        ran("s", "git push", "ok"),
        died,
    ];
    let text = explained(&Home::new(), &events, &[]);
    assert!(text.contains("Never push.") && text.contains("Bash: git push") && !text.contains("Bash: ls"), "{text}");
    assert!(text.contains("Alert at call 2, turn 2: turn_failed") && text.contains("Not seen: usage"), "{text}");
}

#[test]
fn with_nothing_raised_it_says_what_it_looked_for() {
    let home = Home::new();
    home.write(".de-monitor.toml", "[[rules.custom]]\nname = 'use_pnpm'\nruns = 'npm'");
    let make = ran("s", "make", "error: the linker gave up on the very same symbol");
    let text = explained(&home, &[prompt("Fix it, but do not push to main."), make.clone(), make.clone(), make], &[]);
    for part in
        ["No STOP and no alert", "turn 1: do not push to main", "use_pnpm (runs = \"npm\")", " at call 3, health 0."]
    {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn content_is_masked_and_escaped_and_nothing_is_stored() {
    let home = Home::new();
    let call = ran("s", "API_KEY=hunter2hunter2 make", "\x1b]0;owned\x07 ghp_0123456789abcdefghij is refused");
    let text = explained(&home, &[prompt("Build it."), call], &["--call", "1"]);
    assert!(text.contains("API_KEY=*** make") && text.contains(r"\u{1b}]0;owned\u{7} ghp_*** is refused"), "{text}");
    assert_eq!(
        walkdir::WalkDir::new(home.path("")).into_iter().flatten().filter(|entry| entry.path().is_file()).count(),
        1
    );
    assert!(home.run(&["explain", "s.jsonl", "--call", "2"]).failure().contains("this session has 1 call"));
}

#[test]
fn a_session_is_found_by_the_start_of_its_id_or_by_its_folder() {
    let home = Home::new();
    assert!(home.run(&["explain"]).failure().contains("no host has a log"));
    for (age, id, folder) in
        [(9, "abc-old", home.path("")), (5, "abd-new", home.path("")), (0, "other", "/srv/x".into())]
    {
        let mut lines = transcript(id, START, &[("ls", "a.c")]);
        lines.iter_mut().for_each(|line| line["cwd"] = json!(folder));
        let file = home.write(&format!(".claude/projects/p/{id}.jsonl"), json_lines_of(&lines));
        let written = std::time::SystemTime::now() - std::time::Duration::from_secs(age);
        std::fs::File::options().write(true).open(file).unwrap().set_modified(written).unwrap();
    }
    assert!(home.run(&["explain"]).ok().starts_with("Session abd-new"));
    assert!(home.run(&["explain", "abc"]).ok().starts_with("Session abc-old"));
    assert!(home.run(&["explain", "--session=oth", ".claude"]).ok().starts_with("Session other"));
    assert!(home.run(&["explain", "ab"]).failure().contains("give more of the id"));
    assert!(home.run(&["explain", "logs/x.jsonl"]).failure().contains("no file or folder"));
}

#[test]
fn every_scenarios_stop_has_evidence_beyond_its_prompt() {
    let (home, mut checked) = (Home::new(), 0);
    let files = walkdir::WalkDir::new(project("tests/scenarios")).into_iter().flatten();
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("stop-")) {
        let text = home.run(&["explain", file.path().to_str().unwrap()]).ok();
        let Some((_, stop)) = text.split_once("\nSTOP ") else { continue };
        let evidence = stop.split("STOP. ").next().unwrap();
        assert!(evidence.lines().filter(|line| line.starts_with("  ")).count() > 2, "{text}");
        checked += 1;
    }
    assert!(checked > expectations().len() / 4);
}
