//! Google's Agent Development Kit.

use super::{Dialect, Operation, SpanView, ToolUse, genai};

pub const DIALECT: Dialect = Dialect {
    wrote: |span| span.attributes.has(&["gcp.vertex.agent.event_id", "gcp.vertex.agent.invocation_id"]),
    // Parallel calls have their own spans, and one more for all of them.
    operation: |span| {
        if span.text("gen_ai.tool.name") == "(merged tools)" { Operation::Other } else { genai::operation(span) }
    },
    call,
    remedy: "Set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and \
             OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY.",
    ..genai::DIALECT
};

fn call(span: SpanView) -> ToolUse {
    let usual = genai::call(span);
    // Earlier versions use these, and put an empty object in both if content is off.
    let output = span.attributes.json(&["gcp.vertex.agent.tool_response"]).filter(|output| output.raw() != "{}");
    let input = span
        .attributes
        .json(&["gcp.vertex.agent.tool_call_args"])
        .filter(|input| input.raw() != "{}" || output.is_some());
    ToolUse {
        // Where the model gives no id, ADK makes up one for the call and another for the response.
        id: usual.id.filter(|id| !id.starts_with("adk-")),
        input: usual.input.or(input),
        output: usual.output.or(output),
        ..usual
    }
}
