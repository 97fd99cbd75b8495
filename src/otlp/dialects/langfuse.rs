//! Langfuse, from version 3 of its SDK.

use super::{Dialect, Exchange, Operation, SpanView, ToolUse, id_in, langchain, usage_of};
use crate::engine::event::{Json, Usage};

const KIND: &str = "langfuse.observation.type";
const INPUT: &[&str] = &["langfuse.observation.input"];
const OUTPUT: &[&str] = &["langfuse.observation.output"];
const GRAPH_STEP: &[&str] = &["langfuse.observation.metadata.langgraph_step"];

pub const DIALECT: Dialect = Dialect {
    // It also adds its type to spans of other libraries, which then keep their content in their own attributes.
    wrote: |span| span.attributes.has(&[KIND]) && !span.attributes.has(&["gen_ai.operation.name"]),
    operation,
    is_in_step: |span| span.attributes.has(GRAPH_STEP),
    session: &["session.id", "langfuse.session.id"],
    model: &["langfuse.observation.model.name"],
    usage,
    exchange,
    call,
    remedy: "Leave `capture_input` and `capture_output` on, and let Langfuse's `mask` keep the arguments an object.",
};

fn operation(span: SpanView) -> Operation {
    let declared = match &*span.text(KIND) {
        "generation" => return Operation::Response,
        "tool" => return Operation::Call,
        "agent" => Operation::Agent,
        "chain" => Operation::Other,
        _ => return Operation::Other,
    };
    let is_graph = span.attributes.has(&["langfuse.observation.metadata.ls_integration"]);
    langchain::role_of(declared, span.attributes.has(GRAPH_STEP), is_graph)
}

/// Its `input` and `output` leave out their kinds, such as `input_cache_read`. OpenAI's own names pass as they are.
fn usage(span: SpanView) -> Option<Usage> {
    let details = span.attributes.json(&["langfuse.observation.usage_details"])?;
    let count = |value: &Json| value.number().map(|count| (count as u64).min(u32::MAX.into()));
    let sum = |is_wanted: fn(&str) -> bool| {
        details
            .each_field()
            .filter(|(name, _)| is_wanted(name))
            .filter_map(|(_, value)| count(&value))
            .reduce(|a, b| a + b)
    };
    usage_of([
        sum(|name| name.contains("input") || name == "prompt_tokens"),
        sum(|name| name.contains("output") || name == "completion_tokens"),
        sum(|name| name.contains("cache_read") || name.contains("cached"))
            .or(count(&details["prompt_tokens_details"]["cached_tokens"])),
        sum(|name| name.contains("cache_creation")),
    ])
}

/// Messages are in OpenAI's form.
fn exchange(span: SpanView) -> Exchange {
    let (input, output) =
        (span.attributes.json(INPUT).unwrap_or_default(), span.attributes.json(OUTPUT).unwrap_or_default());
    // LangChain's handler lists the tools on offer after the messages, in the role of a tool.
    let is_message = |message: &Json| message["role"] != "tool" || message["tool_call_id"].is_string();
    let last = input["messages"].or(&input).items().filter(is_message).last().unwrap_or_default();
    Exchange {
        prompt: (last["role"] == "user").then(|| last["content"].message_text()),
        follows: id_in(&last["tool_call_id"]),
        text: output["role"].is_string().then(|| output["content"].message_text()),
        asks: output["tool_calls"].items().filter_map(|call| id_in(&call["id"])).collect(),
    }
}

fn call(span: SpanView) -> ToolUse {
    langchain::with_result(ToolUse {
        tool: Some(span.span.name.clone()),
        input: span.attributes.json(INPUT),
        output: span.attributes.json(OUTPUT),
        has_failed: span.text("langfuse.observation.level") == "ERROR",
        ..ToolUse::default()
    })
}
