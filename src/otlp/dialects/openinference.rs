//! OpenInference, which Arize Phoenix uses.

use serde_json::json;

use super::{Dialect, Exchange, Operation, SpanView, ToolUse, langchain, usage_of};
use crate::engine::event::Json;

const KIND: &str = "openinference.span.kind";
const HIDDEN: &str = "__REDACTED__";

pub const DIALECT: Dialect = Dialect {
    wrote: |span| span.attributes.has(&[KIND]),
    operation,
    is_in_step: |span| has_metadata(span, "langgraph_step"),
    session: &["session.id"],
    model: &["llm.model_name"],
    usage: |span| {
        let names = ["prompt", "completion", "prompt_details.cache_read", "prompt_details.cache_write"];
        usage_of(names.map(|name| span.attributes.count(&[&format!("llm.token_count.{name}")])))
    },
    exchange,
    call,
    remedy: "Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS, and their like in `TraceConfig`.",
};

fn has_metadata(span: SpanView, key: &str) -> bool {
    span.attributes.json(&["metadata"]).is_some_and(|metadata| !metadata[key].is_null())
}

fn operation(span: SpanView) -> Operation {
    let declared = match &*span.text(KIND) {
        "LLM" => return Operation::Response,
        "TOOL" => return Operation::Call,
        "AGENT" => Operation::Agent,
        "CHAIN" => Operation::Other,
        _ => return Operation::Other,
    };
    langchain::role_of(declared, has_metadata(span, "langgraph_step"), has_metadata(span, "ls_integration"))
}

fn exchange(span: SpanView) -> Exchange {
    let attributes = span.attributes;
    let text_of = |message: &str| {
        let parts = attributes.texts_between(&format!("{message}.contents."), ".text").join("\n");
        Some(span.text(&format!("{message}.content")) + &parts).filter(|text| text != HIDDEN)
    };
    let last = attributes.last_index("llm.input_messages").map(|place| format!("llm.input_messages.{place}.message"));
    let (last, answer) = (last.unwrap_or_default(), "llm.output_messages.0.message");
    Exchange {
        prompt: (span.text(&format!("{last}.role")) == "user").then(|| text_of(&last).unwrap_or_default()),
        follows: attributes.text(&[&format!("{last}.tool_call_id")]),
        text: text_of(answer).filter(|_| attributes.has(&[&format!("{answer}.role")])),
        asks: attributes.texts_between(answer, ".tool_call.id"),
    }
}

fn call(span: SpanView) -> ToolUse {
    let shown = |name| span.attributes.json(&[name]).filter(|value| *value != HIDDEN);
    // A tool with one argument has only its value there. An object that does not parse was cut short.
    let named = |value: Json| match value.is_object() || value.as_str().is_some_and(|text| text.starts_with('{')) {
        true => value,
        false => Json::of(&json!({"input": value})),
    };
    langchain::with_result(ToolUse {
        tool: span.attributes.text(&["tool.name"]).or(Some(span.span.name.clone())),
        id: span.attributes.text(&["tool.id"]),
        input: shown("input.value").map(named),
        output: shown("output.value"),
        ..ToolUse::default()
    })
}
