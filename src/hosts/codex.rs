//! Codex. Its hooks have no exit codes, and say nothing after a failed patch or a denied command: all that is in the
//! transcript, which is current. `PreToolUse` injects too, which is what reaches a loop of failing patches.

use std::path::Path;

use serde_json::json;

use super::report::{HookCall, Report};
use super::{Extras, Host, Setup, Wiring, context_reply, event_name, folder};
use crate::engine::config::{Kind, Vocabulary};
use crate::engine::event::Json;
use crate::engine::event::{Body, Event};
use crate::engine::limits;
use crate::logs::{codex, tail};

pub const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    translate,
    look_up,
    reply: context_reply,
    trim: |_| None,
    vocabulary: VOCABULARY,
    setup: Setup {
        user_file: |home| folder("CODEX_HOME", home.join(".codex")).join("hooks.json"),
        project_file: ".codex/hooks.json",
        wiring: Wiring::Hooks {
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
            timeout: 2,
            allows_comments: false,
        },
        next_step: "Start `codex` and trust the new hooks when it says \"Hooks need review\". Until then it skips them without a word.",
    },
};

/// In code mode the transcript has one `exec` call, and the hooks have the calls that its script makes.
const SCRIPT: &str = "exec";

const VOCABULARY: Vocabulary = Vocabulary {
    tools: &[
        (Kind::Shell, &["execcommand", "localshell"]),
        (Kind::Delegate, &["spawnagent", "collaborationspawnagent"]),
        (Kind::Wait, &["writestdin", "waitagent", "collaborationwaitagent"]),
        (Kind::Ask, &["requestuserinput"]),
        (Kind::Plan, &["updateplan"]),
    ],
    wrapping: &["Chunk ID:", "Wall time", "Original token count:", "Process exited with code", "Script completed"],
    unwrap: Some(called_by_script),
    ..Vocabulary::NONE
};

/// The tool that a script in code mode calls.
fn called_by_script(tool: &str, input: &Json) -> Option<(&'static str, Json)> {
    let code = (tool == SCRIPT).then(|| input.as_str().or_else(|| input["input"].as_str()))??;
    let literal = |at: usize| serde_json::Deserializer::from_str(&code[at..]).into_iter::<String>().next()?.ok();
    if let Some(at) = code.find("*** Begin Patch") {
        let patch = code[..at].strip_suffix('"').and_then(|before| literal(before.len()));
        return Some(("apply_patch", Json::of(&patch.unwrap_or_else(|| code[at..].replace("\\n", "\n")))));
    }
    if code.contains("tools.write_stdin") {
        return Some(("wait", code.into()));
    }
    let command =
        |(at, _): (usize, &str)| literal(code.len() - code[at + 3..].trim_start_matches('"').strip_prefix(':')?.len());
    let commands: Vec<_> = code.match_indices("cmd").take(limits::PATHS).filter_map(command).collect();
    (!commands.is_empty()).then(|| ("shell", Json::of(&commands.join("\n"))))
}

fn translate(payload: &Json, report: &mut Report) -> Result<(), &'static str> {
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
        "Interrupt" => _ = report.push(Body::TurnEnd),
        "Stop" | "SubagentStop" => {
            align(&mut report.notes);
            report.finish(&payload["last_assistant_message"], is_told_otherwise);
        }
        "SessionEnd" => _ = report.push(Body::SessionEnd { outcome: None }),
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
        "PreToolUse" | "PostToolUse" | "Stop" => payload["transcript_path"].as_str(),
        "SubagentStop" => payload["agent_transcript_path"].as_str(),
        _ => None,
    };
    Extras::from_events(path.map(|path| tail::last_responses(Path::new(path), &codex::FORMAT)).unwrap_or_default())
}
