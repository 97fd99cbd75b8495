//! OpenLLMetry, which Traceloop uses.

use serde_json::json;

use super::{Dialect, Operation, SpanView, ToolUse, genai, langchain};
use crate::engine::event::Json;

/// It wraps a graph's run in a second agent's span, which has this.
const GRAPH_WRAPPER: &str = "gen_ai.workflow.nodes";

pub const DIALECT: Dialect = Dialect {
    wrote: |span| span.attributes.has(&["traceloop.span.kind", "traceloop.workflow.name", GRAPH_WRAPPER]),
    operation,
    is_in_step: |span| span.attributes.has(&["traceloop.association.properties.langgraph_step"]),
    session: &["traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"],
    call,
    remedy: "Set TRACELOOP_TRACE_CONTENT=true.",
    ..genai::DIALECT
};

fn operation(span: SpanView) -> Operation {
    match &*span.text("traceloop.span.kind") {
        "tool" => Operation::Call,
        _ if span.attributes.has(&[GRAPH_WRAPPER]) => Operation::Other,
        _ => genai::operation(span),
    }
}

/// LangChain's arguments and result come wrapped with a step's number and ids, which change with each call.
fn call(span: SpanView) -> ToolUse {
    let (usual, attributes) = (genai::call(span), span.attributes);
    let arguments = |wrapped: Json| match (&wrapped["input_str"], &wrapped["inputs"]) {
        (text, _) if text.is_null() => wrapped.clone(),
        (_, inputs) if inputs.is_object() => inputs.clone(),
        (text, _) => Json::of(&json!({"input": text})),
    };
    let result =
        |wrapped: Json| if wrapped["kwargs"].is_object() { wrapped["output"].or(&wrapped).clone() } else { wrapped };
    langchain::with_result(ToolUse {
        tool: usual.tool.or(attributes.text(&["traceloop.entity.name"])),
        input: usual.input.or(attributes.json(&["traceloop.entity.input"])).map(arguments),
        output: usual.output.or(attributes.json(&["traceloop.entity.output"])).map(result),
        ..usual
    })
}
