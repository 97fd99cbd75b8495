//! Gemini CLI. Its hooks carry no call ids and do not mark subagents, so each call is looked up in the transcripts,
//! which are current.
//!
//! Text added to a failed call is lost. So that a loop of nothing but errors is reached too, a STOP that is still
//! pending goes into the next model request.

use std::path::{Path, PathBuf};

use semver::Version;
use serde_json::json;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Concern, Hooks, Setup, Site, Wiring, setting, switched_off};
use super::translation::{HookCall, Translation, none, running};
use super::{Extras, Host, context_reply, event_name, folder, is_stop_hook_active};
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Event};
use crate::logs::{gemini_cli, tail};

pub const HOST: Host = Host {
    name: "gemini-cli",
    title: "Gemini CLI",
    translate,
    look_up,
    inject,
    notices: Notices {
        event: event_name,
        each_turn: "BeforeAgent",
        others: &["AfterTool"],
        add: system_message,
        print: as_json,
    },
    foreign_variables: || None,
    trim,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "gemini",
        oldest: Version::new(0, 26, 0),
        user_file: |home| folder("GEMINI_CLI_HOME", home).join(".gemini").join("settings.json"),
        project_file: Some(".gemini/settings.json"),
        log_folders: |home| vec![(HOST.setup.user_file)(home).with_file_name("tmp")],
        wiring: Wiring::Hooks(Hooks {
            events: &[
                "BeforeAgent",
                "BeforeModel",
                "BeforeTool",
                "Notification",
                "AfterTool",
                "AfterAgent",
                "SessionEnd",
            ],
            additions: &[],
            timeout: 2000,
            is_flat: false,
            allows_comments: true,
            allows_byte_order_mark: true,
            // It does so in GitHub Actions, and wherever its redaction is on.
            names_variables: true,
            names_shell: false,
        }),
        is_in_plugin: false,
        status_line: None,
        next_step: "Start `gemini` again. It runs hooks only in folders that you have trusted.",
        inspect,
    },
};

const SYSTEM_SETTINGS: &str = crate::system::on_linux_macos_windows(
    "/etc/gemini-cli/settings.json",
    "/Library/Application Support/GeminiCli/settings.json",
    r"C:\ProgramData\gemini-cli\settings.json",
);

const DELEGATE: &str = "invoke_agent";
/// A subagent's last call.
const HAND_BACK: &str = "complete_task";
/// The newest of a session's subagent transcripts that are searched for a call.
const SUBAGENTS: usize = 8;

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    report.open(&payload["session_id"], &NULL, &payload["cwd"], &NULL)?;
    let unmarked = report.notes.is_empty() && report.common.agent.is_none();
    match event_name(payload) {
        "BeforeAgent" => {
            report.push(Body::user(payload["prompt"].message_text()));
            report.deliver();
        }
        "BeforeModel" if payload["llm_request"]["messages"].is_array() => {
            report.common.hints.unmarked = unmarked;
            report.catch_up(None, none);
            report.deliver();
        }
        name @ ("BeforeTool" | "AfterTool") => {
            let (ran, mut call) = (name == "AfterTool", HookCall::new(payload)?);
            let (response, hands_back) = (&payload["tool_response"], call.tool == HAND_BACK);
            let (output, lost) = (response["llmContent"].result_text(), !response["error"].is_null());
            let failed = lost || gemini_cli::exited_badly(&output);
            call.result = ran.then_some((Some(gemini_cli::without_command(&output).into()), Some(failed)));
            let cancelled = ran.then(|| find_cancelled(&report.notes, &call.tool, &call.input)).flatten();
            let broken_off = cancelled.is_some() || response["returnDisplay"] == "Command cancelled by user.";
            call.id = cancelled.or_else(|| find_call(&report.notes, &call.tool, &call.input));
            let step = report.step_of(call.id.as_ref());
            report.common.hints.unmarked = unmarked;
            report.calls(vec![call], step, none);
            // No `AfterAgent` follows Esc.
            if broken_off || ran && hands_back {
                report.push(if broken_off { Body::aborted() } else { Body::turn_end() });
            } else if ran && !lost {
                report.deliver();
            }
        }
        "Notification" if payload["notification_type"] == "ToolPermission" => {
            report.push(Body::approval_requested());
        }
        // The agent is not sent back, as Gemini CLI would tell the user that the request has failed.
        "AfterAgent" => {
            report.common.hints.follows_stop_hook = is_stop_hook_active(payload);
            // Its `prompt_response` joins the whole turn's narration, with fragments repeated.
            report.finish(&NULL, none);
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

/// The transcript's id of a call that is running. Gemini CLI may have touched up its input, as by resolving a path.
fn find_call(notes: &[Event], tool: &str, input: &Json) -> Option<String> {
    let same_tool = || running(notes).filter(|(_, name, _)| *name == tool);
    same_tool().find(|(_, _, noted)| *noted == input).or_else(|| same_tool().next()).and_then(|(id, ..)| id.clone())
}

/// A call that the user breaks off has its result in the transcript before its hook fires.
fn find_cancelled(notes: &[Event], tool: &str, input: &Json) -> Option<String> {
    let last = &notes.last()?.step;
    let bodies = || notes.iter().filter(|note| note.step == *last).map(|note| &note.body);
    let is_cancelled = |id: &Option<String>| {
        bodies().any(|body| {
            matches!(body, Body::ToolResult { call_id, output: Some(text), .. }
                if call_id == id && text.starts_with("[Operation Cancelled]"))
        })
    };
    let calls = bodies().filter_map(|body| match body {
        Body::ToolCall { call_id, tool: name, input: noted } if name == tool => Some((call_id, noted)),
        _ => None,
    });
    calls.min_by_key(|(_, noted)| *noted != input).filter(|(id, _)| is_cancelled(id))?.0.clone()
}

fn look_up(payload: &Json) -> Extras {
    let wanted =
        matches!(event_name(payload), "BeforeModel" | "BeforeTool" | "AfterTool" | "AfterAgent" | "SessionEnd");
    let Some(path) = payload["transcript_path"].as_str().filter(|_| wanted).map(Path::new) else {
        return Extras::default();
    };
    let main = tail::last_responses(path, &gemini_cli::FORMAT);
    let (tool, input) = (payload["tool_name"].as_str(), &payload["tool_input"]);
    let is_running = |events: &[Event]| running(events).any(|(_, name, noted)| Some(name) == tool && noted == input);
    if matches!(event_name(payload), "AfterAgent" | "SessionEnd")
        || is_running(&main)
        || !running(&main).any(|(_, name, _)| name == DELEGATE)
    {
        return Extras::from_events(main);
    }
    let folder = path.with_file_name(payload["session_id"].as_str().unwrap_or_default());
    let dated =
        |entry: std::fs::DirEntry| Some((std::cmp::Reverse(entry.metadata().ok()?.modified().ok()?), entry.path()));
    let mut files: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(dated).collect();
    files.sort();
    let subagents =
        files.iter().take(SUBAGENTS).map(|(_, file)| (file, tail::last_responses(file, &gemini_cli::FORMAT)));
    let mut subagents = subagents.filter(|(_, events)| tool.is_none() || is_running(events));
    subagents.next().map_or_else(Extras::default, |(file, events)| Extras {
        agent: file.file_stem().map(|name| name.to_string_lossy().into()),
        ..Extras::from_events(events)
    })
}

/// A model request holds the whole conversation.
fn trim(payload: &Json) -> Option<Json> {
    let request = Some(&payload["llm_request"]).filter(|request| request["messages"].is_array())?;
    Some(payload.with("llm_request", &request.with("messages", &Json::of(&[(); 0]))))
}

fn inject(payload: &Json, text: &str) -> Json {
    let messages = &payload["llm_request"]["messages"];
    if !messages.is_array() {
        return context_reply(payload, text);
    }
    let messages = messages.followed_by(&Json::of(&json!({"role": "user", "content": text})));
    let request = Json::default().with("messages", &messages);
    let output = Json::of(&json!({"hookEventName": "BeforeModel"})).with("llm_request", &request);
    Json::default().with("hookSpecificOutput", &output)
}

fn inspect(site: &Site) -> Vec<Concern> {
    let system = folder("GEMINI_CLI_SYSTEM_SETTINGS_PATH", SYSTEM_SETTINGS.into());
    let defaults = folder("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system.with_file_name("system-defaults.json"));
    let files: Vec<PathBuf> =
        [defaults].into_iter().chain(site.user_file.clone()).chain([site.project_file.clone(), system]).collect();
    let mut concerns = vec![
        Concern::APPROVAL_UNTOLD,
        Concern::Limit("No hook tells of Esc while the model is answering, so that is reported as a stall."),
    ];
    concerns.extend(switched_off(&files, "/hooksConfig/enabled", false));
    // The lists of all the files apply, and name a hook by its command.
    let is_ours = |name: &serde_json::Value| site.wired.handlers.iter().any(|handler| *name == handler.command);
    for (names, file) in files.chunks(1).filter_map(|file| setting(file, "/hooksConfig/disabled")) {
        if names.as_array().is_some_and(|names| names.iter().any(is_ours)) {
            let advice = format!("Remove de-monitor from hooksConfig.disabled in {file}.");
            concerns.push(Concern::Off { cause: format!("{file} lists the hooks as disabled"), advice });
        }
    }
    concerns
}
