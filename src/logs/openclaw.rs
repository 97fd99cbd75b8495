//! OpenClaw's session logs.

use super::Format;
use super::transcript::{Transcript, id, usage};
use crate::engine::config::{Kind, Vocabulary};
use crate::engine::event::Body;
use crate::engine::event::Json;
use crate::engine::event::json::NULL;

pub const FORMAT: Format = Format {
    name: "openclaw",
    recognises: |record| record["type"] == "message" && record["message"]["role"].is_string(),
    reader: || Box::new(read),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
    vocabulary: Vocabulary {
        tools: &[(Kind::Delegate, &["sessionsspawn"]), (Kind::Wait, &["process"])],
        wrapping: &["Command exited with code", "(Command exited with code", "(no output)"],
        ..Vocabulary::NONE
    },
};

fn read(record: &Json, log: &mut Transcript) {
    log.at(&record["timestamp"]);
    let message = &record["message"];
    match (record["type"].as_str().unwrap_or_default(), message["role"].as_str()) {
        ("session", _) => log.session(&record["id"], &record["cwd"], &NULL),
        ("compaction", _) => _ = log.push(Body::Compaction),
        ("message", Some("user")) => _ = log.push(Body::user(typed(&message["content"].message_text()))),
        ("message", Some("assistant")) => {
            let (counts, cached) = (&message["usage"], &message["usage"]["cacheRead"]);
            let written = &counts["cacheWrite"];
            (log.step, log.model) = (id(&record["id"]), id(&message["model"]));
            let usage = usage(&[&counts["input"], cached, written], &[&counts["output"]], cached, written);
            log.message(message["content"].message_text(), usage);
            for block in message["content"].items().filter(|block| block["type"] == "toolCall") {
                log.call(&block["id"], &block["name"], &block["arguments"]);
            }
        }
        ("message", Some("toolResult")) => {
            let details = &message["details"];
            let exited_badly = details["exitCode"].number().is_some_and(|code| code != 0.0);
            let error = message["isError"] == true || details["status"] == "error" || exited_badly;
            log.result(&message["toolCallId"], Some(message["content"].message_text()), Some(error));
        }
        _ => {}
    }
}

/// The gateway puts its own notices before a message. A scheduled prompt starts a turn like any other.
fn typed(text: &str) -> String {
    let is_notice = |line: &&str| line.starts_with("System: [");
    text.lines().filter(|line| !is_notice(line)).collect::<Vec<_>>().join("\n")
}
