//! The ways in which pi's and OpenClaw's models reach a tool without calling it: from a script, or through a dispatcher.
//!
//! The calls that a script makes are scored in its place. Only a script that makes none counts as a call itself.

use crate::engine::event::{Json, text};

/// `call` is a response's block, with `name` and `arguments`.
pub fn is_script(call: &Json) -> bool {
    call["name"] == "codemode" || (call["name"] == "exec" && call["arguments"]["code"].is_string())
}

/// The tool that a call really reaches, and its input.
pub fn as_called(call: &Json) -> (Json, Json) {
    let arguments = &call["arguments"];
    // OpenClaw's dispatcher takes a tool's name, or an id that ends in it.
    let dispatched =
        arguments["id"].as_str().filter(|_| call["name"] == "tool_call").and_then(|id| id.rsplit(':').next());
    match dispatched {
        Some(tool) => (tool.into(), arguments["args"].or(arguments).clone()),
        // OpenClaw's shell is called `exec` too. A script's title is the model's narration.
        None if is_script(call) => ("script".into(), Json::of(&serde_json::json!({"code": arguments["code"]}))),
        None => (call["name"].clone(), arguments.clone()),
    }
}

/// A script's result without OpenClaw's counters, which would make each look new.
pub fn output(content: &Json) -> String {
    let whole = content.result_text();
    match text::parse::<Json>(&whole) {
        Ok(envelope) if envelope["telemetry"].is_object() => envelope.with("telemetry", &Json::default()).raw().into(),
        _ => whole,
    }
}
