//! Claude Code's transcripts. A response is one line per content block, each repeating its id and its usage.

use super::transcript::{Transcript, id, usage};
use super::{Format, Reader};
use crate::engine::config::Vocabulary;
use crate::engine::event::Body;
use crate::engine::event::Json;

pub const FORMAT: Format = Format {
    name: "claude-code",
    recognises: |record| {
        matches!(record["type"].as_str(), Some("user" | "assistant")) && record["message"]["role"].is_string()
    },
    reader: || Box::<Lines>::default(),
    markers: &["\"assistant\"", "\"user\""],
    vocabulary: Vocabulary::NONE,
};

/// Lines in the user's name that the user did not write as a request.
const NOT_A_PROMPT: &[&str] =
    &["<local-command-", "<command-name>/compact", "<task-notification>", "<system-reminder>", "<bash-"];

pub fn is_prompt(text: &str) -> bool {
    !NOT_A_PROMPT.iter().any(|start| text.trim_start().starts_with(start))
}

#[derive(Default)]
struct Lines {
    /// The text of the latest response so far.
    said: String,
}

impl Reader for Lines {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        let (Some(kind @ ("user" | "assistant" | "system")), message) = (record["type"].as_str(), &record["message"])
        else {
            return;
        };
        log.at(&record["timestamp"]);
        log.agent =
            (record["isSidechain"] == true).then(|| id(&record["agentId"]).unwrap_or_else(|| "sidechain".into()));
        log.session(record["sessionId"].or(&record["session_id"]), &record["cwd"], &message["model"]);
        match (kind, record["subtype"].as_str()) {
            // An API error is logged as a response that no model gave.
            ("assistant", _) if message["model"] != "<synthetic>" => self.response(message, log),
            ("user", _) => user(record, log),
            (_, Some("compact_boundary")) => _ = log.push(Body::Compaction),
            (_, Some("turn_duration")) => _ = log.push(Body::TurnEnd),
            _ => {}
        }
    }
}

impl Lines {
    fn response(&mut self, message: &Json, log: &mut Transcript) {
        let step = id(&message["id"]);
        if step.is_none() || step != log.step {
            self.said.clear();
        }
        log.step = step;
        let text = message["content"].message_text();
        // Enough to tell a report from silence, without copying a huge response once for each of its blocks.
        if !text.is_empty() && self.said.len() < 16_384 {
            self.said.extend([&text, "\n"]);
        }
        let (counts, cached) = (&message["usage"], &message["usage"]["cache_read_input_tokens"]);
        let input = [&counts["input_tokens"], &counts["cache_creation_input_tokens"], cached];
        let text = if text.is_empty() { text } else { self.said.trim_end().into() };
        log.message(text, usage(&input, &[&counts["output_tokens"]], cached));
        for block in message["content"].items().filter(|block| block["type"] == "tool_use") {
            log.call(&block["id"], &block["name"], &block["input"]);
        }
    }
}

fn user(record: &Json, log: &mut Transcript) {
    let (content, mut answered) = (&record["message"]["content"], false);
    let mut has_text = !content.is_array();
    for block in content.items() {
        if block["type"] == "tool_result" {
            log.result(&block["tool_use_id"], block["content"].output_text(), Some(block["is_error"] == true));
            answered = true;
        } else {
            has_text = true;
        }
    }
    let text = if has_text { content.message_text() } else { String::new() };
    if text.starts_with("[Request interrupted") {
        log.push(Body::TurnEnd);
    } else if !answered && record["isMeta"] != true && record["isCompactSummary"] != true && is_prompt(&text) {
        log.push(Body::user(text));
    }
}
