//! Qwen Code's chats: lines much like Claude Code's, around messages in Gemini's form.

use std::path::{Path, PathBuf};

use super::gemini_cli::whole_result;
use super::transcript::{Transcript, id, thoughts_beyond, usage};
use super::{Format, Reader};
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Json, Usage};

pub const FORMAT: Format = Format {
    name: "qwen-code",
    recognises: |record| record["sessionId"].is_string() && record["message"]["parts"].is_array(),
    reader: || Box::<Chat>::default(),
    markers: &["\"parts\"", "qwen-code.api_error"],
    parent,
    subagents,
};

/// A response follows its request's record at once, so no more than a few can be in doubt.
const REQUESTS_IN_DOUBT: usize = 8;

/// `chats/SESSION.jsonl` has `subagents/SESSION/agent-ID.jsonl`.
fn parent(path: &Path) -> Option<String> {
    path.file_name()?.to_str().filter(|name| name.starts_with("agent-") && name.ends_with(".jsonl"))?;
    let folder = path.parent().filter(|folder| folder.parent().is_some_and(|all| all.ends_with("subagents")))?;
    id(&super::first_record(path)?["sessionId"]).filter(|session| folder.ends_with(session))
}

fn subagents(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.join("../subagents").join(path.file_stem()?))
}

#[derive(Default)]
struct Chat {
    /// The records of requests since the last response. Those that it does not answer were for a summary or a title.
    requests: Vec<Json>,
    /// A subagent's response is a line of text and usage, and then a line for each call.
    is_in_response: bool,
}

impl Reader for Chat {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        // A fork begins with a copy of its parent's past, which is that session's own.
        if record["forkedFrom"].is_object() {
            return;
        }
        log.at(&record["timestamp"]);
        log.agent = id(&record["agentId"]).filter(|_| record["isSidechain"] == true);
        log.session(&record["sessionId"], &record["cwd"], &record["model"]);
        let payload = &record["systemPayload"];
        match (record["type"].as_str().unwrap_or_default(), record["subtype"].as_str()) {
            ("user", _) => prompt(record, log),
            ("assistant", _) => self.response(record, log),
            ("tool_result", _) => {
                self.is_in_response = false;
                record["message"]["parts"].items().for_each(|part| result(&part, &record["toolCallResult"], log));
            }
            (_, Some("chat_compression")) => _ = log.push(Body::Compaction),
            // A subagent's requests are in its own file too.
            (_, Some("ui_telemetry"))
                if payload["uiEvent"]["event.name"] == "qwen-code.api_response"
                    && payload["uiEvent"]["subagent_name"].is_null() =>
            {
                self.requests.push(record.clone());
                self.set_aside(REQUESTS_IN_DOUBT, log);
            }
            (_, Some("ui_telemetry"))
                if payload["uiEvent"]["event.name"] == "qwen-code.api_error"
                    && payload["uiEvent"]["subagent_name"].is_null() =>
            {
                log.push(Body::failed(&payload["uiEvent"]["error_message"].message_text()));
            }
            _ => {}
        }
    }

    fn finish(&mut self, log: &mut Transcript) {
        self.set_aside(0, log);
        if log.agent.is_some() {
            log.push(Body::turn_end());
        }
    }
}

impl Chat {
    fn response(&mut self, record: &Json, log: &mut Transcript) {
        let (parts, counts) = (&record["message"]["parts"], &record["usageMetadata"]);
        let calls = Vec::from_iter(parts.items().map(|part| part["functionCall"].clone()).filter(Json::is_object));
        let text = parts.message_text();
        if !(self.is_in_response && log.agent.is_some() && counts.is_null() && text.is_empty()) {
            let is_its =
                |request: &Json| request["systemPayload"]["uiEvent"]["input_token_count"] == counts["promptTokenCount"];
            let own = self.requests.iter().rposition(is_its).or(self.requests.len().checked_sub(1));
            own.into_iter().for_each(|place| _ = self.requests.remove(place));
            self.set_aside(0, log);
            (log.step, log.model) = (id(&record["uuid"]), id(&record["model"]));
            let names = ["promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount", "cachedContentTokenCount"];
            log.message(text, usage_in(counts, names, &counts["totalTokenCount"]));
        }
        self.is_in_response = true;
        calls.iter().for_each(|call| log.call(&call["id"], &call["name"], &call["args"]));
        if calls.is_empty() && log.agent.is_none() {
            log.push(Body::turn_end());
        }
    }

    fn set_aside(&mut self, kept: usize, log: &mut Transcript) {
        for record in self.requests.drain(..self.requests.len().saturating_sub(kept)) {
            let counts = &record["systemPayload"]["uiEvent"];
            let names =
                ["input_token_count", "output_token_count", "thoughts_token_count", "cached_content_token_count"];
            let usage = usage_in(counts, names, &counts["total_token_count"]);
            log.aside(&record["uuid"].message_text(), &counts["model"], usage);
        }
    }
}

fn usage_in(counts: &Json, names: [&str; 4], total: &Json) -> Option<Usage> {
    let [input, output, thoughts, cached] = names.map(|name| &counts[name]);
    usage(&[input], &[output, thoughts_beyond(total, &[input, output], thoughts)], cached, &NULL)
}

fn prompt(record: &Json, log: &mut Transcript) {
    // The message itself also has the text of the files that the user mentioned.
    let text = record["systemPayload"]["displayText"].or(&record["message"]["parts"]).message_text();
    let is_from_others = record["provenance"].as_str().is_some_and(|from| from != "real_user")
        || record["subtype"] == "notification"
        || record["externalInputKind"].is_string();
    // A scheduled prompt starts a turn like any other.
    let is_scheduled = record["subtype"] == "cron";
    log.push(Body::UserMessage { text, synthetic: is_from_others && !is_scheduled }).hints.scheduled = is_scheduled;
}

fn result(part: &Json, outcome: &Json, log: &mut Transcript) {
    let (call, response) = (&part["functionResponse"]["id"], &part["functionResponse"]["response"]);
    if !response.is_object() {
        return;
    }
    let (call, failed) = (call.or(&outcome["callId"]), !response["error"].is_null() || outcome["status"] == "error");
    let output = response["error"].or(&response["output"]).output_text();
    let text = output.as_deref().unwrap_or_default();
    let refused = failed && is_refusal(text, &outcome["errorType"]);
    let code = exit_code(text);
    let output = output.map(|text| whole_result(&text, &part["functionResponse"]["parts"]));
    match code {
        // It was called off, and did not fail itself.
        _ if outcome["status"] == "cancelled" && !refused => log.result(call, None, None),
        Some(code) => log.exited(call, output, code),
        None => log.result(call, output, Some(failed)),
    }
    if refused {
        log.refused(call);
    }
}

/// For a call that failed. One that merely lacks an approval was refused by nobody.
pub fn is_refusal(error: &str, kind: &Json) -> bool {
    let causes = ["User did not allow", "denied by permission rules", "but that permission was declined."];
    let is_worded_so = exit_code(error).is_none() && causes.iter().any(|cause| error.contains(cause));
    (*kind == "execution_denied" || is_worded_so) && !error.contains("(non-interactive mode")
}

/// Of a shell command's result.
pub fn exit_code(output: &str) -> Option<i32> {
    let (_, rest) = output.strip_prefix("Command: ")?.rsplit_once("\nExit Code: ")?;
    rest.lines().next()?.parse().ok()
}
