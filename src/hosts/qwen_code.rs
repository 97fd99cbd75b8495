//! Qwen Code. Its hooks are much like Claude Code's: `PostToolBatch` sees every call, so results come from there and the
//! STOP goes there.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use semver::Version;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Concern, Hooks, Setup, Site, Wiring, folders_set, switched_off};
use super::status_line::StatusLine;
use super::translation::{HookCall, Translation, name, none};
use super::{Extras, Host, context_or_send_back, event_name, folder, is_stop_hook_active};
use crate::engine::event::{Body, Event, Json};
use crate::engine::limits;
use crate::logs::gemini_cli::whole_result;
use crate::logs::{qwen_code, tail};

pub const HOST: Host = Host {
    name: "qwen-code",
    title: "Qwen Code",
    translate,
    look_up,
    inject: context_or_send_back,
    // It shows no other event's notice.
    notices: Notices { event: event_name, each_turn: "Stop", others: &[], add: system_message, print: as_json },
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "qwen",
        oldest: Version::new(0, 24, 4),
        user_file: |home| own_folder(home).join("settings.json"),
        project_file: Some(".qwen/settings.json"),
        log_folders,
        wiring: Wiring::Hooks(Hooks {
            events: &[
                "UserPromptSubmit",
                "PreToolUse",
                "PermissionRequest",
                "PostToolBatch",
                "PostCompact",
                "Stop",
                "StopFailure",
                "SubagentStop",
                "SessionEnd",
            ],
            additions: &[],
            timeout: 2,
            is_flat: false,
            allows_comments: true,
            allows_byte_order_mark: true,
            names_variables: false,
            names_shell: true,
        }),
        is_in_plugin: true,
        status_line: Some(StatusLine { file: |home| own_folder(home).join("settings.json"), section: Some("ui") }),
        next_step: "Start `qwen` again. It runs a project's hooks only in folders that you have trusted.",
        inspect,
    },
};

/// A turn's last response may reach the log after its `Stop`, which in a headless run is the last hook.
const LOG_DELAY: Duration = Duration::from_millis(100);

const SYSTEM_SETTINGS: &str = crate::system::on_linux_macos_windows(
    "/etc/qwen-code/settings.json",
    "/Library/Application Support/QwenCode/settings.json",
    r"C:\ProgramData\qwen-code\settings.json",
);

fn own_folder(home: PathBuf) -> PathBuf {
    folder("QWEN_HOME", home.join(".qwen"))
}

fn log_folders(home: PathBuf) -> Vec<PathBuf> {
    let own = own_folder(home.clone());
    let moved =
        folders_set(&[own.join("settings.json"), ".qwen/settings.json".into()], "/advanced/runtimeOutputDir", &home);
    [folder("QWEN_RUNTIME_DIR", own)].into_iter().chain(moved).map(|runtime| runtime.join("projects")).collect()
}

/// The prompt's hook also fires before each request that only carries results.
fn is_continuation(payload: &Json) -> bool {
    event_name(payload) == "UserPromptSubmit" && payload["prompt"] == "" && !payload["submitted_prompt"].is_string()
}

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    let model = Json::of(&report.last_model());
    report.open(&payload["session_id"], &payload["agent_id"], &payload["cwd"], &model)?;
    match event_name(payload) {
        _ if is_continuation(payload) => {}
        "UserPromptSubmit" => {
            report.add_late_usage();
            // The prompt also has the text of the files that the user mentioned.
            let (typed, text) = (&payload["submitted_prompt"], payload["submitted_prompt"].or(&payload["prompt"]));
            let text = text.message_text();
            report.push(Body::UserMessage {
                synthetic: report.is_from_stop_hook || (typed.is_null() && text.starts_with('<')),
                text,
            });
            report.deliver();
        }
        "PreToolUse" => {
            let call = call(payload)?;
            let step = report.step_of(call.id.as_ref());
            report.calls(vec![call], step, none);
        }
        "PostToolBatch" => batch(&payload["tool_calls"], report)?,
        // `PreToolUse` comes after the approval, and its new step ends the wait.
        "PermissionRequest" => _ = report.push(Body::approval_requested()),
        "PostCompact" => _ = report.push(Body::Compaction),
        "StopFailure" => {
            report.catch_up(None, none);
            let words = ["error", "error_details", "last_assistant_message"].map(|name| payload[name].message_text());
            report.push(Body::failed(&words.join(" ")));
        }
        "Stop" | "SubagentStop" => {
            let is_agent = |task: Json| task["status"] == "running" && task["agent_type"].is_string();
            report.common.hints.subagents_go_on = payload["background_tasks"].items().any(is_agent);
            report.finish(&payload["last_assistant_message"], none);
            if event_name(payload) == "Stop" && !report.common.hints.subagents_go_on {
                report.offer_to_continue();
            }
        }
        "SessionEnd" => {
            report.add_late_usage();
            report.add_failure();
            report.push(Body::SessionEnd { outcome: None });
        }
        "" => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// Its `tool_use_id` differs from hook to hook.
fn call(fields: &Json) -> Result<HookCall, &'static str> {
    Ok(HookCall { id: name(&fields["tool_call_id"]), ..HookCall::new(fields)? })
}

fn batch(entries: &Json, report: &mut Translation) -> Result<(), &'static str> {
    if !entries.is_array() {
        return Err("it has no list of tool calls");
    } else if entries.items().nth(limits::BATCH_EVENTS).is_some() {
        return Err("it has more tool calls than a batch may hold events");
    }
    let (mut calls, mut refused) = (Vec::new(), Vec::new());
    for entry in entries.items() {
        let (call, response) = (call(&entry)?, &entry["tool_response"]);
        let part = response["response_parts"].first();
        let told = &part["functionResponse"]["response"];
        let output = told["error"].or(&told["output"]).or(&response["error"]).output_text();
        let failed = entry["status"] != "success";
        let is_refused =
            failed && qwen_code::is_refusal(output.as_deref().unwrap_or_default(), &response["error_type"]);
        refused.extend(is_refused.then(|| call.id.clone()));
        let output = output.map(|text| whole_result(&text, &response["response_parts"]));
        // One that was called off did not fail itself.
        let result = if entry["status"] == "cancelled" && !is_refused { (None, None) } else { (output, Some(failed)) };
        calls.push(HookCall { result: Some(result), ..call });
    }
    let step = calls.iter().find_map(|call| report.step_of(call.id.as_ref()));
    report.calls(calls, step, none);
    refused.into_iter().for_each(|id| _ = report.push(Body::denied(id, None)));
    // After Esc or a rejection, it waits for the user, and no `Stop` follows.
    if entries.items().all(|entry| entry["status"] == "cancelled") {
        report.push(Body::aborted());
    } else {
        report.deliver();
    }
    Ok(())
}

fn look_up(payload: &Json) -> Extras {
    let wanted = !is_continuation(payload) && !matches!(event_name(payload), "PermissionRequest" | "PostCompact");
    let Some(main) = payload["transcript_path"].as_str().filter(|_| wanted).map(Path::new) else {
        return Extras::default();
    };
    let path = match payload["agent_id"].as_str().zip(main.file_stem()) {
        Some((agent, session)) => {
            main.with_file_name("../subagents").join(session).join(format!("agent-{agent}.jsonl"))
        }
        None => main.into(),
    };
    let (start, ends_turn) = (Instant::now(), matches!(event_name(payload), "Stop" | "SubagentStop"));
    loop {
        let events = tail::last_responses(&path, &qwen_code::FORMAT);
        if !ends_turn || has_closing_response(&events, payload) || start.elapsed() >= LOG_DELAY {
            return Extras { is_from_stop_hook: is_from_stop_hook(&path, payload), ..Extras::from_events(events) };
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A stop hook's reason comes as a prompt that nobody submitted, under the id of the prompt that was last answered.
fn is_from_stop_hook(log: &Path, payload: &Json) -> bool {
    let id = &payload["prompt_id"];
    let is_answered = || tail::last_record_with(log, &[&format!(r#""prompt_id":{}"#, id.raw())]).is_some();
    event_name(payload) == "UserPromptSubmit"
        && payload["submitted_prompt"].is_null()
        && id.is_string()
        && is_answered()
}

fn has_closing_response(events: &[Event], payload: &Json) -> bool {
    let last = events.iter().rfind(|event| matches!(event.body, Body::AssistantMessage { .. } | Body::ToolCall { .. }));
    let Some(Body::AssistantMessage { usage, .. }) = last.map(|event| &event.body) else { return false };
    // The log may still end on the response that a stop hook sent back. That had a smaller context, even if the words
    // are the same.
    !is_stop_hook_active(payload) || usage.map(|usage| usage.input_tokens as f64) == payload["input_tokens"].number()
}

fn inspect(site: &Site) -> Vec<Concern> {
    let system = folder("QWEN_CODE_SYSTEM_SETTINGS_PATH", SYSTEM_SETTINGS.into());
    let defaults = folder("QWEN_CODE_SYSTEM_DEFAULTS_PATH", system.with_file_name("system-defaults.json"));
    let files: Vec<PathBuf> =
        [defaults].into_iter().chain(site.user_file.clone()).chain([site.project_file.clone(), system]).collect();
    let mut concerns = vec![
        Concern::Limit("No hook tells of Esc while the model is answering, so that is reported as a stall."),
        Concern::Limit("It does not show you that a STOP was given; `de-monitor sessions` does."),
    ];
    concerns.extend(switched_off(&files, "/disableAllHooks", true));
    concerns
}
