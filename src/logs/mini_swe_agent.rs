//! mini-swe-agent's trajectories. Version 1 has its one command in a fenced block; version 2 uses tool calls.

use serde_json::json;

use super::transcript::Transcript;
use super::{Format, openai};
use crate::engine::event::Body;
use crate::engine::event::Json;
use crate::engine::event::json::NULL;

pub const FORMAT: Format = Format {
    name: "mini-swe-agent",
    recognises: |record| {
        record["trajectory_format"].as_str().is_some_and(|name| name.starts_with("mini-swe-agent"))
            || record["info"]["mini_version"].is_string()
    },
    reader: || Box::new(read),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

fn read(run: &Json, log: &mut Transcript) {
    log.session(&run["instance_id"], &NULL, &run["info"]["config"]["model"]["model_name"]);
    let (mut has_task, mut open_call) = (false, false);
    for message in run["messages"].items() {
        let (text, extra) = (message["content"].message_text(), &message["extra"]);
        log.at(extra["timestamp"].or(&message["timestamp"]).or(&extra["response"]["created"]));
        let error = text.strip_prefix("<returncode>").map(|code| !code.starts_with("0<"));
        match message["role"].as_str() {
            Some("assistant") if message["tool_calls"].first().is_object() => openai::response(&message, log),
            Some("assistant") => {
                let block = command_block(&text);
                let thought = block.map_or(text.as_str(), |(thought, _)| thought);
                openai::said(&message, thought.into(), log);
                block
                    .inspect(|(_, command)| log.call(&NULL, &"bash".into(), &Json::of(&json!({ "command": command }))));
                open_call = block.is_some();
            }
            Some("tool") => log.result(&message["tool_call_id"], Some(text), error),
            Some("user") if std::mem::take(&mut open_call) => log.result(&NULL, Some(text), error),
            // Later ones are the harness's complaints about the format.
            Some("user") => _ = log.push(Body::UserMessage { text, synthetic: std::mem::replace(&mut has_task, true) }),
            _ => {}
        }
    }
}

/// The text before the block, and the command in it. The harness runs nothing unless there is exactly one.
fn command_block(text: &str) -> Option<(&str, &str)> {
    let (mut blocks, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find("```").map(|offset| at + offset) {
        let (language, body) = text[start + 3..].split_once('\n').unwrap_or_default();
        at = start + 3;
        if matches!(language.trim_end(), "bash" | "mswea_bash_command") {
            let Some((command, rest)) = body.split_once("\n```") else { break };
            blocks.push((&text[..start], command));
            at = text.len() - rest.len();
        }
    }
    blocks.pop().filter(|_| blocks.is_empty())
}
