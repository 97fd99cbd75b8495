//! Harbor's Agent Trajectory Interchange Format.

use super::Format;
use super::transcript::{Transcript, id, usage};
use crate::engine::event::Json;
use crate::engine::event::{Body, Usage};

pub const FORMAT: Format = Format {
    name: "harbor-atif",
    recognises: |record| {
        record["schema_version"].as_str().is_some_and(|version| version.starts_with("ATIF"))
            || record["steps"].first()["step_id"].as_f64().is_some()
    },
    reader: || Box::new(read),
    markers: &[],
    parent: |_| None,
    subagents: |_| None,
};

fn read(run: &Json, log: &mut Transcript) {
    log.session(&run["session_id"], &run["agent"]["extra"]["cwds"].first(), &run["agent"]["model_name"]);
    // Harbor splits a response into a step per block, and repeats its metrics on each.
    let mut last_usage = None;
    for step in run["steps"].items() {
        log.at(&step["timestamp"]);
        log.agent = (step["extra"]["is_sidechain"] == true).then(|| "sidechain".into());
        let text = step["message"].message_text();
        match step["source"].as_str() {
            Some("user") if !text.starts_with("<environment_context>") => _ = log.push(Body::user(text)),
            Some("agent") => {
                log.model = id(step["model_name"].or(&run["agent"]["model_name"]));
                let usage = metrics(&step["metrics"]);
                if usage.is_none() || std::mem::replace(&mut last_usage, usage) != usage {
                    log.unnamed_step();
                }
                response(&step, text, usage, log);
            }
            _ => {}
        }
    }
}

fn metrics(metrics: &Json) -> Option<Usage> {
    let (cached, written) = (&metrics["cached_tokens"], &metrics["extra"]["cache_creation_input_tokens"]);
    let usage = usage(&[&metrics["prompt_tokens"]], &[&metrics["completion_tokens"]], cached, written)?;
    // Some converters leave the cached tokens out of the prompt's.
    let cached_apart = if usage.cached_tokens > usage.input_tokens { usage.cached_tokens } else { 0 };
    Some(Usage { input_tokens: usage.input_tokens + cached_apart, ..usage }.billed(&metrics["cost_usd"]))
}

fn response(step: &Json, text: String, usage: Option<Usage>, log: &mut Transcript) {
    let calls = step["tool_calls"].items().count();
    log.message(if calls > 0 && text.starts_with("Executed ") { String::new() } else { text }, usage);
    for call in step["tool_calls"].items() {
        log.call(&call["tool_call_id"], &call["function_name"], &call["arguments"]);
    }
    for result in step["observation"]["results"].items().take(calls) {
        let content = result["content"].result_text();
        let error = step["extra"]["tool_result_is_error"]
            .as_bool()
            .or(content.contains("[error] tool reported failure").then_some(true));
        // Harbor appends the host's raw output and metadata, which the model never saw.
        let end = ["\n\n[stdout]\n", "\n[metadata] "].iter().filter_map(|mark| content.find(mark)).min();
        log.result(&result["source_call_id"], Some(content[..end.unwrap_or(content.len())].into()), error);
    }
}
