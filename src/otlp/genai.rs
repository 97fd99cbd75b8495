//! Reads spans by the GenAI semantic conventions, version 1.41.0. Content ends here.
//!
//! Names that begin `ai.` are the Vercel AI SDK's from before it took up the conventions.

use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::messages::{ExportRequest, OtlpSpan, SpanStatus};
use crate::engine::Engine;
use crate::engine::event::{Body, Event, Json, Labels, Usage};
use crate::engine::facts::Facts;
use crate::engine::limits;
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::{Fingerprint, Key, Tag, chain, hash};
use crate::engine::session::spans::{CallSpan, Part, ResponseSpan, Span};

const CONVERSATION: &str = "gen_ai.conversation.id";
/// Pydantic AI gives a subagent a conversation of its own, and names the caller's in this.
const ROOT_CONVERSATION: &str = "pydantic_ai.root_conversation_id";
const TOOL: &[&str] = &["gen_ai.tool.name", "ai.toolCall.name"];
/// Only the Vercel AI SDK writes these, and it puts each step in a span of its own.
const VERCEL_MARKS: &[&str] = &["gen_ai.client.operation.duration", "gen_ai.execute_tool.duration"];
const PYDANTIC_MARKS: &[&str] = &["gen_ai.agent.call.id"];
/// The resource's attributes that become labels.
const LABELS: &[&str] = &[
    "service.name",
    "service.namespace",
    "service.version",
    "deployment.environment.name",
    "deployment.environment",
    "host.name",
];
/// Of an agent's name, which with a few more makes a subagent's id.
const NAME_BYTES: usize = 128;

pub type TraceId = u128;
/// 0 is the parent of a root.
pub type SpanId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SpanRole {
    Agent,
    Response,
    /// With its tool.
    Call(Tag),
    /// It only links the spans below it to those above.
    Other,
}

/// Where a span stands in its trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub parent: SpanId,
    pub role: SpanRole,
    pub agent_name: Option<String>,
    /// Unix seconds.
    pub end: f64,
    /// Its parent is a step, and only that says whose step it is.
    pub is_in_step: bool,
}

/// It may be stored by name while it waits, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub trace: TraceId,
    pub id: SpanId,
    pub node: Node,
    pub conversation: Option<String>,
    /// What a session is to be told, if anything. Its run is not yet known.
    pub span: Option<Box<Span>>,
}

#[derive(Default)]
pub struct Export {
    pub arrivals: Vec<Arrival>,
    /// The cause for each span that cannot be used.
    pub rejected: Vec<&'static str>,
}

pub fn read(request: &ExportRequest, engine: &Engine, key: Key) -> Export {
    let mut export = Export::default();
    for resource in &request.resource_spans {
        let attributes = Attributes(resource.resource.as_ref().map_or(&[], |resource| &resource.attributes));
        let label = |name: &&str| Some((name.to_string(), cut(attributes.text(&[name])?, limits::LABEL_BYTES)));
        let labels = Labels::from_iter(LABELS.iter().filter_map(label));
        for span in resource.scope_spans.iter().flat_map(|scope| &scope.spans) {
            match (Reader { span, attributes: Attributes(&span.attributes), engine, key }).arrival(&labels) {
                Ok(arrival) => export.arrivals.push(arrival),
                Err(cause) => export.rejected.push(cause),
            }
        }
    }
    export
}

fn cut(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text.shrink_to_fit();
    text
}

fn seconds(nanos: u64) -> f64 {
    nanos as f64 / 1e9
}

struct Reader<'a> {
    span: &'a OtlpSpan,
    attributes: Attributes<'a>,
    engine: &'a Engine,
    key: Key,
}

impl Reader<'_> {
    fn arrival(&self, labels: &Labels) -> Result<Arrival, &'static str> {
        let (span, attributes) = (self.span, self.attributes);
        let span_id = |bytes: &[u8]| bytes.try_into().ok().map(SpanId::from_be_bytes);
        let trace = span.trace_id.as_slice().try_into().ok().map(TraceId::from_be_bytes);
        let trace = trace.filter(|id| *id != 0).ok_or("a span's trace id must be 16 bytes, not all zero")?;
        let id = span_id(&span.span_id).filter(|id| *id != 0).ok_or("a span's id must be 8 bytes, not all zero")?;
        let parent = span_id(&span.parent_span_id).or(span.parent_span_id.is_empty().then_some(0));
        let parent = parent.ok_or("a span's parent id must be 8 bytes, or empty")?;
        let [root, own] = [ROOT_CONVERSATION, CONVERSATION].map(|name| attributes.text(&[name]));
        let nested = root.is_some() && root != own;
        let conversation = root.or(own);
        if conversation.as_ref().is_some_and(|id| id.len() > limits::ID_BYTES) {
            return Err("gen_ai.conversation.id is over 256 bytes");
        }
        let fingerprint = chain(hash(&span.trace_id), id);
        let (role, part) = self.part(fingerprint)?;
        let agent_name = attributes.text(&["gen_ai.agent.name", "ai.telemetry.functionId"]);
        let agent_name = agent_name.map(|name| cut(name, NAME_BYTES));
        let (start, end, is_in_step) = (self.start(), self.end(), attributes.has(VERCEL_MARKS));
        let span = part.map(|part| {
            let (agent_name, mut labels) = (agent_name.clone(), labels.clone());
            labels.insert("trace".into(), format!("{trace:032x}"));
            Box::new(Span { id: fingerprint, nested, agent_name, start, end, labels, part, ..Span::default() })
        });
        Ok(Arrival { trace, id, node: Node { parent, role, agent_name, end, is_in_step }, conversation, span })
    }

    fn start(&self) -> f64 {
        seconds(self.span.start_time_unix_nano)
    }

    fn end(&self) -> f64 {
        seconds(self.span.end_time_unix_nano).max(self.start())
    }

    fn part(&self, id: Fingerprint) -> Result<(SpanRole, Option<Part>), &'static str> {
        let operation = self.attributes.text(&["gen_ai.operation.name", "ai.operationId"]).unwrap_or_default();
        let without_suffix = operation.trim_end_matches(".doGenerate").trim_end_matches(".doStream");
        Ok(match without_suffix {
            "chat" | "generate_content" | "text_completion" => (SpanRole::Response, self.response()),
            "ai.generateText" | "ai.streamText" | "ai.generateObject" | "ai.streamObject" => {
                if without_suffix == operation {
                    (SpanRole::Agent, Some(Part::End))
                } else {
                    (SpanRole::Response, self.response())
                }
            }
            // Its usage is the sum of its responses', and is not read.
            "invoke_agent" => (SpanRole::Agent, Some(Part::End)),
            // A call that waits for approval has another span when it runs.
            "execute_tool" if self.attributes.has(&["pydantic_ai.tool.deferral.name"]) => (SpanRole::Other, None),
            "execute_tool" | "ai.toolCall" => {
                let by_name = || self.span.name.strip_prefix("execute_tool ").map(String::from);
                let tool = self.attributes.text(TOOL).or_else(by_name);
                let tool = tool.filter(|tool| (1..=limits::ID_BYTES).contains(&tool.len()));
                let tool = tool.ok_or("an execute_tool span needs a gen_ai.tool.name of at most 256 bytes")?;
                (SpanRole::Call(self.key.tag(&tool)), Some(self.call(id, tool)))
            }
            _ => (SpanRole::Other, None),
        })
    }

    fn facts(&self, ts: f64, body: Body) -> Facts {
        self.engine.digest(Event { ts: Some(ts), ..Event::new("", body) }, self.key, &mut Default::default()).1
    }

    fn has_failed(&self) -> bool {
        self.span.status.as_ref().is_some_and(SpanStatus::is_error) || self.attributes.has(&["error.type"])
    }

    /// `None` for a request that failed and gave nothing, which is no step.
    fn response(&self) -> Option<Part> {
        let (usage, attributes) = (self.usage(), self.attributes);
        let output = attributes.json(&["gen_ai.output.messages"]).map(|messages| messages.first()).unwrap_or_default();
        if self.has_failed() && usage.is_none() && output.is_null() {
            return None;
        }
        let text = text_of(&output).or_else(|| attributes.text(&["ai.response.text"]));
        let older_calls = attributes.json(&["ai.response.toolCalls"]).unwrap_or_default();
        let ids = parts(&output, "tool_call").map(|part| self.id_in(&part, "id"));
        let ids = ids.chain(older_calls.items().map(|call| self.id_in(&call, "toolCallId")));
        let asks = Vec::from_iter(ids.flatten().take(limits::CALLS));
        let model = attributes.text(&["gen_ai.response.model", "gen_ai.request.model"]);
        let model = model.map(|model| cut(model, limits::ID_BYTES));
        let text_unknown = text.is_none() && older_calls.is_null();
        let mut message =
            self.facts(self.end(), Body::AssistantMessage { text: text.unwrap_or_default(), usage, model });
        message.hints.text_unknown = text_unknown;

        let input = attributes.json(&["gen_ai.input.messages", "ai.prompt.messages"]);
        let last = input.and_then(|messages| messages.items().last()).unwrap_or_default();
        let results = parts(&last, "tool_call_response").chain(parts(&last, "tool-result"));
        let result = results.last();
        let follows = result.as_ref().and_then(|part| self.id_in(part, "id").or(self.id_in(part, "toolCallId")));
        let request = (result.is_none() && last["role"] == "user").then(|| text_of(&last).unwrap_or_default());
        let request = request.map(|text| (self.key.fingerprint(&text), self.facts(self.start(), Body::user(text))));
        Some(Part::Response(Box::new(ResponseSpan { message, request, follows, asks })))
    }

    fn id_in(&self, part: &Json, field: &str) -> Option<Fingerprint> {
        part[field].as_str().filter(|id| !id.is_empty()).map(|id| self.key.fingerprint(id))
    }

    fn usage(&self) -> Option<Usage> {
        let [input, output, cached, written] = [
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
        ]
        .map(|names| self.attributes.count(names));
        input.or(output)?;
        let [input, output_tokens, cached_tokens, cache_write_tokens] =
            [input, output, cached, written].map(Option::unwrap_or_default);
        // The input should include the cache's part. Where it is too small for that, it is the rest.
        let of_cache = cached_tokens + cache_write_tokens;
        let input_tokens = if input < of_cache { input + of_cache } else { input };
        Some(Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, ..Usage::default() })
    }

    fn call(&self, span: Fingerprint, tool: String) -> Part {
        let attributes = self.attributes;
        // Arguments that were cut short or blanked out are no object, and would make different calls look the same.
        let input = attributes.json(&["gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args"]);
        let input = input.filter(Json::is_object);
        let (has_input, failed) = (input.is_some(), self.has_failed());
        let output = attributes.json(&["gen_ai.tool.call.result", "tool_response", "ai.toolCall.result"]);
        let output = output.map(|output| output.output_text().unwrap_or_default());
        let output = output.or_else(|| self.error_message().filter(|_| failed)).filter(|_| has_input);
        // A model may give every call the same id.
        let call_id = Some(span.to_string());
        let mut call = self
            .facts(self.start(), Body::ToolCall { call_id: call_id.clone(), tool, input: input.unwrap_or_default() });
        if !has_input && let Fact::Call { call, .. } = &mut call.fact {
            // Nothing shows it to be a repeat, or not to be waiting.
            (call.facts.fingerprint, call.facts.exempt) = (span, true);
        }
        // An unrecorded result is left unsaid, so that no STOP calls it the same as another.
        let result = (output.is_some() || failed || !has_input)
            .then(|| self.facts(self.end(), Body::result(call_id, output, failed.then_some(true))));
        let id = attributes.text(&["gen_ai.tool.call.id", "ai.toolCall.id"]).map(|id| self.key.fingerprint(&id));
        let has_response = attributes.has(VERCEL_MARKS) || attributes.has(PYDANTIC_MARKS);
        Part::Call(Box::new(CallSpan { id, call, result, has_response }))
    }

    fn error_message(&self) -> Option<String> {
        let thrown =
            self.span.events.iter().find_map(|event| Attributes(&event.attributes).text(&["exception.message"]));
        thrown.or_else(|| Some(self.span.status.as_ref()?.message.clone()).filter(|message| !message.is_empty()))
    }
}

fn parts(message: &Json, kind: &'static str) -> impl Iterator<Item = Json> {
    message["parts"].or(&message["content"]).items().filter(move |part| part["type"] == kind)
}

/// `None` if it was not recorded: some keep a message's shape, and leave out its content.
fn text_of(message: &Json) -> Option<String> {
    let text = |part: Json| part["content"].or(&part["text"]).as_str().map(String::from);
    let texts: Option<Vec<_>> = parts(message, "text").map(text).collect();
    texts.filter(|_| message.is_object()).map(|texts| texts.join("\n"))
}
