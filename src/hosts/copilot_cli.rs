//! GitHub Copilot CLI. Its payloads name neither their event nor their call. So calls come from its log, and a result
//! finds its call by its input.
//!
//! There is no `preToolUse` hook: Copilot CLI denies the call if that one cannot be started. The events in PascalCase
//! would name themselves, but they rename the tools, whose calls would then match none in the log.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use semver::Version;
use serde_json::json;

use super::notice::{Notices, system_message};
use super::setup::{Concern, Setup, Site, Wiring, switched_off};
use super::status_line::StatusLine;
use super::translation::{HookCall, Translation, name, none, running};
use super::{Extras, Host, folder, send_back_reply};
use crate::engine::event::json::NULL;
use crate::engine::event::json::with_media;
use crate::engine::event::{Body, Event, Json};
use crate::logs::{copilot_cli, tail};

pub const HOST: Host = Host {
    name: "copilot-cli",
    title: "Copilot CLI",
    translate,
    look_up,
    inject,
    notices: Notices {
        event: event_of,
        each_turn: "userPromptSubmitted",
        others: &["postToolUse", "postToolUseFailure"],
        add: system_message,
        print,
    },
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "copilot",
        oldest: Version::new(1, 0, 102),
        user_file: |home| own_folder(home).join("hooks").join("de-monitor.json"),
        project_file: Some(".github/hooks/de-monitor.json"),
        log_folders: |home| vec![own_folder(home).join(LOGS)],
        wiring: Wiring::OwnHooks(&[
            "userPromptSubmitted",
            "permissionRequest",
            "notification",
            "postToolUse",
            "postToolUseFailure",
            "subagentStart",
            "agentStop",
            "errorOccurred",
            "preCompact",
            "sessionEnd",
        ]),
        is_in_plugin: true,
        status_line: Some(StatusLine { file: |home| own_folder(home).join("settings.json"), section: None }),
        next_step: "Start `copilot` again. It runs a project's hooks only in folders that you have trusted.",
        inspect,
    },
};

const LOGS: &str = "session-state";
/// It writes its log out about every 100 ms. This leaves a hook the time to ask the server.
const LOG_DELAY: Duration = Duration::from_millis(140);

fn own_folder(home: PathBuf) -> PathBuf {
    folder("COPILOT_HOME", home.join(".copilot"))
}

/// By the first of these fields that the payload has.
fn event_of(payload: &Json) -> &str {
    let marks = [
        ("notification_type", "notification"),
        ("toolResult", "postToolUse"),
        ("errorContext", "errorOccurred"),
        ("error", if payload["toolName"].is_string() { "postToolUseFailure" } else { "sessionEnd" }),
        ("toolName", "permissionRequest"),
        ("prompt", "userPromptSubmitted"),
        ("response", "subagentStop"),
        ("stopReason", "agentStop"),
        ("agentName", "subagentStart"),
        ("trigger", "preCompact"),
        ("reason", "sessionEnd"),
    ];
    marks.into_iter().find(|(field, _)| !payload[*field].is_null()).map_or("", |(_, event)| event)
}

/// The session and the subagent. A subagent's start is told as part of its parent's work.
fn speaker(payload: &Json) -> (&Json, &Json) {
    match event_of(payload) {
        "subagentStart" => (&payload["sessionId"], &NULL),
        _ => (payload["parentAgentId"].or(&payload["sessionId"]), &payload["agentId"]),
    }
}

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    let (session, agent) = speaker(payload);
    let model = report.last_model();
    report.open(session, agent, &payload["cwd"], &Json::of(&model))?;
    match event_of(payload) {
        "userPromptSubmitted" => {
            report.add_late_usage();
            report.push(Body::UserMessage {
                text: payload["prompt"].message_text(),
                synthetic: report.is_from_stop_hook,
            });
            report.deliver();
        }
        event @ ("postToolUse" | "postToolUseFailure") => {
            let output = payload["toolResult"]["textResultForLlm"].or(&payload["error"]).output_text();
            let exited_badly = output.as_deref().and_then(copilot_cli::exit_code).is_some_and(|code| code != 0);
            let output = output.map(|text| with_media(text, payload["toolResult"]["binaryResultsForLlm"].items()));
            let result = Some((output, Some(exited_badly || event == "postToolUseFailure")));
            let tool = name(&payload["toolName"]).ok_or("it names no tool")?;
            let input = payload["toolArgs"].clone();
            // With the log's id, a result that comes after the next hook's is not taken for one more call.
            let logged = running(&report.notes).find(|(_, name, given)| *name == tool && **given == input);
            let id = logged.and_then(|(id, ..)| id.clone());
            let step = report.step_of(id.as_ref());
            report.calls(vec![HookCall { id, tool, input, result }], step, none);
            report.deliver();
        }
        // These come before a call runs, and only the log tells of one that is denied.
        "permissionRequest" | "subagentStart" => report.catch_up(None, none),
        "notification" => {
            if matches!(payload["notification_type"].as_str(), Some("permission_prompt" | "elicitation_dialog")) {
                report.catch_up(None, none);
                report.push(Body::approval_requested());
            }
        }
        "preCompact" => _ = report.push(Body::Compaction),
        "agentStop" => {
            report.finish(&NULL, none);
            report.offer_to_continue();
        }
        // No `agentStop` follows. Should it try again, its next call opens the turn again.
        "errorOccurred" if payload["errorContext"] == "model_call" => {
            report.catch_up(None, none);
            report.push(Body::failed(&payload["error"]["message"].message_text()));
        }
        "sessionEnd" => {
            report.catch_up(None, none);
            report.add_late_usage();
            report.push(Body::SessionEnd { outcome: None });
        }
        _ => {}
    }
    Ok(())
}

fn look_up(payload: &Json) -> Extras {
    let (session, agent) = speaker(payload);
    let Some((home, session)) = std::env::home_dir().zip(session.as_str()) else { return Extras::default() };
    let path = own_folder(home).join(LOGS).join(session).join("events.jsonl");
    let read = || {
        let mut events = tail::last_responses(&path, &copilot_cli::FORMAT);
        events.retain(|event| event.agent.as_deref() == agent.as_str());
        events
    };
    let has_call = |events: &[Event]| running(events).any(|(_, tool, _)| payload["toolName"] == tool);
    let events = read();
    let needs_latest = !matches!(event_of(payload), "userPromptSubmitted" | "preCompact");
    let is_behind = needs_latest && !has_call(&events) && wait_for_log(&path, &payload["timestamp"]);
    let is_from_stop_hook = event_of(payload) == "userPromptSubmitted" && is_from_stop_hook(&path, payload);
    Extras { is_from_stop_hook, ..Extras::from_events(if is_behind { read() } else { events }) }
}

/// The prompt's hook fires for a stop hook's reason too, and only the log tells the two apart.
fn is_from_stop_hook(log: &Path, payload: &Json) -> bool {
    wait_for_log(log, &payload["timestamp"]);
    let last = tail::last_record_with(log, &[r#""hookType":"agentStop""#, r#""type":"user.message""#]);
    last.is_some_and(|record| copilot_cli::is_reason_of(&record, &payload["prompt"]))
}

fn inject(payload: &Json, text: &str) -> Json {
    if event_of(payload) == "agentStop" { send_back_reply(text) } else { Json::of(&json!({"additionalContext": text})) }
}

/// Returns whether the log has been written since the hook fired, at this time in milliseconds.
fn wait_for_log(path: &Path, fired: &Json) -> bool {
    let (start, fired) = (Instant::now(), Duration::from_millis(fired.number().unwrap_or(0.0) as u64));
    while let Some(written) = path.metadata().ok().and_then(|log| log.modified().ok()?.duration_since(UNIX_EPOCH).ok())
    {
        if written >= fired || start.elapsed() >= LOG_DELAY {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

/// It shows no `systemMessage`, but it does show a line of progress before the reply.
fn print(reply: &Json) -> String {
    let progress = reply["systemMessage"].as_str().map(|notice| json!({"type": "progress", "message": notice}));
    let context = reply["additionalContext"].as_str().map(|text| json!({"additionalContext": text}));
    let send_back = reply["reason"].as_str().map(|text| json!({"decision": "block", "reason": text}));
    progress.iter().chain(&context).chain(&send_back).map(|line| format!("{line}\n")).collect()
}

fn inspect(site: &Site) -> Vec<Concern> {
    let user = site.user_file.iter().filter_map(|file| file.ancestors().nth(2));
    let mut files = Vec::from_iter(user.flat_map(|own| [own.join("config.json"), own.join("settings.json")]));
    let project = site.project_file.ancestors().nth(2).map(|github| github.join("copilot"));
    files.extend(project.iter().flat_map(|own| [own.join("settings.json"), own.join("settings.local.json")]));
    let mut concerns = vec![
        Concern::APPROVAL_UNTOLD,
        Concern::Limit("No hook tells of Esc, so a turn that you break off is reported as a stall."),
        Concern::Limit("No hook follows a denied call, so a STOP waits for the next call that runs."),
    ];
    concerns.extend(switched_off(&files, "/disableAllHooks", true));
    concerns
}
