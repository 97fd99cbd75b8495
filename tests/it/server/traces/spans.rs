//! Runs of an agent as spans, in the shapes that the real frameworks of `tests/otel` give them.

use serde_json::{Value, json};

use crate::support::{Server, with};

pub const JSON: (&str, &str) = ("content-type", "application/json");
/// Of each response: uncached input plus output, and its list price.
pub const TOKENS: u64 = 450;
pub const DOLLARS: f64 = 0.002205;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Only what the conventions require. The agent's span alone names the conversation.
    Plain,
    /// Every span names the conversation.
    Pydantic,
    /// Each step has a span. The agent's span alone names the conversation.
    Vercel,
}

/// A tool, its arguments and its result.
pub type Call = (&'static str, Value, String);

pub fn tests() -> Call {
    ("bash", json!({"command": "pytest"}), "12 passed in 0.5s".into())
}

pub fn stuck() -> Vec<Vec<Call>> {
    vec![vec![tests()]; 12]
}

/// Without its edits it is the stuck run.
pub fn healthy() -> Vec<Vec<Call>> {
    let edit = |n: usize| {
        let input =
            json!({"path": format!("src/zanzibar{n}.py"), "old_string": "tide", "new_string": format!("ebb{n}")});
        ("edit_file", input, "ok".into())
    };
    (0..8).flat_map(|n| [vec![edit(2 * n), edit(2 * n + 1)], vec![tests()]]).collect()
}

pub fn attributes(pairs: Value) -> Value {
    let any = |value: &Value| match value {
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        structure => json!({"stringValue": structure.to_string()}),
    };
    let pairs = pairs.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    pairs.map(|(key, value)| json!({"key": key, "value": any(value)})).collect()
}

pub fn request(spans: &[Value]) -> Value {
    let resource =
        json!({"attributes": attributes(json!({"service.name": "hotel", "process.command_line": "secret"}))});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})
}

pub fn export(server: &Server, spans: &[Value]) {
    let reply = server.try_request("POST", "/v1/traces", &[JSON], request(spans).to_string().as_bytes());
    assert_eq!(reply.unwrap(), (200, json!({})));
}

pub struct Trace {
    pub id: String,
    shape: Shape,
    conversation: Option<String>,
    /// In the order in which they end.
    pub spans: Vec<Value>,
    /// The attributes that are not recorded.
    pub without: &'static [&'static str],
    last_id: u64,
    seconds: u64,
}

impl Trace {
    /// Traces follow one another in time by their numbers.
    pub fn new(number: u64, shape: Shape, conversation: Option<&str>) -> Self {
        let (id, conversation) = (format!("{number:032x}"), conversation.map(String::from));
        Self {
            id,
            shape,
            conversation,
            spans: Vec::new(),
            without: &[],
            last_id: 0,
            seconds: 1_800_000_000 + number * 1000,
        }
    }

    pub fn of(number: u64, shape: Shape, conversation: Option<&str>, steps: &[Vec<Call>]) -> Self {
        let mut trace = Self::new(number, shape, conversation);
        trace.run(0, steps);
        trace
    }

    /// A span's id and its start.
    pub fn begin(&mut self) -> (u64, u64) {
        (self.last_id, self.seconds) = (self.last_id + 1, self.seconds + 1);
        (self.last_id, self.seconds)
    }

    pub fn end(&mut self, (id, start): (u64, u64), parent: u64, operation: &str, pairs: Value) {
        let mut pairs = with(pairs, json!({"gen_ai.operation.name": operation}));
        if self.shape == Shape::Pydantic || (operation == "invoke_agent" && parent == 0) {
            pairs["gen_ai.conversation.id"] = json!(self.conversation);
        }
        match (self.shape, operation) {
            (Shape::Pydantic, _) => pairs["gen_ai.agent.call.id"] = json!("run"),
            (Shape::Vercel, "chat") => pairs["gen_ai.client.operation.duration"] = json!(1),
            (Shape::Vercel, "execute_tool") => pairs["gen_ai.execute_tool.duration"] = json!(1),
            _ => {}
        }
        self.without.iter().for_each(|name| pairs[name] = Value::Null);
        self.seconds += 1;
        self.spans.push(json!({
            "traceId": self.id, "spanId": format!("{id:016x}"), "name": operation, "attributes": attributes(pairs),
            "parentSpanId": if parent == 0 { String::new() } else { format!("{parent:016x}") },
            "startTimeUnixNano": format!("{start}000000000"), "endTimeUnixNano": format!("{}000000000", self.seconds),
        }));
    }

    pub fn usage(responses: usize) -> Value {
        json!({
            "gen_ai.request.model": "claude-sonnet-4-5",
            "gen_ai.usage.input_tokens": 1000 * responses, "gen_ai.usage.output_tokens": 50 * responses,
            "gen_ai.usage.cache_read.input_tokens": 600 * responses,
            "gen_ai.usage.cache_creation.input_tokens": 100 * responses,
        })
    }

    /// The steps, and then an answer. The tool `delegate` runs a subagent, which runs the tests once.
    pub fn run(&mut self, parent: u64, steps: &[Vec<Call>]) {
        let agent = self.begin();
        let mut last = json!({"role": "user", "parts": [{"type": "text", "content": "Mend the zanzibar tables."}]});
        for calls in steps.iter().chain([&Vec::new()]) {
            let step = (self.shape == Shape::Vercel).then(|| self.begin());
            let (above, chat) = (step.unwrap_or(agent).0, self.begin());
            let ids = Vec::from_iter((0..calls.len()).map(|place| format!("call-{}-{place}", chat.0)));
            let mut parts = Vec::from_iter(ids.iter().map(|id| json!({"type": "tool_call", "id": id})));
            parts.extend(
                calls.is_empty().then(|| json!({"type": "text", "content": "The zanzibar tables are mended."})),
            );
            let messages = json!({"gen_ai.input.messages": [last], "gen_ai.output.messages": [{"parts": parts}]});
            self.end(chat, above, "chat", with(Self::usage(1), messages));
            let begun = Vec::from_iter(calls.iter().map(|_| self.begin()));
            for (((tool, input, output), id), span) in calls.iter().zip(&ids).zip(begun).rev() {
                if *tool == "delegate" {
                    self.run(span.0, &[vec![tests()]]);
                }
                let pairs = json!({
                    "gen_ai.tool.name": tool, "gen_ai.tool.call.id": id,
                    "gen_ai.tool.call.arguments": input, "gen_ai.tool.call.result": output,
                });
                self.end(span, above, "execute_tool", pairs);
            }
            last = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": ids.last()}]});
            step.into_iter().for_each(|step| self.end(step, agent.0, "agent_step", json!({})));
        }
        let name = json!({"gen_ai.agent.name": if parent == 0 { "mender" } else { "tester" }});
        self.end(agent, parent, "invoke_agent", with(Self::usage(steps.len() + 1), name));
    }
}
