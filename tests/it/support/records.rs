//! Lines as the hosts write them in their logs.

use serde_json::{Value, json};

pub mod claude {
    use super::*;

    pub fn user(text: &str) -> Value {
        json!({"type": "user", "sessionId": "main", "message": {"role": "user", "content": text}})
    }

    /// A response with one call, and its result.
    pub fn step(id: &str, tool: &str, input: Value, output: &str, error: bool) -> [Value; 2] {
        let call = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error});
        [
            json!({"type": "assistant", "sessionId": "main", "message": {"role": "assistant", "id": id, "content": [call]}}),
            json!({"type": "user", "sessionId": "main", "message": {"role": "user", "content": [result]}}),
        ]
    }

    pub fn ran(id: &str, command: &str, output: &str, error: bool) -> [Value; 2] {
        step(id, "Bash", json!({ "command": command }), output, error)
    }
}

pub mod codex {
    use super::*;

    pub fn meta(payload: Value) -> Value {
        json!({"type": "session_meta", "payload": payload})
    }

    pub fn item(payload: Value) -> Value {
        json!({"type": "response_item", "payload": payload})
    }

    pub fn user(text: &str) -> Value {
        item(json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}))
    }

    pub fn ran(id: &str, command: &str, output: &str) -> [Value; 2] {
        let arguments = json!({ "cmd": command }).to_string();
        [
            item(json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments})),
            item(json!({"type": "function_call_output", "call_id": id, "output": output})),
        ]
    }
}

pub mod gemini {
    use super::*;

    pub fn header(session: &str, kind: &str) -> Value {
        json!({"sessionId": session, "projectHash": "p", "kind": kind})
    }

    pub fn ran(id: &str, command: &str, status: &str, output: &str) -> Value {
        let field = if status == "success" { "output" } else { "error" };
        let result = json!([{"functionResponse": {"response": {field: output}}}]);
        let call = json!({"id": id, "name": "run_shell_command", "args": {"command": command}, "status": status, "result": result});
        json!({"id": id, "type": "gemini", "content": "", "toolCalls": [call]})
    }
}
