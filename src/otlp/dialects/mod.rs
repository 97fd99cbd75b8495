//! What each tracing library calls things. One file each, which says only where it differs from the GenAI conventions.

mod adk;
mod claude_code;
mod genai;
mod langchain;
mod langfuse;
mod openinference;
mod openllmetry;
mod strands;

use super::attributes::Attributes;
use super::messages::{OtlpSpan, SpanStatus};
use crate::engine::event::{Json, Usage};

/// The first that knows a span reads it.
const DIALECTS: [&Dialect; 6] = [
    &openinference::DIALECT,
    &langfuse::DIALECT,
    &openllmetry::DIALECT,
    &adk::DIALECT,
    &strands::DIALECT,
    &claude_code::DIALECT,
];

type Names = &'static [&'static str];

pub struct Dialect {
    wrote: fn(SpanView) -> bool,
    pub operation: fn(SpanView) -> Operation,
    /// Its parent is one step of the agent, and only that says whose step it is.
    pub is_in_step: fn(SpanView) -> bool,
    /// Where a session is named, beside `gen_ai.conversation.id`.
    pub session: Names,
    pub model: Names,
    pub usage: fn(SpanView) -> Option<Usage>,
    pub exchange: fn(SpanView) -> Exchange,
    pub call: fn(SpanView) -> ToolUse,
    /// How to make it record arguments and results.
    pub remedy: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Agent,
    Response,
    Call,
    /// It lies in a call, and is the only span to say that the call failed.
    FailedExecution,
    Other,
}

/// What a model was sent last, and what it answered. Each part is `None` or empty if it was not recorded.
#[derive(Default)]
pub struct Exchange {
    pub prompt: Option<String>,
    /// The id of the call whose result came last.
    pub follows: Option<String>,
    pub text: Option<String>,
    /// The ids of the calls that it asks for.
    pub asks: Vec<String>,
}

#[derive(Default)]
pub struct ToolUse {
    pub tool: Option<String>,
    /// As the model gave it.
    pub id: Option<String>,
    /// Anything but an object is taken to have been cut short or blanked out.
    pub input: Option<Json>,
    pub output: Option<Json>,
    /// Its result says so, though the span has no error.
    pub has_failed: bool,
    /// Its framework reports every response, so one came before it.
    pub has_response: bool,
}

#[derive(Clone, Copy)]
pub struct SpanView<'a> {
    pub span: &'a OtlpSpan,
    pub attributes: Attributes<'a>,
}

impl<'a> SpanView<'a> {
    pub fn of(span: &'a OtlpSpan) -> Self {
        Self { span, attributes: Attributes(&span.attributes) }
    }

    pub fn dialect(self) -> &'static Dialect {
        DIALECTS.into_iter().find(|dialect| (dialect.wrote)(self)).unwrap_or(&genai::DIALECT)
    }

    pub fn has_failed(self) -> bool {
        self.span.status.as_ref().is_some_and(SpanStatus::is_error) || self.attributes.has(&["error.type"])
    }

    fn text(self, name: &str) -> String {
        self.attributes.text(&[name]).unwrap_or_default()
    }

    /// From its attributes, else from those of its events.
    fn json_anywhere(self, names: &[&str]) -> Option<Json> {
        let in_events = || self.span.events.iter().rev().find_map(|event| Attributes(&event.attributes).json(names));
        self.attributes.json(names).or_else(in_events)
    }

    fn events(self, name: &'static str) -> impl DoubleEndedIterator<Item = Attributes<'a>> {
        self.span.events.iter().filter(move |event| event.name == name).map(|event| Attributes(&event.attributes))
    }
}

/// From the counts of input, output, tokens read from the cache, and tokens written to it.
fn usage_of(counts: [Option<u64>; 4]) -> Option<Usage> {
    counts[0].or(counts[1])?;
    let [input, output_tokens, cached_tokens, cache_write_tokens] = counts.map(Option::unwrap_or_default);
    // The input should include the cache's part. Where it is too small for that, it is the rest.
    let of_cache = cached_tokens + cache_write_tokens;
    let input_tokens = if input < of_cache { input + of_cache } else { input };
    Some(Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, ..Usage::default() })
}

fn id_in(value: &Json) -> Option<String> {
    value.as_str().filter(|id| !id.is_empty()).map(String::from)
}
