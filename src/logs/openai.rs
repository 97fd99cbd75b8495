//! OpenAI chat messages: a bare list, one to a line, or a list inside a document.

use super::Format;
use super::transcript::{Transcript, id, usage};
use crate::engine::event::Json;
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Usage};

pub const FORMAT: Format = Format {
    name: "openai-messages",
    recognises: |record| is_message(record) || list_in(record).is_some(),
    reader: || {
        let mut number = 0;
        Box::new(move |record: &Json, log: &mut Transcript| {
            number += 1;
            read(record, number, log);
        })
    },
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

fn is_message(record: &Json) -> bool {
    let has_role = matches!(record["role"].as_str(), Some("system" | "developer" | "user" | "assistant" | "tool"));
    // Codex's bare items have a role too, and a type.
    has_role
        && record["type"] != "message"
        && (record.fields().iter().any(|(name, _)| name == "content") || record["tool_calls"].is_array())
}

/// The field that holds the messages. Datasets call it `messages`, `traj`, `history` and more.
fn list_in(record: &Json) -> Option<&Json> {
    let lists = record.fields().iter().map(|(_, list)| list).filter(|list| is_message(&list.first()));
    lists.max_by_key(|list| list.items().count())
}

fn tokens(counts: &Json) -> Option<Usage> {
    let details = &counts["prompt_tokens_details"];
    // The second is LiteLLM's.
    let written = details["cache_write_tokens"].or(&counts["cache_creation_input_tokens"]);
    usage(&[&counts["prompt_tokens"]], &[&counts["completion_tokens"]], &details["cached_tokens"], written)
}

/// A response's text, with the usage and the model that are on the message or on the API's reply kept with it.
pub(super) fn said(message: &Json, text: String, log: &mut Transcript) {
    let reply = &message["extra"]["response"];
    log.model = id(message["model"].or(&reply["model"]));
    log.message(text, tokens(&message["usage"]).or(tokens(&reply["usage"])));
}

fn read(record: &Json, number: usize, log: &mut Transcript) {
    let Some(list) = list_in(record).filter(|_| !is_message(record)) else {
        log.session(&NULL, &NULL, &record["model"]);
        return add(record, log);
    };
    let session = (!log.is_one_record).then(|| format!("conversation-{number}"));
    log.session(&Json::of(&session), &NULL, &record["model"]);
    list.items().for_each(|message| add(&message, log));
}

fn add(message: &Json, log: &mut Transcript) {
    log.at(&message["timestamp"]);
    match message["role"].as_str() {
        Some("user") => _ = log.push(Body::user(message["content"].message_text())),
        Some("assistant") => response(message, log),
        Some("tool" | "function") => log.result(&message["tool_call_id"], message["content"].output_text(), None),
        _ => {}
    }
}

pub(super) fn response(message: &Json, log: &mut Transcript) {
    log.unnamed_step();
    said(message, message["content"].message_text(), log);
    for call in message["tool_calls"].items() {
        log.call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
    }
    let legacy = &message["function_call"];
    if legacy.is_object() {
        log.call(&NULL, &legacy["name"], &legacy["arguments"]);
    }
}
