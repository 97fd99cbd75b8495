//! Gemini CLI. Its hooks carry no call ids and do not mark subagents, so each call is looked up in the transcripts,
//! which are current.
//!
//! Text added to a failed call is lost. So that a loop of nothing but errors is reached too, a STOP that is still
//! pending goes into the next model request.

use std::path::Path;

use serde_json::json;

use super::report::{HookCall, Report, none};
use super::{Extras, Host, Setup, Wiring, context_reply, event_name, folder, notice};
use crate::engine::config::{Kind, Vocabulary};
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Event};
use crate::logs::{gemini_cli, tail};

pub const HOST: Host = Host {
    name: "gemini-cli",
    title: "Gemini CLI",
    translate,
    look_up,
    reply,
    trim,
    vocabulary: VOCABULARY,
    setup: Setup {
        user_file: |home| folder("GEMINI_CLI_HOME", home).join(".gemini").join("settings.json"),
        project_file: ".gemini/settings.json",
        wiring: Wiring::Hooks {
            events: &[
                "BeforeAgent",
                "BeforeModel",
                "BeforeTool",
                "Notification",
                "AfterTool",
                "AfterAgent",
                "SessionEnd",
            ],
            timeout: 2000,
            allows_comments: true,
        },
        next_step: "Start `gemini` again. It runs hooks only in folders that you have trusted.",
    },
};

const DELEGATE: &str = "invoke_agent";
/// A subagent's last call.
const HAND_BACK: &str = "complete_task";
/// The newest of a session's subagent transcripts that are searched for a call.
const SUBAGENTS: usize = 8;

const VOCABULARY: Vocabulary = Vocabulary {
    tools: &[
        (Kind::Shell, &["runshellcommand"]),
        (Kind::Read, &["readmanyfiles"]),
        (Kind::Search, &["searchfilecontent", "grepsearch"]),
        (Kind::Delegate, &["invokeagent"]),
        (Kind::Wait, &["readbackgroundoutput", "listbackgroundprocesses"]),
        (Kind::Plan, &["writetodos", "updatetopic"]),
    ],
    wrapping: &["Process Group PGID:", "Exit Code:", "<untrusted_context>", "</untrusted_context>"],
    ..Vocabulary::NONE
};

fn translate(payload: &Json, report: &mut Report) -> Result<(), &'static str> {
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
            let (output, lost) = (response["llmContent"].message_text(), !response["error"].is_null());
            let failed = lost || gemini_cli::exited_badly(&output);
            call.result = ran.then_some((Some(output), Some(failed)));
            call.id = find_call(&report.notes, &call.tool, &call.input);
            let step = report.step_of(call.id.as_ref());
            report.common.hints.unmarked = unmarked;
            report.calls(vec![call], step, none);
            if ran && hands_back {
                report.push(Body::TurnEnd);
            } else if ran && !lost {
                report.deliver();
            }
        }
        "Notification" if payload["notification_type"] == "ToolPermission" => {
            report.push(Body::approval_requested());
        }
        // Its `prompt_response` joins the whole turn's narration, with fragments repeated.
        "AfterAgent" => report.finish(&NULL, none),
        "SessionEnd" => _ = report.push(Body::SessionEnd { outcome: None }),
        "" => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// The calls of the last response that have no result yet: each id, tool and input.
fn running(notes: &[Event]) -> impl Iterator<Item = (&Option<String>, &str, &Json)> {
    let last = notes.last().map(|note| &note.step);
    let answered =
        move |id| notes.iter().any(|note| matches!(&note.body, Body::ToolResult { call_id, .. } if call_id == id));
    notes.iter().filter(move |note| Some(&note.step) == last).filter_map(move |note| match &note.body {
        Body::ToolCall { call_id, tool, input } if !answered(call_id) => Some((call_id, tool.as_str(), input)),
        _ => None,
    })
}

/// The transcript's id of a call that is running. Gemini CLI may have touched up its input, as by resolving a path.
fn find_call(notes: &[Event], tool: &str, input: &Json) -> Option<String> {
    let same_tool = || running(notes).filter(|(_, name, _)| *name == tool);
    same_tool().find(|(_, _, noted)| *noted == input).or_else(|| same_tool().next()).and_then(|(id, ..)| id.clone())
}

fn look_up(payload: &Json) -> Extras {
    let wanted = matches!(event_name(payload), "BeforeModel" | "BeforeTool" | "AfterTool" | "AfterAgent");
    let Some(path) = payload["transcript_path"].as_str().filter(|_| wanted).map(Path::new) else {
        return Extras::default();
    };
    let main = tail::last_responses(path, &gemini_cli::FORMAT);
    let (tool, input) = (payload["tool_name"].as_str(), &payload["tool_input"]);
    let is_running = |events: &[Event]| running(events).any(|(_, name, noted)| Some(name) == tool && noted == input);
    if event_name(payload) == "AfterAgent" || is_running(&main) || !running(&main).any(|(_, name, _)| name == DELEGATE)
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

fn reply(payload: &Json, text: &str) -> Json {
    let messages = &payload["llm_request"]["messages"];
    if !messages.is_array() {
        return context_reply(payload, text);
    }
    let messages = messages.followed_by(&Json::of(&json!({"role": "user", "content": text})));
    let request = Json::default().with("messages", &messages);
    let output = Json::of(&json!({"hookEventName": "BeforeModel"})).with("llm_request", &request);
    Json::of(&json!({"systemMessage": notice(text)})).with("hookSpecificOutput", &output)
}
