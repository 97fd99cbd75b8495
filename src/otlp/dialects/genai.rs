//! The GenAI semantic conventions, version 1.41.0.
//!
//! Names that begin `ai.` are the Vercel AI SDK's from before it took up the conventions.

use super::{Dialect, Exchange, Operation, SpanView, ToolUse, id_in, usage_of};
use crate::engine::event::{Json, Usage};

/// Only the Vercel AI SDK writes these, and it puts each step in a span of its own.
const VERCEL_MARKS: &[&str] = &["gen_ai.client.operation.duration", "gen_ai.execute_tool.duration"];
const PYDANTIC_MARKS: &[&str] = &["gen_ai.agent.call.id"];

pub const DIALECT: Dialect = Dialect {
    wrote: |_| true,
    operation,
    is_in_step: |span| span.attributes.has(VERCEL_MARKS),
    session: &[],
    model: &["gen_ai.response.model", "gen_ai.request.model"],
    usage,
    exchange,
    call,
    remedy: "Have the tracing library record content on spans, such as `gen_ai.tool.call.arguments` and `.result`.",
};

pub fn operation(span: SpanView) -> Operation {
    let name = span.attributes.text(&["gen_ai.operation.name", "ai.operationId"]).unwrap_or_default();
    let without_suffix = name.trim_end_matches(".doGenerate").trim_end_matches(".doStream");
    match without_suffix {
        "chat" | "generate_content" | "text_completion" => Operation::Response,
        "ai.generateText" | "ai.streamText" | "ai.generateObject" | "ai.streamObject" => {
            if without_suffix == name {
                Operation::Agent
            } else {
                Operation::Response
            }
        }
        "invoke_agent" => Operation::Agent,
        // A call that waits for approval has another span when it runs.
        "execute_tool" if span.attributes.has(&["pydantic_ai.tool.deferral.name"]) => Operation::Other,
        "execute_tool" | "ai.toolCall" => Operation::Call,
        _ => Operation::Other,
    }
}

pub fn usage(span: SpanView) -> Option<Usage> {
    let names = [
        &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"][..],
        &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"],
        &[
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.details.cache_read_tokens",
            "ai.usage.inputTokenDetails.cacheReadTokens",
            "ai.usage.cachedInputTokens",
        ],
        &[
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.details.cache_write_tokens",
            "ai.usage.inputTokenDetails.cacheWriteTokens",
        ],
    ];
    usage_of(names.map(|names| span.attributes.count(names)))
}

pub fn exchange(span: SpanView) -> Exchange {
    let output = span.json_anywhere(&["gen_ai.output.messages"]).map(|messages| messages.first()).unwrap_or_default();
    let older_calls = span.attributes.json(&["ai.response.toolCalls"]).unwrap_or_default();
    let text = text_of(&output).or_else(|| span.attributes.text(&["ai.response.text"]));
    let asks = parts(&output, "tool_call").map(|part| id_in(&part["id"]));
    let input = span.json_anywhere(&["gen_ai.input.messages", "ai.prompt.messages"]);
    let last = input.and_then(|messages| messages.items().last()).unwrap_or_default();
    let result = parts(&last, "tool_call_response").chain(parts(&last, "tool-result")).last();
    Exchange {
        prompt: (result.is_none() && last["role"] == "user").then(|| text_of(&last).unwrap_or_default()),
        follows: result.and_then(|part| id_in(&part["id"]).or(id_in(&part["toolCallId"]))),
        text: text.or((!older_calls.is_null()).then(String::new)),
        asks: asks.chain(older_calls.items().map(|call| id_in(&call["toolCallId"]))).flatten().collect(),
    }
}

pub fn call(span: SpanView) -> ToolUse {
    let (attributes, by_name) = (span.attributes, || span.span.name.strip_prefix("execute_tool ").map(String::from));
    ToolUse {
        tool: attributes.text(&["gen_ai.tool.name", "ai.toolCall.name"]).or_else(by_name),
        id: attributes.text(&["gen_ai.tool.call.id", "ai.toolCall.id"]),
        input: attributes.json(&["gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args"]),
        output: attributes.json(&["gen_ai.tool.call.result", "tool_response", "ai.toolCall.result"]),
        has_failed: false,
        has_response: attributes.has(VERCEL_MARKS) || attributes.has(PYDANTIC_MARKS),
    }
}

pub fn parts(message: &Json, kind: &'static str) -> impl Iterator<Item = Json> {
    message["parts"].or(&message["content"]).items().filter(move |part| part["type"] == kind)
}

/// `None` if it was not recorded: some keep a message's shape, and leave out its content.
fn text_of(message: &Json) -> Option<String> {
    let text = |part: Json| part["content"].or(&part["text"]).as_str().map(String::from);
    let texts: Option<Vec<_>> = parts(message, "text").map(text).collect();
    texts.filter(|_| message.is_object()).map(|texts| texts.join("\n"))
}
