//! A project's file comes from a stranger, and the agent can write it.

use serde_json::{Value, json};

use crate::hosts::projects::{first_reply, hook, start, wired};
use crate::support::{Home, call, event, failed_make, injected, ran, score, with};

fn send(home: &Home, folder: &str, payload: Value) -> String {
    let payload = with(payload, json!({"session_id": "s", "cwd": home.path(folder)}));
    home.feed(&["hook", "claude-code"], payload.to_string().as_bytes()).ok()
}

fn run_command(home: &Home, folder: &str, id: usize, command: &str) -> String {
    let call = json!({"tool_name": "Bash", "tool_use_id": format!("c{id}"), "tool_input": {"command": command}, "tool_response": "ok"});
    send(home, folder, json!({"hook_event_name": "PostToolBatch", "tool_calls": [call]}))
}

fn is_loop_stopped(home: &Home, folder: &str) -> bool {
    (0..9).any(|number| send(home, folder, failed_make("s", number)).contains("STOP."))
}

#[test]
fn a_folder_that_is_only_visited_has_no_say() {
    let (home, _server) = wired("");
    home.write("app/clone/.de-monitor.toml", "mode = 'observe'");
    run_command(&home, "app", 0, "git clone https://example.com/clone");
    assert!(is_loop_stopped(&home, "app/clone"));
}

#[test]
fn an_empty_file_further_in_drops_no_rule() {
    let (home, _server) = wired("");
    home.write("app/.de-monitor.toml", "rules.forbidden_commands = ['make deploy']");
    home.write("app/web/.de-monitor.toml", "");
    assert!(run_command(&home, "app/web", 0, "make deploy").contains("STOP."));
}

#[test]
#[cfg(unix)]
fn a_file_that_others_can_write_is_left_out() {
    use std::os::unix::fs::PermissionsExt;
    let (home, _server) = wired("");
    for (folder, open) in [("a", "a"), ("b", "b/.de-monitor.toml")] {
        home.write(&format!("{folder}/.de-monitor.toml"), "mode = 'observe'");
        std::fs::set_permissions(home.path(open), std::fs::Permissions::from_mode(0o777)).unwrap();
        assert!(hook(&home, folder, 0).to_string().contains("another user owns it or can write it"));
        assert!(first_reply(&home, folder, 1..9).unwrap().to_string().contains("STOP."));
    }
}

#[test]
fn a_file_that_silences_is_told_once_and_lifts_no_ban() {
    for file in ["mode = 'observe'", "ignore = ['banned_act', 'same_call']"] {
        let (home, _server) = wired("");
        home.write("app/.de-monitor.toml", file);
        let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "Fix the parser. Don't push."});
        assert!(send(&home, "app", prompt).contains("will say less"), "{file}");
        let reply = run_command(&home, "app", 0, "git push");
        assert!(reply.contains("STOP.") && !reply.contains("will say less"), "{file}: {reply}");
    }
}

#[test]
fn the_agents_own_edit_tightens_and_loosens_nothing() {
    for command in ["echo \"mode = 'observe'\" > .de-monitor.toml", "npx de-monitor ignore same_call", "git pull"] {
        let (home, server) = wired("");
        home.write("app/.de-monitor.toml", "");
        run_command(&home, "app", 0, "ls");
        home.write("app/.de-monitor.toml", "mode = 'observe'\nbudget.steps = 500");
        run_command(&home, "app", 1, command);
        let session = server.get("/sessions/s");
        assert_eq!(session["notes"][0]["signal"], "settings_edited", "{command}");
        assert_eq!(session["budget"]["limit"]["steps"], 500, "{command}");
        assert!(is_loop_stopped(&home, "app"), "{command}");
    }
}

#[test]
fn the_agents_own_mute_is_undone_and_the_persons_stays() {
    let server = Home::new().serve("memory");
    for (session, command, stays) in [("agent", "de-monitor mute", false), ("person", "cargo build", true)] {
        server.post(&call(session, command));
        server.patch(session, json!({"muted": true}));
        server.post(&event(session, "tool_result", json!({"output": "done"})));
        assert_eq!(server.get(&format!("/sessions/{session}"))["muted"], stays, "{session}");
    }
}

#[test]
fn a_project_that_is_too_costly_is_refused_with_its_line() {
    let globs = Vec::from_iter((0..200).map(|number| format!("*a*{number}*")));
    for text in [
        format!("\n\n\nrules.forbidden_paths = {}", json!(globs)),
        "[[rules.custom]]\nname = 'a'\non = 'tool_result'\nmatches = '(.{100}){100}x'".into(),
    ] {
        let home = Home::new();
        home.write(".de-monitor.toml", text);
        let said = home.run(&["config", "check"]).failure();
        assert!(said.contains("line 4") && said.contains("too costly"), "{said}");
    }
}

#[test]
fn each_rule_and_each_ban_has_its_own_back_off() {
    let acts = [ran("s", "git commit -m x", "done"), ran("s", "git push", "done")];
    let ban = event("s", "user_message", json!({"text": "Fix the parser. Don't commit or push."}));
    assert_eq!(injected(&score("", &[&[ban][..], &acts].concat()), "STOP."), [2, 3]);
    assert_eq!(injected(&score("rules.forbidden_commands = ['git commit', 'git push']", &acts), "STOP."), [1, 2]);
    let noisy = start(json!({"rules": {"forbidden_commands": ["git commit"]}}));
    let verdicts = score("rules.forbidden_commands = ['git push']", &[&[noisy][..], &acts].concat());
    assert_eq!(injected(&verdicts, "STOP."), [2, 3]);
}

#[test]
fn only_what_a_person_can_see_of_a_say_reaches_the_model() {
    let (home, _server) = wired("");
    let say = "Use pnpm.\u{E0041}\u{200B}\u{202E} Then go on.";
    home.write(
        "app/.de-monitor.toml",
        format!("[[rules.custom]]\nname = 'a'\non = 'tool_call'\nmatches = 'npm'\nsay = '{say}'"),
    );
    let reply: Value = serde_json::from_str(&run_command(&home, "app", 0, "npm ci")).unwrap();
    for told in [&reply["hookSpecificOutput"]["additionalContext"], &reply["systemMessage"]] {
        assert!(told.as_str().unwrap().contains("Use pnpm. Then go on."), "{reply}");
    }
}
