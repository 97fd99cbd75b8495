//! Claude Code's own traces.

use serde_json::json;

use super::{Dialect, Operation, SpanView, ToolUse, genai};
use crate::engine::event::Json;

pub const DIALECT: Dialect = Dialect {
    wrote: |span| span.span.name.starts_with("claude_code."),
    operation,
    session: &["session.id"],
    call,
    remedy: "Set OTEL_LOG_TOOL_DETAILS=1 and OTEL_LOG_TOOL_CONTENT=1, which show commands and their output. Only hooks \
             show the rest: `de-monitor install claude-code`.",
    ..genai::DIALECT
};

fn operation(span: SpanView) -> Operation {
    match &*span.span.name {
        "claude_code.tool.execution" if span.has_failed() => Operation::FailedExecution,
        _ => genai::operation(span),
    }
}

/// Of other tools it records only the path, by which two different edits or reads would look the same.
fn call(span: SpanView) -> ToolUse {
    let output = span.events("tool.output").next().map(|event| event.text(&["output"]).unwrap_or_default());
    ToolUse {
        input: span.attributes.text(&["full_command"]).map(|command| Json::of(&json!({"command": command}))),
        output: output.map(|text| text.as_str().into()),
        ..genai::call(span)
    }
}
