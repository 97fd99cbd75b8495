//! Cline's sessions: one document each, which it writes again as the session grows.

use rustc_hash::FxHashMap;
use serde_json::json;

use super::Format;
use super::transcript::{Transcript, usage};
use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Json, Usage};

pub const FORMAT: Format = Format {
    name: "cline",
    recognises: |record| {
        record["sessionId"].is_string() && record["agent"].is_string() && record["messages"].is_array()
    },
    reader: || Box::new(read),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

/// A headless run ends with this call, whose summary is the last reply.
const ENDING_TOOL: &str = "submit_and_exit";

/// One command or one file. A call of Cline's may have several.
pub struct Part {
    pub id: String,
    pub input: Json,
}

/// Empty for the call that ends a run.
pub fn parts_of(id: &Json, tool: &Json, input: &Json) -> Vec<Part> {
    let inputs = match tool.as_str() {
        Some(ENDING_TOOL) => Vec::new(),
        Some("run_commands") if input["commands"].is_array() => {
            let named =
                |command: Json| if command.is_object() { command } else { Json::of(&json!({"command": command})) };
            input["commands"].items().map(named).collect()
        }
        Some("read_files") if input["files"].is_array() => input["files"].items().collect(),
        _ => vec![input.clone()],
    };
    let id = id.message_text();
    inputs.into_iter().enumerate().map(|(place, input)| Part { id: format!("{id:.200}/{place}"), input }).collect()
}

/// The output of each of a call's parts, and whether it failed.
pub fn results_of(parts: usize, output: &Json, is_error: bool) -> Vec<(Option<String>, Option<bool>)> {
    let output = &output.unquoted();
    let entries = Vec::from_iter(output.items());
    let entry = |place: usize| if entries.len() == parts { &entries[place] } else { output };
    let result = |entry: &Json| {
        let told = [&entry["result"], &entry["error"]].into_iter().find(|told| !told.is_null() && **told != "");
        let text = told.unwrap_or(if entry["success"].is_null() { entry } else { &entry["result"] }).output_text();
        (text, Some(is_error || entry["success"] == false))
    };
    (0..parts).map(|place| result(entry(place))).collect()
}

/// A response's words, with the summary of its ending call.
pub fn reply_in(content: &Json) -> String {
    let is_ending = |block: &Json| *block["name"].or(&block["toolName"]) == ENDING_TOOL;
    let said = content.items().map(|block| match () {
        () if is_ending(&block) => block["input"]["summary"].message_text(),
        () if block["type"] == "text" => block["text"].message_text(),
        () => String::new(),
    });
    Vec::from_iter(said.filter(|text| !text.is_empty())).join("\n")
}

pub fn usage_in(metrics: &Json) -> Option<Usage> {
    let counted = usage(
        &[&metrics["inputTokens"]],
        &[&metrics["outputTokens"]],
        &metrics["cacheReadTokens"],
        &metrics["cacheWriteTokens"],
    );
    counted.map(|usage| usage.billed(&metrics["cost"]))
}

/// The words that a person typed, without the tag that names the mode.
pub fn typed(prompt: &str) -> &str {
    let tagged = prompt.strip_prefix("<user_input").and_then(|rest| rest.split_once('>'));
    tagged.map_or(prompt, |(_, words)| words.trim_end().trim_end_matches("</user_input>"))
}

fn read(session: &Json, log: &mut Transcript) {
    // Only its system prompt names the folder.
    let system = session["system_prompt"].as_str().unwrap_or_default();
    let folder = system.lines().find_map(|line| Some(Json::from(line.split_once("Working Directory: ")?.1.trim())));
    log.at(&session["messages"].first()["ts"]);
    log.session(&session["sessionId"], &folder.unwrap_or_default(), &NULL);
    let mut open = FxHashMap::<String, Vec<Part>>::default();
    for message in session["messages"].items() {
        log.at(&message["ts"]);
        if message["role"] == "assistant" {
            response(&message, &mut open, log);
            continue;
        }
        for result in message["content"].items().filter(|block| block["type"] == "tool_result") {
            let parts = open.remove(&result["tool_use_id"].message_text()).unwrap_or_default();
            for (part, (output, error)) in
                parts.iter().zip(results_of(parts.len(), &result["content"], result["is_error"] == true))
            {
                log.result(&part.id.as_str().into(), output, error);
            }
        }
        // What Cline or a hook adds spans no run of the user's.
        let text = reply_in(&message["content"]);
        if !text.is_empty() && message["metadata"]["userRunSpan"].number() != Some(0.0) {
            log.push(Body::user(typed(&text)));
        }
    }
}

fn response(message: &Json, open: &mut FxHashMap<String, Vec<Part>>, log: &mut Transcript) {
    log.step = super::transcript::id(&message["id"]);
    log.model = super::transcript::id(&message["modelInfo"]["id"]);
    log.message(reply_in(&message["content"]), usage_in(&message["metrics"]));
    let mut has_calls = false;
    for call in message["content"].items().filter(|block| block["type"] == "tool_use") {
        let parts = parts_of(&call["id"], &call["name"], &call["input"]);
        for part in &parts {
            log.call(&part.id.as_str().into(), &call["name"], &part.input);
        }
        has_calls |= !parts.is_empty();
        open.insert(call["id"].message_text(), parts);
    }
    if !has_calls {
        log.push(Body::turn_end());
    }
}
