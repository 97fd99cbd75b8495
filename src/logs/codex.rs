//! Codex's rollouts. Nothing marks a response, so one runs from its first item to its first result or its usage.

use super::transcript::{Transcript, id, usage};
use super::{Format, Reader};
use crate::engine::config::Vocabulary;
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, text};

pub const FORMAT: Format = Format {
    name: "codex",
    recognises: |record| match record["type"].as_str() {
        Some("session_meta" | "response_item" | "event_msg") => record["payload"].is_object(),
        // The earliest rollouts have their items bare.
        Some("function_call") => record["call_id"].is_string(),
        _ => record["record_type"] == "state",
    },
    reader: || Box::<Rollout>::default(),
    markers: &["\"response_item\"", "\"token_usage_record\"", "\"CommandExecution\""],
    vocabulary: Vocabulary::NONE,
};

/// Context that Codex sends in the user's name.
const NOT_A_PROMPT: &[&str] = &[
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
];

#[derive(Default)]
struct Rollout {
    /// The latest response can still get items.
    open: bool,
    /// Its usage is known. Newer versions report it twice, and older ones repeat the last.
    priced: bool,
    last_total: Json,
}

impl Reader for Rollout {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        log.at(&record["timestamp"]);
        let payload = &record["payload"];
        match record["type"].as_str().unwrap_or_default() {
            "session_meta" => {
                log.session(payload["session_id"].or(&payload["id"]), &payload["cwd"], &NULL);
                log.agent = id(&payload["id"]).filter(|_| payload["parent_thread_id"].is_string());
            }
            "response_item" => self.item(payload, log),
            "event_msg" => self.event(payload, log),
            "token_usage_record" => {
                self.price(&payload["usage"], log);
                self.open = false;
            }
            "compacted" => _ = log.push(Body::Compaction),
            _ => self.item(record, log),
        }
    }
}

impl Rollout {
    fn respond(&mut self, item: &Json, log: &mut Transcript) {
        if !std::mem::replace(&mut self.open, true) {
            self.priced = false;
            // Named after its first item, so that any tail of the file names it alike.
            match id(&item["id"]).or(id(&item["call_id"])) {
                None => log.unnamed_step(),
                name => log.step = name,
            }
            log.message(String::new(), None);
        }
    }

    fn item(&mut self, item: &Json, log: &mut Transcript) {
        match (item["type"].as_str().unwrap_or_default(), item["role"].as_str()) {
            ("message", Some("assistant")) => {
                self.respond(item, log);
                log.message(item["content"].message_text(), None);
            }
            ("message", Some("user")) => {
                let text = item["content"].message_text();
                let kind = item["internal_chat_message_metadata_passthrough"]["content_item_kinds"].first();
                if !NOT_A_PROMPT.iter().any(|start| text.starts_with(start))
                    && !kind.as_str().is_some_and(|kind| kind.starts_with("environments."))
                {
                    self.open = false;
                    log.push(Body::user(text));
                }
            }
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                self.respond(item, log);
                // Hooks join the two as well.
                let name = format!(
                    "{}{}",
                    item["namespace"].as_str().unwrap_or_default(),
                    item["name"].as_str().unwrap_or("shell")
                );
                log.call(
                    &item["call_id"],
                    &name.as_str().into(),
                    item["arguments"].or(&item["input"]).or(&item["action"]),
                );
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                self.open = false;
                let (output, error) = outcome(&item["output"]);
                log.result(&item["call_id"], output, error);
            }
            _ => {}
        }
    }

    fn event(&mut self, event: &Json, log: &mut Transcript) {
        let item = &event["item"];
        match event["type"].as_str().unwrap_or_default() {
            "token_count" if event["info"]["total_token_usage"] != self.last_total && event["info"].is_object() => {
                self.last_total = event["info"]["total_token_usage"].clone();
                self.price(&event["info"]["last_token_usage"], log);
            }
            "item_completed" if item["type"] == "CommandExecution" => {
                let output = item["aggregated_output"].output_text();
                log.result(&item["id"], output, item["exit_code"].number().map(|code| code != 0.0));
            }
            "task_complete" | "turn_aborted" => {
                self.open = false;
                log.push(Body::TurnEnd);
            }
            _ => {}
        }
    }

    fn price(&mut self, counts: &Json, log: &mut Transcript) {
        if log.step.is_some() && !std::mem::replace(&mut self.priced, true) {
            log.message(
                String::new(),
                usage(&[&counts["input_tokens"]], &[&counts["output_tokens"]], &counts["cached_input_tokens"]),
            );
        }
    }
}

/// A call's output and whether it failed. Older versions wrap both in a string of JSON.
fn outcome(output: &Json) -> (Option<String>, Option<bool>) {
    let text = output.message_text();
    if let Some(wrapped) = text.starts_with("{\"output\"").then(|| text::parse::<Json>(&text).ok()).flatten() {
        return (wrapped["output"].output_text(), wrapped["metadata"]["exit_code"].number().map(|code| code != 0.0));
    }
    let code = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: ")).map(|code| code != "0")
    };
    let failures = ["Script failed", "apply_patch verification failed", "exec_command failed", "unsupported call"];
    let error =
        text.lines().take(4).find_map(code).or(failures.iter().any(|start| text.starts_with(start)).then_some(true));
    // In code mode the tool's own error follows the script's.
    let text = text.split_once("Script error:\n").map_or(text.as_str(), |(_, error)| error);
    (Some(text.into()), error)
}
