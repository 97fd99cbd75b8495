//! LangChain's own shapes, which several libraries pass on as they are.

use super::{Operation, ToolUse, id_in};

/// Takes a call's result out of its `ToolMessage`, whose id differs each time.
pub fn with_result(call: ToolUse) -> ToolUse {
    let whole = call.output.clone().unwrap_or_default();
    let forms = [&whole, &whole["data"], &whole["kwargs"]];
    let Some(message) = forms.into_iter().find(|form| form["type"] == "tool" && form["tool_call_id"].is_string())
    else {
        return call;
    };
    ToolUse {
        id: call.id.or(id_in(&message["tool_call_id"])),
        output: Some(message["content"].clone()),
        has_failed: message["status"] == "error",
        ..call
    }
}

/// For a chain or an agent. A graph's node is only one step, even if it is named `agent`, and the graph is the agent.
pub fn role_of(declared: Operation, is_in_graph: bool, is_graph: bool) -> Operation {
    match (is_in_graph, is_graph) {
        (true, _) => Operation::Other,
        (false, true) => Operation::Agent,
        (false, false) => declared,
    }
}
