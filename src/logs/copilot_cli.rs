//! GitHub Copilot CLI's `events.jsonl`, which has its subagents' events too.
//!
//! A response's usage is a record of its own, just before it. Older versions log only its output tokens, and the rest
//! as totals when they exit: their responses wait for those, and share them evenly.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::transcript::{Transcript, id, usage};
use super::{Format, Reader};
use crate::engine::event::json::with_media;
use crate::engine::event::{Body, Event, Json, Usage};

pub const FORMAT: Format = Format {
    name: "copilot-cli",
    recognises: |record| {
        matches!(record["type"].as_str(), Some("session.start" | "user.message" | "assistant.message"))
            && record["data"].is_object()
    },
    reader: || Box::<Events>::default(),
    markers: &["\"user.message\"", "\"assistant.message\"", "\"session.usage_record\"", "\"tool.execution_complete\""],
    parent: |_| None,
    subagents: |_| None,
};

/// How much of a log may wait for its totals. The responses before that keep only their output tokens.
const WAITING_BYTES: usize = 16 << 20;
/// The most requests that a model's totals are split into, where the log has none of its responses.
const UNSEEN_REQUESTS: u64 = 1000;

#[derive(Default)]
struct Events {
    /// For each agent, the record of usage whose response has not come yet.
    unclaimed: FxHashMap<Option<String>, Json>,
    has_usage_records: bool,
    model: Option<String>,
    /// The events of each record that waits, with its size.
    waiting: VecDeque<(usize, Vec<Event>)>,
    waiting_bytes: usize,
    /// Each model's totals at the last exit.
    totals: Json,
    /// The record of the stop hooks that have run since the last prompt.
    stop_hook: Json,
}

impl Reader for Events {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        let known = log.events.len();
        self.translate(record, log);
        if log.events.len() > known {
            self.waiting.push_back((record.raw().len(), log.events.drain(known..).collect()));
            self.waiting_bytes += record.raw().len();
        }
        let may_wait = !self.has_usage_records && record["type"] != "session.shutdown";
        self.release(if may_wait { WAITING_BYTES } else { 0 }, log);
    }

    fn finish(&mut self, log: &mut Transcript) {
        self.release(0, log);
    }
}

impl Events {
    fn release(&mut self, kept_bytes: usize, log: &mut Transcript) {
        while let Some((size, events)) = self.waiting.pop_front_if(|_| self.waiting_bytes > kept_bytes) {
            self.waiting_bytes -= size;
            log.events.extend(events);
        }
    }

    fn translate(&mut self, record: &Json, log: &mut Transcript) {
        let data = &record["data"];
        log.at(&record["timestamp"]);
        log.agent = id(record["agentId"].or(&data["parentToolCallId"]));
        match record["type"].as_str().unwrap_or_default() {
            "session.start" | "session.resume" => {
                self.model = id(&data["selectedModel"]).or(self.model.take());
                log.session(&data["sessionId"], &data["context"]["cwd"], &data["selectedModel"]);
            }
            "session.model_change" if log.agent.is_none() => self.model = id(&data["newModel"]),
            "user.message" => prompt(data, &std::mem::take(&mut self.stop_hook), log),
            "system.notification" => log.nudge(data["content"].message_text()),
            "session.usage_record" => {
                self.has_usage_records = true;
                let earlier = self.unclaimed.insert(log.agent.clone(), record.clone());
                earlier.iter().for_each(|record| aside(record, &record["data"]["usage"], log));
            }
            "assistant.message" => self.response(data, log),
            "tool.execution_complete" => {
                self.name_model(&data["model"], &log.agent);
                result(data, log);
            }
            "session.compaction_complete" if data["success"] != false => {
                // Older versions' totals have this too.
                if self.has_usage_records {
                    aside(record, &data["compactionTokensUsed"], log);
                }
                log.push(Body::Compaction);
            }
            "abort" | "subagent.failed" => _ = log.push(Body::aborted()),
            "session.error" => _ = log.push(Body::failed(&data["message"].message_text())),
            "hook.end" if data["hookType"] == "agentStop" => self.stop_hook = record.clone(),
            "session.shutdown" if self.has_usage_records => {
                self.unclaimed.drain().for_each(|(_, record)| aside(&record, &record["data"]["usage"], log));
            }
            "session.shutdown" => self.share_totals(record, log),
            _ => {}
        }
    }

    fn response(&mut self, data: &Json, log: &mut Transcript) {
        let record = self.unclaimed.remove(&log.agent).unwrap_or_default();
        let counts = record["data"]["usage"].or(data);
        // A response may be logged in chunks.
        let (chunk, chunks) = (data["chunkIndex"].number().unwrap_or(0.0), data["chunkCount"].number().unwrap_or(1.0));
        if chunk == 0.0 {
            log.step = id(&data["messageId"]);
        }
        log.model = id(counts["model"].or(&data["model"])).or_else(|| self.model.clone());
        let usage = usage_in(counts).filter(|_| !self.has_usage_records || record.is_object());
        log.push(Body::AssistantMessage { text: data["content"].message_text(), usage, model: log.model.clone() });
        let calls = &data["toolRequests"];
        calls.items().for_each(|call| log.call(&call["toolCallId"], &call["name"], &call["arguments"]));
        if calls.first().is_null() && chunk + 1.0 >= chunks && data["phase"] != "commentary" {
            log.push(Body::turn_end());
        }
    }

    /// The responses that wait, the latest first, each with its agent.
    fn responses(&mut self) -> impl Iterator<Item = (&Option<String>, &mut Option<Usage>, &mut Option<String>)> {
        self.waiting.iter_mut().flat_map(|(_, events)| events).rev().filter_map(|event| match &mut event.body {
            Body::AssistantMessage { usage, model, .. } => Some((&event.agent, usage, model)),
            _ => None,
        })
    }

    /// Older versions tell a response's model only with the results of its calls.
    fn name_model(&mut self, name: &Json, agent: &Option<String>) {
        let Some(name) = id(name) else { return };
        if let Some((_, _, model)) = self.responses().find(|(own, ..)| *own == agent) {
            *model = Some(name.clone());
        }
        if agent.is_none() {
            self.model = Some(name);
        }
    }

    fn share_totals(&mut self, record: &Json, log: &mut Transcript) {
        let earlier = std::mem::replace(&mut self.totals, record["data"]["modelMetrics"].clone());
        for (name, totals) in record["data"]["modelMetrics"].each_field() {
            let is_its = |model: &Option<String>| model.as_deref().is_none_or(|model| model == &*name);
            let responses: Vec<_> = self.responses().filter(|(_, _, model)| is_its(model)).collect();
            let (requests, total) = since(&earlier[&*name], &totals, responses.len() as u64);
            if responses.is_empty() {
                for (place, share) in shares(total, requests.min(UNSEEN_REQUESTS)).enumerate() {
                    log.aside(
                        &format!("{}-{name}-{place}", record["id"].message_text()),
                        &(&*name).into(),
                        Some(share),
                    );
                }
            }
            let has_outputs = responses.iter().any(|(_, usage, _)| usage.is_some());
            for (share, (_, usage, model)) in shares(total, responses.len() as u64).zip(responses) {
                let output_tokens = if has_outputs { usage.unwrap_or_default() } else { share }.output_tokens;
                (*usage, *model) = (Some(Usage { output_tokens, ..share }), Some(name.to_string()));
            }
        }
    }
}

/// The requests and usage of a run that had so many responses. A resumed session's totals may go on from the earlier
/// ones or start afresh, and only the number of requests tells which.
fn since(earlier: &Json, totals: &Json, responses: u64) -> (u64, Usage) {
    let read = |totals: &Json| {
        let count = |name| totals["usage"][name].number().unwrap_or(0.0).min(1e15) as u64;
        let usage = Usage {
            input_tokens: count("inputTokens"),
            output_tokens: count("outputTokens"),
            cached_tokens: count("cacheReadTokens"),
            cache_write_tokens: count("cacheWriteTokens"),
            ..Usage::default()
        };
        (totals["requests"]["count"].number().unwrap_or(0.0) as u64, usage)
    };
    let ((old_requests, old), (requests, new)) = (read(earlier), read(totals));
    match requests.checked_sub(old_requests) {
        Some(more) if more >= responses && new.input_tokens >= old.input_tokens => {
            (more, combine(new, old, u64::saturating_sub))
        }
        _ => (requests, new),
    }
}

/// So many parts, which add up to the whole.
fn shares(whole: Usage, parts: u64) -> impl Iterator<Item = Usage> {
    (0..parts).map(move |place| combine(whole, whole, |count, _| count / parts + u64::from(place < count % parts)))
}

fn combine(a: Usage, b: Usage, count: impl Fn(u64, u64) -> u64) -> Usage {
    Usage {
        input_tokens: count(a.input_tokens, b.input_tokens),
        output_tokens: count(a.output_tokens, b.output_tokens),
        cached_tokens: count(a.cached_tokens, b.cached_tokens),
        cache_write_tokens: count(a.cache_write_tokens, b.cache_write_tokens),
        ..Usage::default()
    }
}

fn usage_in(counts: &Json) -> Option<Usage> {
    usage(
        &[&counts["inputTokens"]],
        &[&counts["outputTokens"]],
        &counts["cacheReadTokens"],
        &counts["cacheWriteTokens"],
    )
}

fn aside(record: &Json, counts: &Json, log: &mut Transcript) {
    log.aside(&record["id"].message_text(), &counts["model"], usage_in(counts));
}

/// Whether a prompt is what the stop hooks of this record answered.
pub fn is_reason_of(stop_hook: &Json, prompt: &Json) -> bool {
    let output = &stop_hook["data"]["output"];
    output["decision"] == "block" && output["reason"].message_text().trim() == prompt.message_text().trim()
}

fn prompt(data: &Json, stop_hook: &Json, log: &mut Transcript) {
    let source = data["source"].as_str().unwrap_or("user");
    // A skill's text follows what the user typed.
    if source.starts_with("skill-") {
        return;
    }
    let starts_turn =
        log.agent.is_some() || ["user", "command-", "schedule-"].iter().any(|own| source.starts_with(own));
    let synthetic =
        !starts_turn || data["isAutopilotContinuation"] == true || is_reason_of(stop_hook, &data["content"]);
    let prompt = log.push(Body::UserMessage { text: data["content"].message_text(), synthetic });
    prompt.hints.scheduled = source.starts_with("schedule-");
}

fn result(data: &Json, log: &mut Transcript) {
    let (call, error) = (&data["toolCallId"], &data["error"]);
    let output = data["result"]["content"].or(&error["message"]).or(error).output_text();
    let output = output.map(|text| with_media(text, data["result"]["binaryResultsForLlm"].items()));
    // A call that merely lacks an approval was refused by nobody.
    let is_unasked = |text: &str| text.contains("no interactive user response") || text.contains("could not request");
    let refused =
        (error["code"] == "denied" || error["code"] == "rejected") && !output.as_deref().is_some_and(is_unasked);
    let code = data["shellExecution"]["exitCode"].number().map(|code| code as i32);
    match code.or_else(|| exit_code(output.as_deref()?)).filter(|_| data["success"] != false) {
        Some(code) => log.exited(call, output, code),
        None => log.result(call, output, data["success"].as_bool().map(|success| !success)),
    }
    if refused {
        log.refused(call);
    }
}

/// A command that fails is a successful call to Copilot CLI, which gives its exit code in the result's last line.
pub fn exit_code(output: &str) -> Option<i32> {
    let line = output.trim_end().lines().next_back().filter(|line| line.starts_with('<'))?;
    line.strip_suffix('>')?.rsplit_once(" with exit code ")?.1.parse().ok()
}
