//! From the spans of a trace to events: each once, in its agent, turn and step.
//!
//! A span is reported when it has ended, may come twice, and may overtake others. What is known of that is part of the
//! session, so it holds across restarts and replicas. Order is evidence: edit, test, edit, test is healthy, and the same
//! spans with the edits missing are a loop. So a span that comes after its successors is counted and not judged, and
//! where one is known to be missing, what follows gets the clean slate of a new turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::event::{Labels, Start};
use crate::engine::facts::Facts;
use crate::engine::limits::{self, push_capped};
use crate::engine::read::fact::Fact;
use crate::engine::read::fingerprint::{Fingerprint, Key};
use crate::engine::read::output::OutputFacts;
use crate::engine::read::prompt::Prompt;
use crate::engine::signals::{FamilySet, Taken};

const HOST: &str = "opentelemetry";
const AGENT_LABEL: &str = "gen_ai.agent.name";

/// A span without its content.
#[apply(stored)]
pub struct Span {
    pub id: Fingerprint,
    pub trace: Fingerprint,
    pub run: AgentRun,
    /// It is known to be a subagent's.
    pub nested: bool,
    pub agent_name: Option<String>,
    /// Unix seconds.
    pub start: f64,
    pub end: f64,
    pub labels: Labels,
    /// How to make its library record what it leaves out.
    pub remedy: Option<String>,
    /// As [`Facts::member`].
    pub member: Option<Arc<str>>,
    pub part: Part,
}

/// One invocation of an agent, known by the span that holds it. Spans that none holds all have the default.
#[apply(stored)]
#[derive(Copy)]
pub struct AgentRun {
    pub trace: Fingerprint,
    pub span: u64,
}

/// Stored by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Response(Box<ResponseSpan>),
    Call(Box<CallSpan>),
    /// The run is over. This may be said again.
    #[default]
    End,
}

#[apply(stored)]
pub struct ResponseSpan {
    pub message: Facts,
    /// The user's message, if that is the last that the model was sent, with a fingerprint of its text.
    pub request: Option<(Fingerprint, Facts)>,
    /// The id of a call, if its result is the last that the model was sent.
    pub follows: Option<Fingerprint>,
    /// The ids of the calls that it asks for, if they were recorded.
    pub asks: Vec<Fingerprint>,
}

#[apply(stored)]
pub struct CallSpan {
    /// As the model gave it.
    pub id: Option<Fingerprint>,
    pub call: Facts,
    pub result: Option<Facts>,
    /// Its framework reports every response, so one came before it.
    pub has_response: bool,
}

impl CallSpan {
    pub fn fail(&mut self, end: f64) {
        let Fact::Call { id, .. } = self.call.fact else { return };
        let unknown = || at(end, Fact::Result { id, call: None, output: OutputFacts::default() });
        if let Fact::Result { output, .. } = &mut self.result.get_or_insert_with(unknown).fact {
            output.error = Some(true);
        }
    }
}

/// What a session has had of spans.
#[apply(stored)]
pub struct Spans {
    seen: Vec<Fingerprint>,
    /// The latest.
    traces: Vec<Fingerprint>,
    /// The steps that a response began, and those that a call did.
    responses: u64,
    bare_steps: u64,
    main: Option<AgentLane>,
    subagents: Vec<AgentLane>,
}

/// Where one agent stands.
#[apply(stored)]
struct AgentLane {
    agent: Option<String>,
    run: AgentRun,
    ended: bool,
    request: Option<Fingerprint>,
    step: SpanStep,
}

#[apply(stored)]
struct SpanStep {
    name: Fingerprint,
    start: f64,
    /// When the last of its calls ended.
    calls_end: f64,
    has_response: bool,
    asks: Vec<Fingerprint>,
    calls: Vec<Made>,
    /// A call has come that is of no known step.
    is_broken: bool,
}

#[apply(stored)]
struct Made {
    id: Option<Fingerprint>,
    input: Option<Fingerprint>,
}

impl SpanStep {
    fn begun_by(span: &Span) -> Self {
        Self { name: span.id, start: span.start, ..Self::default() }
    }

    fn has_call(&self, id: Fingerprint) -> bool {
        self.asks.contains(&id) || self.calls.iter().any(|made| made.id == Some(id))
    }

    fn lacks_spans(&self) -> bool {
        self.is_broken || self.calls.len() < self.asks.len()
    }
}

impl Spans {
    /// The responses and calls that are remembered.
    pub fn count(&self) -> usize {
        self.seen.len()
    }

    pub fn traces(&self) -> &[Fingerprint] {
        &self.traces
    }

    pub fn has(&self, span: &Span) -> bool {
        span.part != Part::End && self.seen.contains(&span.id)
    }

    /// Whether a step that `first` begins adds to the total. A call that overtook its response begins the same step as
    /// that does, so the total is the greater of the two kinds, not their sum.
    pub fn count_step(&mut self, first: &Fact) -> bool {
        let before = self.responses.max(self.bare_steps);
        *(if matches!(first, Fact::Message { .. }) { &mut self.responses } else { &mut self.bare_steps }) += 1;
        self.responses.max(self.bare_steps) > before
    }

    /// Whether it is the end of a run that is open here.
    pub fn is_ended_by(&self, span: &Span) -> bool {
        let mut lanes = self.main.iter().chain(&self.subagents);
        span.part == Part::End && lanes.any(|lane| lane.run == span.run && !lane.ended)
    }

    /// The events that a span stands for: none if it has been seen.
    pub fn events(&mut self, span: &Span) -> Vec<Facts> {
        if self.has(span) {
            return Vec::new();
        }
        if span.part != Part::End {
            push_capped(&mut self.seen, span.id, limits::SPAN_IDS);
            self.traces.retain(|trace| *trace != span.trace);
            push_capped(&mut self.traces, span.trace, limits::TRACES);
        }
        let (agent, mut events) = self.follow(span);
        if span.part != Part::End && self.seen.len() == 1 {
            let start = Box::new(Start { host: Some(HOST.into()), remedy: span.remedy.clone(), ..Start::default() });
            events.insert(0, at(span.start, Fact::Start { start, folder: None }));
        }
        if let Some(first) = events.first_mut() {
            first.labels.clone_from(&span.labels);
            let name = span.agent_name.clone().filter(|_| agent.is_none() && !span.nested);
            first.labels.extend(name.map(|name| (AGENT_LABEL.into(), name)));
        }
        for facts in &mut events {
            (facts.can_inject, facts.hints.traced) = (false, true);
            facts.member.clone_from(&span.member);
            if !matches!(facts.fact, Fact::Start { .. }) {
                facts.agent.clone_from(&agent);
            }
        }
        events
    }

    fn follow(&mut self, span: &Span) -> (Option<String>, Vec<Facts>) {
        let known = self.main.iter_mut().chain(&mut self.subagents).find(|lane| lane.run == span.run);
        match (&span.part, known) {
            (Part::End, Some(lane)) if !lane.ended => {
                lane.ended = true;
                (lane.agent.clone(), vec![at(span.end, Fact::TurnEnd)])
            }
            (Part::End, _) => (None, Vec::new()),
            (Part::Call(call), None) if call.has_response => (None, counted(span)),
            (_, Some(lane)) => (lane.agent.clone(), lane.take(span, false)),
            (_, None) => {
                let lane = self.lane_for_new_run(span);
                (lane.agent.clone(), lane.take(span, true))
            }
        }
    }

    /// A run that begins while the main agent's is open in the same trace is a subagent's, or runs beside it.
    fn lane_for_new_run(&mut self, span: &Span) -> &mut AgentLane {
        let is_open = |main: &AgentLane| !main.ended && main.run.trace == span.run.trace;
        if !span.nested && !self.main.as_ref().is_some_and(is_open) {
            return self.main.get_or_insert_default();
        }
        if self.subagents.len() >= limits::AGENTS {
            self.subagents.remove(self.subagents.iter().position(|lane| lane.ended).unwrap_or(0));
        }
        let name = span.agent_name.as_deref().unwrap_or("agent");
        let agent = Some(format!("{name}-{:08x}", span.run.span as u32));
        self.subagents.push_mut(AgentLane { agent, ..AgentLane::default() })
    }
}

impl AgentLane {
    fn take(&mut self, span: &Span, is_new_run: bool) -> Vec<Facts> {
        if span.start < self.step.start {
            // What it did may explain what has been seen since.
            self.step.is_broken = true;
            return counted(span);
        }
        match &span.part {
            Part::Response(response) => self.take_response(span, response, is_new_run),
            Part::Call(call) => self.take_call(span, call, is_new_run),
            Part::End => Vec::new(),
        }
    }

    fn take_response(&mut self, span: &Span, response: &ResponseSpan, is_new_run: bool) -> Vec<Facts> {
        let ResponseSpan { message, request, follows, asks } = response;
        let goes_on = !self.step.lacks_spans()
            && match (follows, request) {
                // A loop of the user's own may start a run for each step.
                (Some(call), _) => self.step.has_call(*call),
                (None, Some((text, _))) => !is_new_run && self.request == Some(*text) && !self.step.calls.is_empty(),
                // A response with no call is the last of its turn, unless the call is missing.
                (None, None) => !is_new_run && !self.step.calls.is_empty(),
            };
        let mut events = Vec::new();
        if !goes_on {
            self.request = request.as_ref().map(|(text, _)| *text);
            events.push(request.as_ref().map_or_else(|| new_turn(span), |(_, request)| request.clone()));
        }
        (self.run, self.ended) = (span.run, false);
        self.step = SpanStep { has_response: true, asks: asks.clone(), ..SpanStep::begun_by(span) };
        events.push(Facts { step: Some(self.step.name), ..message.clone() });
        events
    }

    fn take_call(&mut self, span: &Span, told: &CallSpan, is_new_run: bool) -> Vec<Facts> {
        let step = &mut self.step;
        let was_asked = told.id.filter(|_| !step.asks.is_empty() && !is_new_run).map(|id| step.asks.contains(&id));
        if was_asked == Some(false) {
            step.is_broken = true;
            return counted(span);
        }
        let input = told.call.fact.call().map(|call| call.facts.fingerprint);
        let is_repeat = step.calls.iter().any(|made| made.input == input);
        let joins = was_asked.is_some() || span.start < step.calls_end || (step.has_response && !is_repeat);
        let mut events = Vec::new();
        if is_new_run || !joins {
            // Where every response is reported, a call that joins none shows that one is missing.
            events.extend((is_new_run || step.is_broken || told.has_response).then(|| new_turn(span)));
            *step = SpanStep::begun_by(span);
        }
        step.calls_end = step.calls_end.max(span.end);
        push_capped(&mut step.calls, Made { id: told.id, input }, limits::CALLS);
        (self.run, self.ended) = (span.run, false);
        let parts = [Some(&told.call), told.result.as_ref()].into_iter().flatten();
        events.extend(parts.map(|facts| Facts { step: Some(self.step.name), ..facts.clone() }));
        events
    }
}

fn at(ts: f64, fact: Fact) -> Facts {
    Facts { ts: Some(ts), fact, ..Facts::default() }
}

/// Its words are not known, and may have allowed anything.
fn new_turn(span: &Span) -> Facts {
    let (prompt, mut taken) = (Prompt::new("", Key::default()), Taken::default());
    taken.add_prompt(&prompt, FamilySet::all());
    Facts { taken: Some(Box::new(taken)), ..at(span.start, Fact::Request(Box::new(prompt.request))) }
}

/// A span's events, for the totals alone.
fn counted(span: &Span) -> Vec<Facts> {
    let mut events = match &span.part {
        Part::Response(response) => vec![response.message.clone()],
        Part::Call(told) => [Some(&told.call), told.result.as_ref()].into_iter().flatten().cloned().collect(),
        Part::End => Vec::new(),
    };
    events.iter_mut().for_each(|facts| facts.hints.only_counts = true);
    events
}
