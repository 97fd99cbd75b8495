//! Codex. Its hooks have no exit codes, and say nothing after a failed patch or a denied command: all that is in the
//! transcript, which is current. `PreToolUse` injects too, which is what reaches a loop of failing patches.

use std::path::{Path, PathBuf};

use semver::Version;
use serde_json::json;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Concern, Handler, Hooks, Setup, Site, Wiring, setting, switched_off};
use super::translation::{HookCall, Translation};
use super::{Extras, Host, context_or_send_back, event_name, folder};
use crate::engine::event::Json;
use crate::engine::event::{Body, Event};
use crate::logs::codex;

pub const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    translate,
    look_up,
    inject: context_or_send_back,
    notices: Notices {
        event: event_name,
        each_turn: "UserPromptSubmit",
        others: &["PreToolUse", "PostToolUse"],
        add: system_message,
        print: as_json,
    },
    foreign_variables,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "codex",
        oldest: Version::new(0, 124, 0),
        user_file: |home| folder("CODEX_HOME", home.join(".codex")).join("hooks.json"),
        project_file: Some(".codex/hooks.json"),
        log_folders: |home| {
            let file = (HOST.setup.user_file)(home);
            vec![file.with_file_name("sessions"), file.with_file_name("archived_sessions")]
        },
        wiring: Wiring::Hooks(Hooks {
            events: &[
                "UserPromptSubmit",
                "PreToolUse",
                "PermissionRequest",
                "PostToolUse",
                "PostCompact",
                "Interrupt",
                "Stop",
                "SubagentStop",
                "SessionEnd",
            ],
            // Codex passes over an event that it does not know.
            additions: &[],
            timeout: 2,
            is_flat: false,
            allows_comments: false,
            allows_byte_order_mark: false,
            names_variables: false,
            names_shell: false,
        }),
        is_in_plugin: true,
        status_line: None,
        next_step: TRUST,
        inspect,
    },
};

const TRUST: &str = "Start `codex` and trust the new hooks when it says \"Hooks need review\". Until then it skips them \
                     without a word. Where nobody can, as in CI, `codex exec` needs --dangerously-bypass-hook-trust.";
const DAEMON: &str = "Codex's terminals share a daemon, and hooks get its variables. Start a run that has its own mode, \
                      budget, profile or labels with `codex --no-daemon`.";

/// In code mode the transcript has one `exec` call, and the hooks have the calls that its script makes.
const SCRIPT: &str = "exec";

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    report.common.hints.edits_alone = true;
    report.open(&payload["session_id"], &payload["agent_id"], &payload["cwd"], &payload["model"])?;
    match event_name(payload) {
        "UserPromptSubmit" => {
            report.push(Body::user(payload["prompt"].message_text()));
            report.deliver();
        }
        name @ ("PreToolUse" | "PostToolUse") => {
            let (ran, mut call) = (name == "PostToolUse", HookCall::new(payload)?);
            call.result = ran.then(|| (payload["tool_response"].output_text(), report.error_of(call.id.as_ref())));
            let in_script = call.id.as_ref().is_some_and(|id| id.starts_with("exec-"));
            let step = if in_script { running_script(&report.notes) } else { report.step_of(call.id.as_ref()) };
            align(&mut report.notes);
            report.calls(vec![call], step, is_told_otherwise);
            report.deliver();
        }
        "PermissionRequest" => _ = report.push(Body::approval_requested()),
        "PostCompact" => _ = report.push(Body::Compaction),
        "Interrupt" => _ = report.push(Body::aborted()),
        "Stop" | "SubagentStop" => {
            align(&mut report.notes);
            report.finish(&payload["last_assistant_message"], is_told_otherwise);
            if event_name(payload) == "Stop" {
                report.offer_to_continue();
            }
        }
        "SessionEnd" => {
            report.add_failure();
            report.push(Body::SessionEnd { outcome: None });
        }
        "" => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// The step of the script that has no result yet.
fn running_script(notes: &[Event]) -> Option<String> {
    let (index, id) = notes.iter().enumerate().rev().find_map(|(index, note)| match &note.body {
        Body::ToolCall { call_id, tool, .. } if tool == SCRIPT => Some((index, call_id)),
        _ => None,
    })?;
    let ended = notes.iter().any(|note| matches!(&note.body, Body::ToolResult { call_id, .. } if call_id == id));
    notes[index].step.clone().filter(|_| !ended)
}

/// Puts the transcript's calls as the hooks put them, so that a call has one fingerprint whichever tells of it first.
fn align(notes: &mut [Event]) {
    let mut scripts = Vec::new();
    for note in notes {
        match &mut note.body {
            Body::ToolCall { tool, input, .. } if tool == "exec_command" => {
                (*tool, *input) = ("Bash".into(), Json::of(&json!({"command": input["cmd"].as_str()})))
            }
            Body::ToolCall { tool, input, .. } if tool == "apply_patch" && input.is_string() => {
                *input = Json::of(&json!({"command": input.as_str()}))
            }
            Body::ToolCall { tool, call_id, .. } if tool == SCRIPT => scripts.push(call_id.clone()),
            // A script's failure is that of the call that it left open.
            Body::ToolResult { call_id, error: Some(true), .. } if scripts.contains(call_id) => *call_id = None,
            Body::Approval { call_id, .. } if scripts.contains(call_id) => *call_id = None,
            _ => {}
        }
    }
}

/// A script, whose calls have hooks of their own; and the first word from a long command, whose hook comes at its end.
fn is_told_otherwise(body: &Body) -> bool {
    match body {
        Body::ToolCall { tool, .. } => tool == SCRIPT,
        Body::ToolResult { output, .. } => output
            .as_deref()
            .is_some_and(|text| text.lines().take(4).any(|line| line.starts_with("Process running with"))),
        _ => false,
    }
}

fn look_up(payload: &Json) -> Extras {
    let path = match event_name(payload) {
        "PreToolUse" | "PostToolUse" | "Stop" | "SessionEnd" => payload["transcript_path"].as_str(),
        "SubagentStop" => payload["agent_transcript_path"].as_str(),
        _ => None,
    };
    Extras::from_events(path.map(|path| codex::last_responses(Path::new(path))).unwrap_or_default())
}

/// Codex puts its own tools first on a hook's PATH, and the daemon runs from a copy of its own.
fn foreign_variables() -> Option<&'static str> {
    let tools = std::env::split_paths(&std::env::var_os("PATH")?).find(|folder| folder.ends_with("codex-path"))?;
    tools.iter().any(|part| part == "app-server-daemon").then_some(DAEMON)
}

fn inspect(site: &Site) -> Vec<Concern> {
    let beside = |file: &PathBuf| file.with_file_name("config.toml");
    let user = Vec::from_iter(site.user_file.iter().map(beside));
    let files = [&["/etc/codex/config.toml".into()][..], &user, &[beside(&site.project_file)]].concat();
    let mut concerns = vec![
        Concern::APPROVAL_UNTOLD,
        Concern::Limit(
            "No hook tells that an API error ended a turn, so until Codex exits that is reported as a stall.",
        ),
    ];
    if setting(&files, "/features/daemon_auto_start").is_none_or(|(value, _)| value != false) {
        concerns.push(Concern::Limit(DAEMON));
    }
    concerns.extend(switched_off(&files, "/features/hooks", false));
    concerns.extend(switched_off(&["/etc/codex/requirements.toml".into()], "/allow_managed_hooks_only", true));
    let states = setting(&user, "/hooks/state").unwrap_or_default().0;
    let states = || site.wired.handlers.iter().map(|handler| &states[state_key(site.file, handler)]);
    if states().any(|state| state["enabled"] == false) {
        let advice = "Switch de-monitor's hooks on again, with /hooks in `codex`.".into();
        concerns.push(Concern::Off { cause: "some of the hooks are switched off".into(), advice });
    } else if states().any(|state| !state["trusted_hash"].is_string()) {
        concerns.push(Concern::Held { cause: "Codex does not trust the hooks yet".into(), advice: TRUST.into() });
    }
    concerns
}

/// What Codex files a hook's trust under: `FILE:pre_tool_use:0:0`.
fn state_key(file: &Path, Handler { event, group, index, .. }: &Handler) -> String {
    let snake = |letter: char| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase());
    let event: String = event.chars().flat_map(snake).skip(1).collect();
    format!("{}:{event}:{group}:{index}", file.display())
}
