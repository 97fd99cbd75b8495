//! Reads each span, in whichever dialect it is written. Content ends here.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::dialects::{Dialect, Exchange, Operation, SpanView, ToolUse};
use super::messages::ExportRequest;
use crate::engine::Engine;
use crate::engine::event::{Body, Event, Json, Labels};
use crate::engine::facts::Facts;
use crate::engine::limits;
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::{Fingerprint, Key, Tag, chain, hash};
use crate::engine::session::spans::{CallSpan, Part, ResponseSpan, Span};

const CONVERSATION: &str = "gen_ai.conversation.id";
/// Pydantic AI gives a subagent a conversation of its own, and names the caller's in this.
const ROOT_CONVERSATION: &str = "pydantic_ai.root_conversation_id";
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
    /// It says that the call above it has failed.
    #[serde(default)]
    pub fails_parent: bool,
}

/// It may be stored by name while it waits, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub trace: TraceId,
    pub id: SpanId,
    pub node: Node,
    pub conversation: Option<String>,
    #[serde(default)]
    pub member: Option<Arc<str>>,
    /// What a session is to be told, if anything. Its run is not yet known.
    pub span: Option<Box<Span>>,
}

impl Arrival {
    /// What its trace is assembled under. Each member's part of a trace is apart, so that none can move another's spans.
    pub fn key(&self) -> TraceId {
        self.trace ^ self.member.as_ref().map_or(0, |name| hash(name.as_bytes()).into())
    }

    fn lacks_arguments(&self) -> bool {
        let Some(Part::Call(told)) = self.span.as_ref().map(|span| &span.part) else { return false };
        told.call.fact.call().is_some_and(|call| call.facts.input_unknown)
    }
}

#[derive(Default)]
pub struct Export {
    pub arrivals: Vec<Arrival>,
    /// The cause for each span that cannot be used.
    pub rejected: Vec<&'static str>,
    /// For the calls that came without arguments, what would mend that.
    pub remedies: BTreeSet<&'static str>,
}

/// `member` is the name of the token that it came with, if that is a member's.
pub fn read(request: &ExportRequest, member: Option<&Arc<str>>, engine: &Engine, key: Key) -> Export {
    let mut export = Export::default();
    for resource in &request.resource_spans {
        let attributes = Attributes(resource.resource.as_ref().map_or(&[], |resource| &resource.attributes));
        let label = |name: &&str| Some((name.to_string(), cut(attributes.text(&[name])?, limits::LABEL_BYTES)));
        let labels = Labels::from_iter(LABELS.iter().filter_map(label));
        for span in resource.scope_spans.iter().flat_map(|scope| &scope.spans) {
            let view = SpanView::of(span);
            let reader = Reader { view, dialect: view.dialect(), member, engine, key };
            match reader.arrival(&labels) {
                Ok(arrival) => {
                    export.remedies.extend(arrival.lacks_arguments().then_some(reader.dialect.remedy));
                    export.arrivals.push(arrival);
                }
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
    view: SpanView<'a>,
    dialect: &'static Dialect,
    member: Option<&'a Arc<str>>,
    engine: &'a Engine,
    key: Key,
}

impl Reader<'_> {
    fn arrival(&self, labels: &Labels) -> Result<Arrival, &'static str> {
        let SpanView { span, attributes } = self.view;
        let span_id = |bytes: &[u8]| bytes.try_into().ok().map(SpanId::from_be_bytes);
        let trace = span.trace_id.as_slice().try_into().ok().map(TraceId::from_be_bytes);
        let trace = trace.filter(|id| *id != 0).ok_or("a span's trace id must be 16 bytes, not all zero")?;
        let id = span_id(&span.span_id).filter(|id| *id != 0).ok_or("a span's id must be 8 bytes, not all zero")?;
        let parent = span_id(&span.parent_span_id).or(span.parent_span_id.is_empty().then_some(0));
        let parent = parent.ok_or("a span's parent id must be 8 bytes, or empty")?;
        let [root, own] = [ROOT_CONVERSATION, CONVERSATION].map(|name| attributes.text(&[name]));
        let nested = root.is_some() && root != own;
        let conversation = root.or(own).or_else(|| attributes.text(self.dialect.session));
        if conversation.as_ref().is_some_and(|id| id.len() > limits::ID_BYTES) {
            return Err("gen_ai.conversation.id is over 256 bytes");
        }
        let fingerprint = chain(hash(&span.trace_id), id);
        let operation = (self.dialect.operation)(self.view);
        let (role, part) = self.part(operation, fingerprint)?;
        let agent_name = attributes.text(&["gen_ai.agent.name", "ai.telemetry.functionId"]);
        let agent_name = agent_name.map(|name| cut(name, NAME_BYTES));
        let (start, end, is_in_step) = (self.start(), self.end(), (self.dialect.is_in_step)(self.view));
        let span = part.map(|part| {
            let (agent_name, mut labels) = (agent_name.clone(), labels.clone());
            labels.insert("trace".into(), format!("{trace:032x}"));
            let (remedy, member) = (Some(self.dialect.remedy.into()), self.member.cloned());
            Box::new(Span {
                id: fingerprint,
                remedy,
                member,
                nested,
                agent_name,
                start,
                end,
                labels,
                part,
                ..Span::default()
            })
        });
        let fails_parent = operation == Operation::FailedExecution;
        Ok(Arrival {
            trace,
            id,
            node: Node { parent, role, agent_name, end, is_in_step, fails_parent },
            conversation,
            member: self.member.cloned(),
            span,
        })
    }

    fn start(&self) -> f64 {
        seconds(self.view.span.start_time_unix_nano)
    }

    fn end(&self) -> f64 {
        seconds(self.view.span.end_time_unix_nano).max(self.start())
    }

    fn part(&self, operation: Operation, id: Fingerprint) -> Result<(SpanRole, Option<Part>), &'static str> {
        Ok(match operation {
            Operation::Response => (SpanRole::Response, self.response()),
            // Its usage is the sum of its responses', and is not read.
            Operation::Agent => (SpanRole::Agent, Some(Part::End)),
            Operation::Call => {
                let mut told = (self.dialect.call)(self.view);
                let tool = told.tool.take().filter(|tool| (1..=limits::ID_BYTES).contains(&tool.len()));
                let tool = tool.ok_or("an execute_tool span needs a gen_ai.tool.name of at most 256 bytes")?;
                (SpanRole::Call(self.key.tag(&tool)), Some(self.call(id, tool, told)))
            }
            Operation::FailedExecution | Operation::Other => (SpanRole::Other, None),
        })
    }

    fn facts(&self, ts: f64, body: Body) -> Facts {
        self.engine.digest(Event { ts: Some(ts), ..Event::new("", body) }, self.key, &mut Default::default()).1
    }

    /// `None` for a request that failed and gave nothing, which is no step.
    fn response(&self) -> Option<Part> {
        let (usage, Exchange { prompt, follows, text, asks }) =
            ((self.dialect.usage)(self.view), (self.dialect.exchange)(self.view));
        if self.view.has_failed() && usage.is_none() && text.is_none() && asks.is_empty() {
            return None;
        }
        let model = self.view.attributes.text(self.dialect.model).map(|model| cut(model, limits::ID_BYTES));
        let text_unknown = text.is_none();
        let mut message =
            self.facts(self.end(), Body::AssistantMessage { text: text.unwrap_or_default(), usage, model });
        message.hints.text_unknown = text_unknown;
        Some(Part::Response(Box::new(ResponseSpan {
            message,
            request: prompt.map(|text| (self.key.fingerprint(&text), self.facts(self.start(), Body::user(text)))),
            follows: follows.map(|id| self.key.fingerprint(&id)),
            asks: asks.iter().take(limits::CALLS).map(|id| self.key.fingerprint(id)).collect(),
        })))
    }

    fn call(&self, span: Fingerprint, tool: String, told: ToolUse) -> Part {
        // Arguments that were cut short or blanked out are no object, and would make different calls look the same.
        let input = told.input.filter(Json::is_object);
        let (has_input, failed) = (input.is_some(), told.has_failed || self.view.has_failed());
        let output = told.output.map(|output| output.output_text().unwrap_or_default());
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
        let id = told.id.map(|id| self.key.fingerprint(&id));
        Part::Call(Box::new(CallSpan { id, call, result, has_response: told.has_response }))
    }

    fn error_message(&self) -> Option<String> {
        let thrown =
            self.view.span.events.iter().find_map(|event| Attributes(&event.attributes).text(&["exception.message"]));
        thrown.or_else(|| Some(self.view.span.status.as_ref()?.message.clone()).filter(|message| !message.is_empty()))
    }
}
