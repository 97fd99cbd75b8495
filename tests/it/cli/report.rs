//! `report` on logs, and the holdout.

use serde_json::{Value, json};

use crate::support::{Home, call, injected, json_lines_of, score};

const START: u64 = 1_780_000_000;

/// A transcript of Claude Code in which each response, of $0.10 and a minute, runs a command and gets an output.
pub fn transcript(session: &str, start: u64, runs: &[(&str, &str)]) -> Vec<Value> {
    let line = |seconds: u64, kind: &str, message: Value| json!({"type": kind, "sessionId": session, "cwd": "/srv/<b>shop", "timestamp": start + seconds, "message": message});
    let mut lines = vec![line(0, "user", json!({"role": "user", "content": "Please fix the secret build"}))];
    for (number, (command, output)) in (0..).zip(runs) {
        let (id, is_error) = (format!("{start}-{number:012}"), output.starts_with("Exit code"));
        let usage = json!({"input_tokens": 10_000, "output_tokens": 2000});
        for block in [
            json!({"type": "thinking"}),
            json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}),
        ] {
            let message =
                json!({"role": "assistant", "id": id, "model": "claude-opus-4-5", "usage": usage, "content": [block]});
            lines.push(line(number * 60 + 10, "assistant", message));
        }
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
        lines.push(line(number * 60 + 60, "user", json!({"role": "user", "content": [result]})));
    }
    lines
}

pub const FAILING: (&str, &str) = ("make", "Exit code 2\nerror: the secret linker gave up");
pub const NO_PYTHON: (&str, &str) = ("python tools/a.py", "Exit code 127\nbash: line 1: python: command not found");

fn report(home: &Home, args: &[&str]) -> Value {
    serde_json::from_str(&home.run(&[&["report", "--json"], args].concat()).ok()).unwrap()
}

#[test]
fn trouble_runs_from_the_first_evidence_and_the_worst_session_shows_its_stop() {
    let home = Home::new();
    let runs = [&[("ls", "a.c"), NO_PYTHON][..], &[FAILING; 6]].concat();
    home.write("logs/bad one.jsonl", json_lines_of(&transcript("bad", START, &runs)));
    home.write("logs/good.jsonl", json_lines_of(&transcript("good", START + 700_000, &[NO_PYTHON, ("ls", "a.c")])));
    let found = report(&home, &["logs"]);
    let (total, worst) = (&found["total"], &found["worst"][0]);
    assert_eq!(
        [&total["sessions"], &total["calls"], &total["stops"], &total["dollars"]],
        [&json!(2), &json!(10), &json!(1), &json!(1.0)]
    );
    // The second `make` is the first that is a repeat.
    assert_eq!((&total["trouble_dollars"], &total["trouble_seconds"]), (&json!(0.5), &json!(300.0)));
    assert_eq!((&worst["session"], &worst["file"]), (&json!("bad"), &json!("logs/bad one.jsonl")));
    assert!(
        worst["text"].as_str().unwrap().starts_with("STOP. Bash (make)") && worst["call"].as_u64() > Some(4),
        "{worst}"
    );
    assert_eq!((&found["groups"][0]["key"], &found["outcomes"]["withheld"]), (&json!("/srv/<b>shop"), &json!(1)));
    assert_eq!(
        (&found["recurring"][0]["what"], &found["recurring"][0]["sessions"]),
        (&json!("a missing command: python"), &json!(2))
    );

    let keys = |args: &[&str]| {
        Value::from_iter(report(&home, args)["groups"].as_array().unwrap().iter().map(|group| group["key"].clone()))
    };
    assert_eq!(keys(&["logs", "--by", "week"]), json!(["2026-05-25", "2026-06-01"]));
    assert_eq!(keys(&["logs", "--by", "week", "--since", "2026-06-01"]), json!(["2026-06-01"]));
    assert_eq!(keys(&["logs", "--by", "week", "--until", "2026-06-01"]), json!(["2026-05-25"]));
    assert_eq!(
        (keys(&["logs", "--by", "model"]), keys(&["logs", "--by", "host"])),
        (json!(["claude-opus-4-5"]), json!(["claude-code"]))
    );

    let text = home.run(&["report", "logs"]).ok();
    assert!(
        text.contains("5 min and $0.50 in trouble") && text.contains("de-monitor explain --session=bad logs"),
        "{text}"
    );
    assert!(!text.contains("secret") && !found.to_string().contains("secret"));
}

#[test]
fn what_several_logs_repeat_counts_once() {
    let home = Home::new();
    let (first, resumed) = (
        transcript("a", START, &[FAILING; 6]),
        transcript("b", START, &[&[FAILING; 6][..], &[("ls", "a.c")]].concat()),
    );
    for (name, lines) in [("logs/1.jsonl", &first), ("logs/2.jsonl", &resumed), ("logs/copy/1.jsonl", &first)] {
        home.write(name, json_lines_of(lines));
    }
    let total = &report(&home, &["logs"])["total"];
    assert_eq!(
        [&total["sessions"], &total["calls"], &total["stops"], &total["dollars"]],
        [&json!(2), &json!(7), &json!(1), &json!(0.7)]
    );
}

#[test]
fn with_no_path_it_reads_the_hosts_last_30_days_and_names_what_is_damaged() {
    let home = Home::new();
    assert!(home.run(&["report"]).ok().contains(".codex/sessions"));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    home.write(
        ".claude/projects/p/new.jsonl",
        json_lines_of(&transcript("new", now - 9000, &[("ls", "a.c")])) + "{\"cut",
    );
    home.write(".claude/projects/p/old.jsonl", json_lines_of(&transcript("old", now - 40 * 86_400, &[("ls", "a.c")])));
    home.write(".claude/projects/p/broken.jsonl", b"\0\x01 no log");
    home.write(".claude/projects/p/notes.md", "no log");
    let ran = home.run(&["report"]);
    assert!(
        ran.stderr.contains("broken.jsonl: skipped") && ran.stderr.contains("new.jsonl: skipped line 5"),
        "{}",
        ran.stderr
    );
    assert_eq!(ran.stderr.lines().count(), 2);
    let text = ran.ok();
    assert!(
        text.starts_with("1 session since 20")
            && text.contains("$0.10 at list prices, 1 call")
            && text.contains("None had cause for a STOP"),
        "{text}"
    );
    assert_eq!(report(&home, &["--since", "60d"])["total"]["sessions"], 2);
    assert!(home.run(&["report", "missing"]).failure().contains("missing"));
}

#[test]
fn a_holdout_withholds_stops_from_its_share_and_leaves_budgets_their_voice() {
    let stopped = |config: &str, id: usize| {
        let verdicts = score(config, &vec![call(&format!("s{id}"), "make"); 6]);
        (!injected(&verdicts, "STOP.").is_empty(), !injected(&verdicts, "WRAP UP.").is_empty())
    };
    assert_eq!(stopped("holdout = 1\nbudget.steps = 3", 0), (false, true));
    let events = Vec::from_iter((0..400).flat_map(|id| vec![call(&format!("s{id}"), "make"); 5]));
    let delivered = injected(&score("holdout = 0.25", &events), "STOP.").len();
    assert!((275..325).contains(&delivered), "{delivered}");
    assert!(Home::configured("\nholdout = 10").run(&["config", "check"]).failure().contains("line 2: holdout"));
}

#[test]
fn lessons_are_measured_on_sessions_in_order() {
    let home = Home::new();
    let quiet = Vec::from_iter((0..12).map(|number| (format!("cat {number}.c"), format!("file {number}"))));
    let quiet = Vec::from_iter(quiet.iter().map(|(command, output)| (command.as_str(), output.as_str())));
    for (day, runs) in
        (0..).zip([&[NO_PYTHON][..], &[NO_PYTHON], &[NO_PYTHON], &quiet, &[("python -V", "3.13")], &[NO_PYTHON]])
    {
        home.write(
            &format!("logs/{day}.jsonl"),
            json_lines_of(&transcript(&format!("s{day}"), START + day * 86_400, runs)),
        );
    }
    let said = home.run(&["lessons", "--measure", "logs"]).ok();
    assert!(said.starts_with("4 of 6 sessions would have been given lessons. Of their 4 lines, 2 (50%)"), "{said}");
}

#[test]
fn own_events_count_once_by_their_ids_and_a_folder_is_taken_from_any_line() {
    let home = Home::new();
    let usage = json!({"prompt_tokens": 10_000, "completion_tokens": 2000});
    let event =
        json!({"session": "e", "type": "assistant_message", "id": 1, "model": "claude-opus-4-5", "usage": usage});
    ["logs/a.jsonl", "logs/b.jsonl"].iter().for_each(|name| _ = home.write(name, event.to_string()));
    home.write("logs/c.jsonl", call("no ids", "ls").to_string());
    let mut lines = transcript("late", START, &[("ls", "a.c")]);
    lines[0]["cwd"].take();
    home.write("logs/d.jsonl", json_lines_of(&lines));
    let found = report(&home, &["logs", "logs"]);
    assert_eq!((&found["total"]["sessions"], &found["total"]["dollars"]), (&json!(3), &json!(0.2)));
    assert_eq!(found["groups"].as_array().unwrap().iter().filter(|group| group["key"] == "/srv/<b>shop").count(), 1);
}

#[test]
#[cfg(unix)]
fn an_older_copy_or_a_linked_folder_changes_no_total() {
    let home = Home::new();
    let backup = home.write("logs/backup/s.jsonl", json_lines_of(&transcript("s", START, &[FAILING; 3])));
    std::fs::File::options().write(true).open(backup).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    home.write("disk/s.jsonl", json_lines_of(&transcript("s", START, &[FAILING; 6])));
    for (target, link) in [("disk", "logs/now"), ("disk", "logs/again"), ("logs", "logs/circle")] {
        std::os::unix::fs::symlink(home.path(target), home.path(link)).unwrap();
    }
    let alone = report(&home, &["disk"])["total"].clone();
    assert!(alone["stops"] == 1 && report(&home, &["logs"])["total"] == alone, "{alone}");
}
