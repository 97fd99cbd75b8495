//! Strands Agents. By default its content is in span events, in Bedrock's form.

use super::{Dialect, Exchange, SpanView, ToolUse, genai, id_in};
use crate::engine::event::Json;
use crate::otlp::attributes::Attributes;

pub const DIALECT: Dialect = Dialect {
    wrote: |span| span.attributes.text(&["gen_ai.system", "gen_ai.provider.name"]).as_deref() == Some("strands-agents"),
    is_in_step: |span| genai::operation(span) != super::Operation::Agent,
    session: &["session.id"],
    exchange,
    call,
    remedy: "Take `gen_ai_unredacted_attributes` out of OTEL_SEMCONV_STABILITY_OPT_IN, or list the messages in it.",
    ..genai::DIALECT
};

fn answer(span: SpanView) -> Option<Json> {
    span.events("gen_ai.choice").next_back()?.json(&["message"])
}

fn text_of(blocks: &Json) -> String {
    Vec::from_iter(blocks.items().filter_map(|block| block["text"].as_str().map(String::from))).join("\n")
}

fn exchange(span: SpanView) -> Exchange {
    let Some(answer) = answer(span).filter(Json::is_array) else { return genai::exchange(span) };
    let last = span.span.events.iter().rfind(|event| event.name.ends_with(".message"));
    let sent = last.and_then(|event| Attributes(&event.attributes).json(&["content"])).unwrap_or_default();
    Exchange {
        prompt: last.filter(|event| event.name == "gen_ai.user.message").map(|_| text_of(&sent)),
        follows: sent.items().filter_map(|block| id_in(&block["toolResult"]["toolUseId"])).last(),
        text: Some(text_of(&answer)),
        asks: answer.items().filter_map(|block| id_in(&block["toolUse"]["toolUseId"])).collect(),
    }
}

fn call(span: SpanView) -> ToolUse {
    let usual = genai::call(span);
    let in_event = || span.events("gen_ai.tool.message").next()?.json(&["content"]);
    ToolUse {
        input: usual.input.or_else(in_event),
        output: usual.output.or_else(|| answer(span)),
        has_failed: span.text("gen_ai.tool.status") == "error",
        ..usual
    }
}
