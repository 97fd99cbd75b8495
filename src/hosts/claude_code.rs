//! Claude Code. Only `PostToolBatch` sees every call, failed edits and denials included, so results come from there
//! and the STOP goes there. The transcript runs one response behind.

use std::path::{Path, PathBuf};

use semver::Version;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Addition, Concern, Hooks, Setup, Site, Wiring, setting, switched_off};
use super::status_line::StatusLine;
use super::translation::{HookCall, Translation, none};
use super::{EXTRAS, Extras, Host, context_reply, event_name, folder};
use crate::engine::event::Body;
use crate::engine::event::Json;
use crate::engine::limits;
use crate::logs::{claude_code, tail};

pub const HOST: Host = Host {
    name: "claude-code",
    title: "Claude Code",
    translate,
    look_up,
    inject: context_reply,
    notices: Notices {
        event: event_name,
        each_turn: "UserPromptSubmit",
        others: &["PostToolBatch", "PostToolUse", "PostToolUseFailure"],
        add: system_message,
        print: as_json,
    },
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "claude",
        oldest: Version::new(2, 1, 0),
        user_file: |home| folder("CLAUDE_CONFIG_DIR", home.join(".claude")).join("settings.json"),
        project_file: Some(".claude/settings.json"),
        log_folders: |home| vec![(HOST.setup.user_file)(home).with_file_name("projects")],
        wiring: Wiring::Hooks(Hooks {
            // `PreToolUse`, `PermissionRequest` and `Interrupt` tell a hung tool from a wait for the user.
            events: &[
                "UserPromptSubmit",
                "PreToolUse",
                "PermissionRequest",
                "PostToolUse",
                "PostToolUseFailure",
                "Stop",
                "SubagentStop",
                "SessionEnd",
            ],
            // Over one event that it does not know, Claude Code opens on a warning. Before 2.1.101 it drops the whole
            // file, and with it the user's deny rules.
            additions: &[
                Addition { since: Version::new(2, 1, 76), event: "PostCompact", replaces: &[] },
                Addition { since: Version::new(2, 1, 78), event: "StopFailure", replaces: &[] },
                Addition {
                    since: Version::new(2, 1, 118),
                    event: "PostToolBatch",
                    replaces: &["PostToolUse", "PostToolUseFailure"],
                },
                Addition { since: Version::new(2, 1, 335), event: "Interrupt", replaces: &[] },
            ],
            timeout: 2,
            is_flat: false,
            allows_comments: false,
            allows_byte_order_mark: true,
            names_variables: false,
            names_shell: false,
        }),
        is_in_plugin: true,
        status_line: Some(StatusLine { file: |home| (HOST.setup.user_file)(home), section: None }),
        next_step: "Start a new Claude Code session; one that is already running may not load the hooks.",
        inspect,
    },
};

const MANAGED_SETTINGS: &str = crate::system::on_linux_macos_windows(
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    r"C:\Program Files\ClaudeCode\managed-settings.json",
);

/// Copilot CLI runs the hooks in a project's Claude Code settings too. They would count its calls twice, or count calls
/// that never get a result. Claude Code sends no time, and always names its own transcript.
fn is_from_copilot(payload: &Json) -> bool {
    let names_claudes_log = payload["transcript_path"].as_str().is_some_and(|path| !path.ends_with("events.jsonl"));
    payload[EXTRAS].is_object() && payload["timestamp"].is_string() && !names_claudes_log
}

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    // `/compact` ends subagents that never began.
    if event_name(payload) == "SubagentStop" && payload["agent_type"] == "" {
        return Ok(());
    }
    // Cursor runs these hooks too, but not the one that has the results.
    if payload["cursor_version"].is_string() {
        return Err("it is Cursor's; run `de-monitor install cursor` to watch Cursor");
    }
    if is_from_copilot(payload) {
        return Ok(());
    }
    report.open(&payload["session_id"], &payload["agent_id"], &payload["cwd"], &payload["model"])?;
    match event_name(payload) {
        "UserPromptSubmit" => {
            report.add_late_usage();
            claude_code::prompt(payload["prompt"].message_text()).into_iter().for_each(|body| _ = report.push(body));
            report.deliver();
        }
        name @ ("PreToolUse" | "PostToolUse" | "PostToolUseFailure") => {
            let (delivers, mut call) = (name != "PreToolUse", HookCall::new(payload)?);
            // `install` gives these to `hook` only where there is no batch. Posted directly, they may come beside one,
            // and their results would cut its response into several steps.
            if delivers && payload[EXTRAS].is_object() {
                let output = payload["error"].or(&payload["tool_response"]).output_text();
                call.result = Some((output, Some(name == "PostToolUseFailure")));
            }
            let step = report.step_of(call.id.as_ref());
            report.calls(vec![call], step, none);
            if delivers {
                report.deliver();
            }
        }
        "PostToolBatch" => {
            let entries =
                Some(&payload["tool_calls"]).filter(|list| list.is_array()).ok_or("it has no list of tool calls")?;
            if entries.items().nth(limits::BATCH_EVENTS).is_some() {
                return Err("it has more tool calls than a batch may hold events");
            }
            let calls = entries.items().map(|entry| answered(&entry)).collect::<Result<Vec<_>, _>>()?;
            let step = calls.iter().find_map(|call| report.step_of(call.id.as_ref()));
            let refused: Vec<_> = calls.iter().filter(|call| is_refused(call)).map(|call| call.id.clone()).collect();
            report.calls(calls, step, none);
            refused.into_iter().for_each(|id| _ = report.push(Body::denied(id, None)));
            report.deliver();
        }
        "MessageDisplay" => _ = report.push(Body::assistant(payload["delta"].message_text(), None)),
        "PermissionRequest" => _ = report.push(Body::approval_requested()),
        "PostCompact" => _ = report.push(Body::Compaction),
        "Interrupt" => {
            report.catch_up(None, none);
            report.push(Body::aborted());
        }
        "StopFailure" => {
            report.catch_up(None, none);
            report.push(claude_code::failure(&payload["error"], &payload["last_assistant_message"]));
        }
        "Stop" | "SubagentStop" => {
            let is_agent = |task: Json| {
                task["status"] == "running" && matches!(task["type"].as_str(), Some("subagent" | "workflow"))
            };
            report.common.hints.subagents_go_on = payload["background_tasks"].items().any(is_agent);
            report.finish(&payload["last_assistant_message"], none);
            if event_name(payload) == "Stop" && !report.common.hints.subagents_go_on {
                report.offer_to_continue();
            }
        }
        "SessionEnd" => {
            report.add_late_usage();
            report.push(Body::SessionEnd { outcome: None });
        }
        "" => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// A batch has no error flags. Where the text does not tell, the transcript does a step later.
fn answered(entry: &Json) -> Result<HookCall, &'static str> {
    let (call, output) = (HookCall::new(entry)?, entry["tool_response"].output_text());
    let text = output.as_deref().unwrap_or_default();
    let failed = text.starts_with("Exit code ") || text.starts_with("<tool_use_error>");
    let never_ran = claude_code::is_refusal(text) || claude_code::lacked_approval(text);
    // A command that fails always says so, and loose words in its output must not.
    let error = Some(failed || never_ran).filter(|error| *error || call.tool == "Bash");
    let result = if claude_code::was_called_off(text) { (None, None) } else { (output, error) };
    Ok(HookCall { result: Some(result), ..call })
}

fn is_refused(call: &HookCall) -> bool {
    matches!(&call.result, Some((Some(output), _)) if claude_code::is_refusal(output))
}

fn look_up(payload: &Json) -> Extras {
    let name = event_name(payload);
    let wanted = !matches!(name, "PermissionRequest" | "PostCompact" | "MessageDisplay");
    let Some(main) = payload["transcript_path"].as_str().filter(|_| wanted) else { return Extras::default() };
    let path = match payload["agent_id"].as_str() {
        Some(agent) => subagent_transcript(Path::new(main), agent),
        None => PathBuf::from(main),
    };
    let mut events = tail::last_responses(&path, &claude_code::FORMAT);
    // The batch brings the outputs, unless the user broke it off.
    if name != "Interrupt" {
        events.retain_mut(|event| match &mut event.body {
            Body::ToolResult { output, error, .. } => {
                *output = None;
                *error == Some(true)
            }
            _ => true,
        });
    }
    Extras::from_events(events)
}

/// A workflow's agents have their files in a folder for each run, which no payload names until they end.
fn subagent_transcript(main: &Path, agent: &str) -> PathBuf {
    let (folder, name) = (main.with_extension("").join("subagents"), format!("agent-{agent}.jsonl"));
    let usual = folder.join(&name);
    if usual.exists() {
        return usual;
    }
    let runs = std::fs::read_dir(folder.join("workflows")).into_iter().flatten().flatten();
    runs.map(|run| run.path().join(&name)).find(|path| path.exists()).unwrap_or(usual)
}

/// In rising order of precedence.
fn managed_files() -> Vec<PathBuf> {
    let more = std::fs::read_dir(Path::new(MANAGED_SETTINGS).with_extension("d")).into_iter().flatten().flatten();
    let is_read = |file: &PathBuf| {
        file.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.ends_with(".json") && !name.starts_with('.'))
    };
    let mut files = Vec::from_iter(more.map(|entry| entry.path()).filter(is_read));
    files.sort();
    files.insert(0, MANAGED_SETTINGS.into());
    files
}

fn inspect(site: &Site) -> Vec<Concern> {
    let (local, managed) = (site.project_file.with_file_name("settings.local.json"), managed_files());
    let files = Vec::from_iter(site.user_file.iter().chain([&site.project_file, &local]).chain(&managed).cloned());
    let mut concerns = vec![Concern::APPROVAL_UNTOLD];
    if !site.wired.handlers.iter().any(|handler| handler.event == "Interrupt") {
        concerns.push(Concern::Limit("Without the Interrupt hook, a turn that you break off is reported as a stall."));
    }
    concerns.extend(switched_off(&files, "/disableAllHooks", true));
    concerns.extend(switched_off(&managed, "/allowManagedHooksOnly", true));
    if let Some((locked, file)) = setting(&managed, "/strictPluginOnlyCustomization")
        && (locked == true || locked.as_array().is_some_and(|parts| parts.iter().any(|part| part == "hooks")))
    {
        concerns.push(Concern::Off {
            cause: format!("{file} sets strictPluginOnlyCustomization, which lets only plugins have hooks"),
            advice: "Install de-monitor's plugin instead (docs/plugin.md), and run `de-monitor uninstall claude-code`."
                .into(),
        });
    }
    concerns
}
