//! Codex's rollouts. Nothing marks a response, so one runs from its first item to its first result or its usage.

use std::path::Path;

use super::transcript::{Transcript, id, usage};
use super::{Format, Reader, tail};
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Event, Tier, Usage, text, timestamp};
use crate::engine::read::fingerprint::hash;

pub const FORMAT: Format = Format {
    name: "codex",
    recognises: |record| match record["type"].as_str() {
        Some("session_meta" | "response_item" | "event_msg") => record["payload"].is_object(),
        // The earliest rollouts have their items bare.
        Some("function_call") => record["call_id"].is_string(),
        _ => record["record_type"] == "state",
    },
    reader: || Box::<Rollout>::default(),
    markers: &[
        "\"response_item\"",
        "\"token_usage_record\"",
        "\"CommandExecution\"",
        "\"McpToolCall\"",
        "\"task_complete\"",
    ],
    parent,
    subagents: |_| None,
};

/// Context that Codex sends in the user's name.
const NOT_A_PROMPT: &[&str] =
    &["<environment_context>", "<user_instructions>", "# AGENTS.md", "<turn_aborted>", "<skill>"];

#[derive(Default)]
struct Rollout {
    /// The latest response can still get items.
    open: bool,
    /// Its usage is known. Newer versions report it twice, and older ones repeat the last.
    priced: bool,
    last_total: Json,
    tier: Tier,
    /// How many calls without an id the latest response has made.
    unnamed_calls: u32,
    has_meta: bool,
    forked_as: Option<String>,
    /// While a fork's copy of its parent's past is being passed over: the fork's id and time.
    inherited: Option<(String, Option<f64>)>,
}

fn parent_in(meta: &Json) -> &Json {
    meta["parent_thread_id"].or(&meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
}

fn parent(path: &Path) -> Option<String> {
    path.file_name()?.to_str().filter(|name| name.starts_with("rollout-"))?;
    let meta = &super::first_record(path)?["payload"];
    id(meta["session_id"].or(parent_in(meta))).filter(|_| parent_in(meta).is_string())
}

impl Reader for Rollout {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        log.at(&record["timestamp"]);
        let payload = &record["payload"];
        match record["type"].as_str().unwrap_or_default() {
            "session_meta" if !std::mem::replace(&mut self.has_meta, true) => {
                log.session(payload["session_id"].or(parent_in(payload)).or(&payload["id"]), &payload["cwd"], &NULL);
                log.name_repo(&payload["git"]["repository_url"]);
                log.agent = id(&payload["id"]).filter(|_| parent_in(payload).is_string());
                self.forked_as = id(&payload["id"]).filter(|_| payload["forked_from_id"].is_string());
            }
            // A fork carries its parent's too, before the copy of its past.
            "session_meta" => {
                self.inherited = self.forked_as.take().map(|own| (own, timestamp(&record["timestamp"].scalar())))
            }
            _ if self.is_inherited(record) => {}
            "response_item" => self.item(payload, log),
            "event_msg" => self.event(payload, log),
            "turn_context" => log.model = id(&payload["model"]),
            "token_usage_record" => {
                log.model = id(&payload["model"]).or(log.model.take());
                self.price(&payload["usage"], log);
                self.open = false;
            }
            "compacted" => _ = log.push(Body::Compaction),
            _ => self.item(record, log),
        }
    }
}

impl Rollout {
    /// The copy is written all at once, and ends at the first turn that is newer than the fork: ids sort by time.
    fn is_inherited(&mut self, record: &Json) -> bool {
        let (turn, time) = (record["payload"]["turn_id"].as_str(), timestamp(&record["timestamp"].scalar()));
        self.inherited.take_if(|(own, copied)| turn > Some(own.as_str()) || time > copied.map(|copied| copied + 1.0));
        self.inherited.is_some()
    }

    fn respond(&mut self, item: &Json, log: &mut Transcript) {
        if !std::mem::replace(&mut self.open, true) {
            self.priced = false;
            self.unnamed_calls = 0;
            // Named after its first item, so that any tail of the file names it alike.
            match id(&item["id"]).or(id(&item["call_id"])) {
                None => log.unnamed_step(),
                name => log.step = name,
            }
            log.message(String::new(), None);
        }
    }

    /// A call that the provider runs may have no id. Its place tells it from an equal one.
    fn call_id(&mut self, item: &Json, log: &Transcript) -> Json {
        self.unnamed_calls += 1;
        let place = || format!("{:x}-{}", hash(log.step.as_deref().unwrap_or_default().as_bytes()), self.unnamed_calls);
        Json::of(&id(item["call_id"].or(&item["id"])).unwrap_or_else(place))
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
                if text.starts_with("<subagent_notification>") || text.starts_with("<hook_prompt") {
                    log.nudge(text);
                } else if !NOT_A_PROMPT.iter().any(|start| text.starts_with(start))
                    && !kind.as_str().is_some_and(|kind| kind.starts_with("environments."))
                {
                    self.open = false;
                    log.push(Body::user(text));
                }
            }
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                self.respond(item, log);
                // Hooks join the two as well.
                let namespace = item["namespace"].as_str().unwrap_or_default();
                let joint = if namespace.starts_with("mcp__") && !namespace.ends_with("__") { "__" } else { "" };
                let name = format!("{namespace}{joint}{}", item["name"].as_str().unwrap_or("shell"));
                log.call(
                    &item["call_id"],
                    &name.as_str().into(),
                    item["arguments"].or(&item["input"]).or(&item["action"]),
                );
            }
            // The provider runs it, and the log has no result.
            ("web_search_call", _) => {
                self.respond(item, log);
                let call = self.call_id(item, log);
                log.call(&call, &"web_search".into(), &item["action"]);
                log.result(&call, None, Some(item["status"] == "failed"));
            }
            ("tool_search_call", _) => {
                self.respond(item, log);
                let call = self.call_id(item, log);
                log.call(&call, &"tool_search".into(), &item["arguments"]);
            }
            ("tool_search_output", _) => {
                // One that the provider ran is in the middle of a response.
                self.open &= item["execution"] == "server";
                log.result(&item["call_id"], item["tools"].output_text(), Some(item["status"] == "failed"));
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                self.open = false;
                let (output, error) = outcome(&item["output"]);
                let refused = output.as_deref().is_some_and(|output| error == Some(true) && is_refusal(output));
                log.result(&item["call_id"], output, error);
                if refused {
                    log.refused(&item["call_id"]);
                }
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
                match item["exit_code"].number() {
                    Some(code) => log.exited(&item["id"], output, code as i32),
                    None => log.result(&item["id"], output, None),
                }
            }
            // Only this tells that an MCP call failed: it fires no hook, and its output bears no mark.
            "item_completed" if item["type"] == "McpToolCall" => {
                let output = item["error"]["message"].or(&item["result"]["content"]).output_text();
                log.result(&item["id"], output, Some(item["status"] == "failed"));
            }
            "thread_settings_applied" => self.tier = tier_in(event),
            "error" => _ = log.push(failure(event)),
            kind @ ("task_complete" | "turn_aborted") => {
                self.open = false;
                log.push(match kind {
                    "turn_aborted" => Body::aborted(),
                    _ if event["error"].is_object() => failure(&event["error"]),
                    _ => Body::turn_end(),
                });
            }
            _ => {}
        }
    }

    fn price(&mut self, counts: &Json, log: &mut Transcript) {
        if log.step.is_some() && !std::mem::replace(&mut self.priced, true) {
            let (cached, written) = (&counts["cached_input_tokens"], &counts["cache_write_input_tokens"]);
            let usage = usage(&[&counts["input_tokens"]], &[&counts["output_tokens"]], cached, written);
            log.message(String::new(), usage.map(|usage| Usage { tier: self.tier, ..usage }));
        }
    }
}

fn failure(error: &Json) -> Body {
    Body::failed(&format!("{} {}", error["codex_error_info"].raw(), error["message"].message_text()))
}

fn tier_in(event: &Json) -> Tier {
    event["thread_settings"]["service_tier"].as_str().and_then(Tier::named).unwrap_or_default()
}

/// The events of a running turn's last responses. Its tier is told once, at its start.
pub fn last_responses(path: &Path) -> Vec<Event> {
    let settings = tail::last_record_with(path, &["\"type\":\"thread_settings_applied\"", "\"type\":\"turn_context\""]);
    let tier = settings.map(|record| tier_in(&record["payload"])).unwrap_or_default();
    let mut events = tail::last_responses(path, &FORMAT);
    for event in &mut events {
        if let Body::AssistantMessage { usage: Some(usage), .. } = &mut event.body {
            usage.tier = tier;
        }
    }
    events
}

/// A call's output and whether it failed. Older versions wrap both in a string of JSON.
fn outcome(output: &Json) -> (Option<String>, Option<bool>) {
    let text = output.result_text();
    let is_wrapped = text.starts_with("{\"output\"") || text.starts_with("{\"metadata\"");
    if let Some(wrapped) = is_wrapped.then(|| text::parse::<Json>(&text).ok()).flatten() {
        return (wrapped["output"].output_text(), wrapped["metadata"]["exit_code"].number().map(|code| code != 0.0));
    }
    if text.starts_with("Script completed") {
        return script_outcome(&text);
    }
    // Some versions repeat the command, which may be many lines, before their own header.
    let header = text.starts_with("Command: ").then(|| text.find("\nChunk ID: ")).flatten();
    let text = &text[header.map_or(0, |newline| newline + 1)..];
    let code = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: ")).map(|code| code != "0")
    };
    let failures = [
        "Script failed",
        "apply_patch verification failed",
        "exec_command failed",
        "write_stdin failed",
        "unsupported call",
        "patch rejected",
        "exec command rejected",
    ];
    let error =
        text.lines().take(4).find_map(code).or(failures.iter().any(|start| text.starts_with(start)).then_some(true));
    // In code mode the tool's own error follows the script's.
    let text = text.split_once("Script error:\n").map_or(text, |(_, error)| error);
    (Some(text.into()), error)
}

/// In code mode a script completes whatever became of its commands, and prints each one's result as a line of JSON.
fn script_outcome(text: &str) -> (Option<String>, Option<bool>) {
    let (mut lines, mut error) = (Vec::new(), None);
    for line in text.lines() {
        let result = line.starts_with("{\"chunk_id\"").then(|| text::parse::<Json>(line).ok()).flatten();
        let result = result.unwrap_or_default();
        error = error.max(result["exit_code"].number().map(|code| code != 0.0));
        lines.push(result["output"].as_str().unwrap_or(line).to_string());
    }
    (Some(lines.join("\n")), error)
}

/// For the output of a call that failed. An approval that could not be asked for was refused by nobody.
fn is_refusal(output: &str) -> bool {
    let opens = ["exec_command failed", "patch rejected", "exec command rejected"]
        .iter()
        .any(|start| output.starts_with(start));
    opens
        && ["rejected by user", "rejected: policy", "rejected: blocked by policy"]
            .iter()
            .any(|cause| output.contains(cause))
}
