//! opencode, through a plugin that passes on its hooks and bus events as `{hook_event_name, input, output}`.
//!
//! A subagent has a session of its own there. The plugin adds `root`, the session that it descends from.

use std::path::PathBuf;

use semver::Version;

use super::notice::{Notices, as_json, system_message};
use super::setup::{Plugin, Setup, Wiring};
use super::translation::{Translation, name};
use super::{Extras, Host, context_reply, event_name, folder};
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Decision};
use crate::logs::opencode::{ending, is_refusal, usage_in, with_attachments, without_rules};

pub const HOST: Host = Host {
    name: "opencode",
    title: "opencode",
    translate,
    look_up: |_| Extras::default(),
    inject: context_reply,
    notices: Notices {
        event: event_name,
        each_turn: "chat.message",
        others: &["tool.execute.after"],
        add: system_message,
        print: as_json,
    },
    foreign_variables: || None,
    trim: |_| None,
    remedy: super::REINSTALL,
    setup: Setup {
        program: "opencode",
        oldest: Version::new(1, 2, 1),
        user_file: |home| folder("XDG_CONFIG_HOME", home.join(".config")).join("opencode/plugins/de-monitor.js"),
        project_file: Some(".opencode/plugins/de-monitor.js"),
        log_folders: databases,
        wiring: Wiring::Plugin(Plugin { source: include_str!("opencode.js"), companions: &[] }),
        is_in_plugin: false,
        status_line: None,
        next_step: "Start `opencode` again, so that it loads the plugin.",
        inspect: |_| Vec::new(),
    },
};

fn translate(payload: &Json, report: &mut Translation) -> Result<(), &'static str> {
    let (input, output, root) = (&payload["input"], &payload["output"], &payload["root"]);
    let properties = &input["properties"];
    let own = input["sessionID"].or(&properties["sessionID"]).or(&properties["part"]["sessionID"]);
    let (session, agent) = if root.is_string() && root != own { (root, own) } else { (own, &NULL) };
    let cwd = payload["cwd"].or(&properties["info"]["directory"]);
    report.open(session, agent, cwd, &output["message"]["model"]["modelID"])?;
    report.common.step = name(input["messageID"].or(&properties["part"]["messageID"]));
    match (event_name(payload), input["type"].as_str().unwrap_or_default()) {
        ("chat.message", _) => {
            let synthetic = output["parts"].is_array() && output["parts"].items().all(|part| part["synthetic"] == true);
            report.push(Body::UserMessage { text: output["parts"].message_text(), synthetic });
        }
        ("experimental.text.complete", _) => _ = report.push(Body::assistant(output["text"].message_text(), None)),
        ("tool.execute.after", _) => {
            let exit_code = output["metadata"]["exit"].number().map(|code| code as i32);
            // An MCP tool's result has `content` in place of `output`.
            let result = with_attachments(output["output"].or(&output["content"]), output);
            let (call_id, tool) = (name(&input["callID"]), name(&input["tool"]));
            report.push(Body::ToolResult {
                call_id,
                tool,
                input: input["args"].clone(),
                output: result,
                error: Some(exit_code.is_some_and(|code| code != 0)),
                exit_code,
            });
            report.deliver();
        }
        // A tool that throws or is denied has no after-hook, so its STOP goes into the next request.
        ("experimental.chat.messages.transform", _) => report.deliver(),
        ("event", "message.part.updated") => part(&properties["part"], &output["model"], report),
        ("event", "permission.asked" | "permission.updated") => {
            let call_id = name(&properties["tool"]["callID"]);
            report.push(Body::Approval { call_id, decision: Decision::Requested, feedback: None });
        }
        // A rejection comes as the call's error, with the user's words.
        ("event", "permission.replied") if matches!(properties["reply"].as_str(), Some("once" | "always")) => {
            report.push(Body::Approval {
                call_id: name(&output["callID"]),
                decision: Decision::Granted,
                feedback: None,
            });
        }
        ("event", "session.compacted") => _ = report.push(Body::Compaction),
        ("event", "session.error") => _ = report.push(Body::TurnEnd(ending(&properties["error"]))),
        ("event", "session.idle") => {
            report.push(Body::turn_end());
            if output["can_continue"] == true {
                report.offer_to_continue();
            }
        }
        ("", _) => return Err("it names no hook event"),
        _ => {}
    }
    Ok(())
}

/// A build of a branch has a database of its own. The rest of the folder, which has the user's keys, is not read.
fn databases(home: PathBuf) -> Vec<PathBuf> {
    let data = folder("XDG_DATA_HOME", home.join(".local").join("share")).join("opencode");
    let is_a_branchs = |name: &str| name.starts_with("opencode-") && name.ends_with(".db");
    let files = data.read_dir().into_iter().flatten().flatten();
    let others = files.filter(|file| is_a_branchs(&file.file_name().to_string_lossy())).map(|file| file.path());
    std::iter::once(data.join(folder("OPENCODE_DB", "opencode.db".into()))).chain(others).collect()
}

fn part(part: &Json, model: &Json, report: &mut Translation) {
    let state = &part["state"];
    let (call_id, tool, input) = (name(&part["callID"]), name(&part["tool"]), state["input"].clone());
    let body = match (part["type"].as_str(), state["status"].as_str(), tool) {
        (Some("tool"), Some("running"), Some(tool)) => Body::ToolCall { call_id, tool, input },
        (Some("tool"), Some("error"), tool) => {
            let output = state["error"].output_text().map(without_rules);
            let denial = output.as_deref().is_some_and(is_refusal).then(|| Body::denied(call_id.clone(), None));
            report.push(Body::ToolResult { call_id, tool, input, output, error: Some(true), exit_code: None });
            let Some(denial) = denial else { return };
            denial
        }
        (Some("step-finish"), ..) => {
            Body::AssistantMessage { text: String::new(), usage: usage_in(part), model: name(model) }
        }
        _ => return,
    };
    report.push(body);
}
