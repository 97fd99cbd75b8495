//! Gemini CLI's chats: one document with `messages`, or JSON Lines in which a message is rewritten as it grows.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::transcript::{Transcript, id, usage};
use super::{Format, Reader};
use crate::engine::event::Json;
use crate::engine::event::json::{NULL, with_media};
use crate::engine::event::{Body, timestamp};
use crate::engine::read::fingerprint::hash;

pub const FORMAT: Format = Format {
    name: "gemini-cli",
    recognises: |record| {
        record["sessionId"].is_string() && record["projectHash"].is_string() || record["type"] == "gemini"
    },
    reader: || Box::<Chat>::default(),
    markers: &["\"gemini\"", "\"user\"", "[API Error"],
    parent,
    subagents,
};

/// A session's file is named after this much of its id, and its subagents' folder after the whole.
const SHORT_ID: usize = 8;

fn parent(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|folder| folder.parent().is_some_and(|chats| chats.ends_with("chats")))?;
    Some(folder.file_name()?.to_str()?.get(..SHORT_ID)?.into())
}

fn subagents(path: &Path) -> Option<PathBuf> {
    path.file_name()?.to_str().filter(|name| name.starts_with("session-"))?;
    let session = id(&super::first_record(path)?["sessionId"]).filter(|session| !session.contains(['/', '\\', '.']))?;
    Some(path.with_file_name(session))
}

/// A message grows only while it is among the latest few.
const REWRITABLE: usize = 32;

/// Nobody types the same words again within so many seconds of a reply.
const AT_ONCE_SECONDS: f64 = 2.0;

#[derive(Default)]
struct Chat {
    latest: VecDeque<Json>,
    /// The hashed ids of all before those. A resumed chat writes its whole past again.
    finished: FxHashSet<u64>,
    last_prompt: u64,
    /// If the latest response made no call: its time, if it has one.
    reply: Option<Option<f64>>,
}

impl Reader for Chat {
    fn read(&mut self, record: &Json, log: &mut Transcript) {
        if record["sessionId"].is_string() {
            log.agent = id(&record["sessionId"]).filter(|_| record["kind"] == "subagent");
            log.session(&record["sessionId"], &record["directories"].first(), &NULL);
        }
        for message in record["messages"].items().chain([record.clone()]).filter(|message| message["type"].is_string())
        {
            // The last version of a message wins, in the place of the first.
            let is_same = |known: &&mut Json| !message["id"].is_null() && known["id"].raw() == message["id"].raw();
            match self.latest.iter_mut().rfind(is_same) {
                Some(known) => *known = message,
                None if self.finished.contains(&hash(message["id"].raw().as_bytes())) => {}
                None => self.latest.push_back(message),
            }
            self.add_all_but(REWRITABLE, log);
        }
    }

    fn finish(&mut self, log: &mut Transcript) {
        self.add_all_but(0, log);
    }
}

impl Chat {
    fn add_all_but(&mut self, kept: usize, log: &mut Transcript) {
        for message in Vec::from_iter(self.latest.drain(..self.latest.len().saturating_sub(kept))) {
            self.finished.extend(id(&message["id"]).map(|_| hash(message["id"].raw().as_bytes())));
            self.add(&message, log);
        }
    }

    fn add(&mut self, message: &Json, log: &mut Transcript) {
        let (text, time) = (message["content"].message_text(), timestamp(&message["timestamp"].scalar()));
        log.at(&message["timestamp"]);
        match message["type"].as_str() {
            Some("gemini") => {
                self.reply = message["toolCalls"].first().is_null().then_some(time);
                response(message, text, log);
            }
            // Results are also logged in the user's name, without text.
            Some("user") if !text.is_empty() && !text.starts_with("<session_context>") => self.prompt(text, time, log),
            Some("info") if text.starts_with("Request cancelled") => _ = log.push(Body::aborted()),
            Some("error") if text.starts_with("[API Error") => _ = log.push(Body::failed(&text)),
            _ => {}
        }
    }

    /// Nothing marks the end of a turn, nor a stop hook's message. That is known only when it comes again, at once.
    fn prompt(&mut self, text: String, time: Option<f64>, log: &mut Transcript) {
        let (reply, words) = (self.reply.take(), hash(text.as_bytes()));
        let is_at_once = time.zip(reply.flatten()).is_some_and(|(now, then)| now - then <= AT_ONCE_SECONDS);
        let synthetic = std::mem::replace(&mut self.last_prompt, words) == words && is_at_once;
        if reply.is_some() {
            log.push(Body::turn_end());
        }
        log.push(Body::UserMessage { text, synthetic });
    }
}

fn response(message: &Json, text: String, log: &mut Transcript) {
    let (tokens, calls) = (&message["tokens"], &message["toolCalls"]);
    (log.step, log.model) = (id(&message["id"]), id(&message["model"]));
    log.message(text, usage(&[&tokens["input"]], &[&tokens["output"], &tokens["thoughts"]], &tokens["cached"], &NULL));
    calls.items().for_each(|call| log.call(&call["id"], &call["name"], &call["args"]));
    for call in calls.items().filter(|call| matches!(call["status"].as_str(), Some("success" | "error" | "cancelled")))
    {
        let result = call["result"].first();
        let response = &result["functionResponse"]["response"];
        let mut output = response["error"].or(&response["output"]).or(&call["resultDisplay"]).output_text();
        // What a hook added is not the tool's result.
        output.iter_mut().for_each(|text| text.truncate(text.find("<hook_context>").unwrap_or(text.len())));
        let error = call["status"] != "success" || output.as_deref().is_some_and(exited_badly);
        log.at(&call["timestamp"]);
        let refused = call["status"] != "success" && output.as_deref().is_some_and(is_refusal);
        log.result(&call["id"], output.map(|text| whole_result(&text, &call["result"])), Some(error));
        if refused {
            log.refused(&call["id"]);
        }
    }
}

/// A result's text, with the images and files among its `parts`. Qwen Code has the same form.
pub fn whole_result(text: &str, parts: &Json) -> String {
    let nested = parts.items().flat_map(|part| part["functionResponse"]["parts"].items());
    let media = parts.items().chain(nested).filter(|part| part["inlineData"].or(&part["fileData"]).is_object());
    with_media(without_command(text).into(), media)
}

/// Some versions repeat a command and its folder before its output, so that even a silent one seems to say something.
pub fn without_command(text: &str) -> &str {
    let folder = text.strip_prefix("Command: ").and_then(|rest| rest.split_once("\nDirectory: "));
    folder.and_then(|(_, rest)| rest.split_once('\n')).map_or(text, |(_, output)| output)
}

fn is_refusal(error: &str) -> bool {
    ["denied by policy", "User did not allow", "User denied"].iter().any(|cause| error.contains(cause))
}

/// A command that fails is a successful call to Gemini CLI, which says so only in the result's last lines.
pub fn exited_badly(output: &str) -> bool {
    output.lines().rev().take(8).any(|line| {
        line.strip_prefix("Exit Code: ").is_some_and(|code| code.parse::<i32>().is_ok_and(|code| code != 0))
    })
}
