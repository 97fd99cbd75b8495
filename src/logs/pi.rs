//! pi's sessions. OpenClaw is built on pi, and its transcripts have the same entries.

use rustc_hash::FxHashSet;

use super::transcript::{Transcript, count, id, usage};
use super::{Format, Reader, scripts};
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Ending, Json, Usage, timestamp};
use crate::engine::limits::{self, push_capped};
use crate::engine::read::fingerprint::hash;

/// OpenClaw, and what it was called before.
const GATEWAYS: [&str; 3] = ["openclaw", "moltbot", "clawdbot"];

pub const FORMAT: Format = Format {
    name: "pi",
    recognises,
    reader: || Box::new(Entries::new(|prompt| typed(prompt).into(), was_blocked)),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

/// Unlike OpenClaw, pi gives a session a UUID of version 7, and logs its system prompt.
fn recognises(record: &Json) -> bool {
    let is_version_7 = |id: &str| id.len() == 36 && id.get(13..15) == Some("-7");
    record["type"] == "session"
        && record["version"].number() == Some(3.0)
        && record["id"].as_str().is_some_and(is_version_7)
        || record["type"] == "message" && record["message"]["sections"].is_object()
}

/// `/skill:name` puts the skill's whole text before the user's.
pub fn typed(prompt: &str) -> &str {
    let after_skill = prompt.strip_prefix("<skill ").and_then(|rest| rest.split_once("</skill>"));
    after_skill.map_or(prompt, |(_, words)| words.trim_start())
}

/// The versions that time a response also time each call that they run.
fn was_blocked(response: &Json, result: &Json, output: &str) -> bool {
    !response["durationMs"].is_null() && result["durationMs"].is_null() && is_refusal(output)
}

/// For a call that did not run. pi refuses nothing itself, and an extension that blocks a call gives any reason it
/// likes, so a refusal is what has none of pi's own reasons.
pub fn is_refusal(output: &str) -> bool {
    let is_unknown_tool = output.starts_with("Tool ")
        && (output.trim_end().ends_with(" not found") || output.contains(" is not available as a direct tool call"));
    !(is_unknown_tool
        || ["Operation aborted", "Validation failed", "Tool call \""].iter().any(|own| output.starts_with(own)))
}

/// Whether a call that failed was refused, given the response that made it, its result and the result's text.
type IsRefusal = fn(&Json, &Json, &str) -> bool;

pub(super) struct Entries {
    /// The words of a prompt that a person typed.
    typed: fn(&str) -> String,
    is_refusal: IsRefusal,
    forked_at: Option<f64>,
    response: Json,
    /// Hashes of the messages so far. To shorten an old result, OpenClaw branches there and writes all that followed
    /// it again.
    messages: FxHashSet<u64>,
    /// The latest scripts, each with whether it has made a call.
    scripts: Vec<(Json, bool)>,
}

impl Reader for Entries {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        let (time, message) = (timestamp(&record["timestamp"].scalar()), &record["message"]);
        // A fork begins with a copy of its parent's past, which is that session's own.
        if record["type"] == "session" {
            self.forked_at = time.filter(|_| record["parentSession"].is_string());
        } else if time.zip(self.forked_at).is_some_and(|(time, forked_at)| time < forked_at) {
            return;
        }
        if identity(message).is_some_and(|identity| !self.messages.insert(identity)) {
            return;
        }
        log.at(&record["timestamp"]);
        // A summary, or a request that keeps the cache warm.
        let model = record["model"].or(&self.response["model"]);
        log.aside(&record["id"].message_text(), model, usage_in(&record["usage"]));
        match (record["type"].as_str().unwrap_or_default(), message["role"].as_str()) {
            ("session", _) => log.session(&record["id"], &record["cwd"], &NULL),
            ("compaction", _) => _ = log.push(Body::Compaction),
            ("message", Some("user")) => {
                let synthetic =
                    matches!(message["provenance"]["kind"].as_str(), Some("inter_session" | "internal_system"));
                log.push(Body::UserMessage { text: (self.typed)(&message["content"].message_text()), synthetic });
            }
            // OpenClaw's gateway copies what it delivers into the transcript, as responses of its own.
            ("message", Some("assistant")) if !GATEWAYS.iter().any(|name| message["provider"] == *name) => {
                (log.step, log.model, self.response) = (id(&record["id"]), id(&message["model"]), message.clone());
                for script in calls_in(message).filter(scripts::is_script) {
                    push_capped(&mut self.scripts, (script, false), limits::CALLS);
                }
                response(message, log);
            }
            ("message", Some("custom")) if message["customType"] == "openclaw.nested-tool.v1" => {
                self.nested(&message["details"], log)
            }
            ("message", Some("toolResult")) => self.result(message, log),
            _ => {}
        }
    }
}

impl Entries {
    pub(super) fn new(typed: fn(&str) -> String, is_refusal: IsRefusal) -> Self {
        Self {
            typed,
            is_refusal,
            forked_at: None,
            response: Json::default(),
            messages: FxHashSet::default(),
            scripts: Vec::new(),
        }
    }

    fn script(&mut self, id: &Json) -> Option<&mut (Json, bool)> {
        self.scripts.iter_mut().rfind(|(script, _)| script["id"].raw() == id.raw())
    }

    /// OpenClaw's record of a call that a script has made.
    fn nested(&mut self, details: &Json, log: &mut Transcript) {
        let Some((_, has_called)) = self.script(&details["parentToolCallId"]) else { return };
        *has_called = true;
        log.call(&details["toolCallId"], &details["toolName"], &details["input"]);
        let message = details["result"].with("toolCallId", &details["toolCallId"]).with("isError", &details["isError"]);
        self.answer(&message, message["content"].result_text(), log);
    }

    /// pi lists a script's calls with its result. It keeps only the errors of theirs, so the last gets the script's output.
    fn listed_calls(&self, message: &Json, log: &mut Transcript) {
        let calls = Vec::from_iter(message["nestedCalls"]["calls"].items());
        for (place, call) in calls.iter().enumerate() {
            log.call(&call["id"], &call["name"], &call["arguments"]);
            let printed = (place + 1 == calls.len()).then(|| scripts::output(&message["content"]));
            let (error, has_failed) = (call["error"].as_str(), call["status"] == "error");
            log.result(&call["id"], error.map(String::from).or(printed), Some(has_failed));
            if error.is_some_and(|error| (self.is_refusal)(&self.response, call, error)) {
                log.refused(&call["id"]);
            }
        }
    }

    fn answer(&self, message: &Json, output: String, log: &mut Transcript) {
        let (call, failed) = (&message["toolCallId"], has_failed(message));
        let is_refused = failed && (self.is_refusal)(&self.response, message, &output);
        log.result(call, Some(output), Some(failed));
        if is_refused {
            log.refused(call);
        }
    }

    fn result(&mut self, message: &Json, log: &mut Transcript) {
        let call = &message["toolCallId"];
        match self.script(call).cloned() {
            None => self.answer(message, message["content"].result_text(), log),
            Some(_) if message["nestedCalls"]["calls"].first().is_object() => self.listed_calls(message, log),
            Some((_, true)) => {}
            Some((script, false)) => {
                let (tool, input) = scripts::as_called(&script);
                log.call(call, &tool, &input);
                self.answer(message, scripts::output(&message["content"]), log);
            }
        }
        // A tool may have asked a model itself.
        let name = format!("{}-{}", message["timestamp"].raw(), call.message_text());
        log.aside(&name, message["model"].or(&self.response["model"]), usage_in(&message["usage"]));
    }
}

/// What a copy of a message has in common with it: its own time, which is not its record's, and its calls or its words.
fn identity(message: &Json) -> Option<u64> {
    let time = message["timestamp"].number()?;
    let calls = Vec::from_iter(message["content"].items().filter_map(|block| id(&block["id"])));
    let what = match id(&message["toolCallId"]) {
        Some(call) => call,
        None if calls.is_empty() => message["content"].message_text(),
        None => calls.concat(),
    };
    Some(hash(format!("{time} {} {what}", message["role"].raw()).as_bytes()))
}

fn calls_in(message: &Json) -> impl Iterator<Item = Json> {
    message["content"].items().filter(|block| block["type"] == "toolCall")
}

fn response(message: &Json, log: &mut Transcript) {
    let calls = Vec::from_iter(calls_in(message));
    log.message(message["content"].message_text(), usage_in(&message["usage"]));
    for call in calls.iter().filter(|call| !scripts::is_script(call)) {
        let (tool, input) = scripts::as_called(call);
        log.call(&call["id"], &tool, &input);
    }
    if message["stopReason"] == "stop" && calls.is_empty() {
        log.push(Body::turn_end());
    } else if let Some(ending) = cut_short(message) {
        log.push(Body::TurnEnd(ending));
    }
}

/// How a response that broke off ends its turn. The host may try again, which opens the turn again.
pub fn cut_short(response: &Json) -> Option<Ending> {
    match response["stopReason"].as_str()? {
        "aborted" => Some(Ending::ABORTED),
        "error" => Some(Ending::failed(&response["errorMessage"].message_text())),
        _ => None,
    }
}

pub fn has_failed(result: &Json) -> bool {
    result["isError"] == true
        || result["details"]["exitCode"].number().is_some_and(|code| code != 0.0)
        || matches!(result["details"]["status"].as_str(), Some("error" | "failed" | "blocked" | "forbidden"))
}

pub fn usage_in(counts: &Json) -> Option<Usage> {
    let (cached, written) = (&counts["cacheRead"], &counts["cacheWrite"]);
    let usage = usage(&[&counts["input"], cached, written], &[&counts["output"]], cached, written)?;
    Some(Usage { cache_write_1h_tokens: count(&counts["cacheWrite1h"]), ..usage }.billed(&counts["cost"]["total"]))
}
