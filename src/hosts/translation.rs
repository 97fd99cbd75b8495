//! Merges what a hook says now with what the transcript says of the last few responses.
//!
//! The transcript's events name their steps and calls, so the engine takes each once however often it is sent.

use super::Extras;
use crate::engine::event::Json;
use crate::engine::event::wire;
use crate::engine::event::{Body, Ending, Event, Field, Hints, Start, Usage};
use crate::logs::ADVISOR;

/// More than a few responses can hold.
const MAX_NOTES: usize = 2000;

pub struct Translation {
    pub events: Vec<Event>,
    /// The transcript's events that have not been added yet.
    pub notes: Vec<Event>,
    /// What every event has in common.
    pub common: Event,
    /// What the transcript's responses have asked of an advisor.
    consultations: Vec<Event>,
    start: Start,
    /// The model that a subagent's payload names, which is not the session's.
    subagents_model: Option<String>,
    /// The error that the transcript ends on.
    failure: Option<Event>,
    /// The prompt is a stop hook's message.
    pub is_from_stop_hook: bool,
    /// Whoever sent the payload would pass on a text that sends the agent back.
    sends_back: bool,
}

/// The response that ends a turn, as far as the transcript has it.
#[derive(Default)]
struct LastWord {
    text: Option<String>,
    usage: Option<Usage>,
    model: Option<String>,
}

/// A call as a hook tells of it.
pub struct HookCall {
    pub id: Option<String>,
    pub tool: String,
    pub input: Json,
    /// Its output and whether it failed, once it has run.
    pub result: Option<(Option<String>, Option<bool>)>,
}

/// An id or a tool's name.
pub fn name(value: &Json) -> Option<String> {
    Field::of(value).id("id").ok().flatten()
}

fn call_id(event: &Event) -> Option<&String> {
    match &event.body {
        Body::ToolCall { call_id, .. } | Body::ToolResult { call_id, .. } => call_id.as_ref(),
        _ => None,
    }
}

/// The calls of the last response that have no result yet: each id, tool and input.
pub fn running(notes: &[Event]) -> impl Iterator<Item = (&Option<String>, &str, &Json)> {
    let last = notes.last().map(|note| &note.step);
    let answered =
        move |id| notes.iter().any(|note| matches!(&note.body, Body::ToolResult { call_id, .. } if call_id == id));
    notes.iter().filter(move |note| Some(&note.step) == last).filter_map(move |note| match &note.body {
        Body::ToolCall { call_id, tool, input } if !answered(call_id) => Some((call_id, tool.as_str(), input)),
        _ => None,
    })
}

/// A transcript may have a response in pieces. Returns whether these are two, in which case `earlier` now has both.
fn merge_pieces(earlier: &mut Body, later: &mut Body) -> bool {
    let (
        Body::AssistantMessage { text, usage, model },
        Body::AssistantMessage { text: later_text, usage: later_usage, model: later_model },
    ) = (earlier, later)
    else {
        return false;
    };
    if later_text.len() > text.len() {
        std::mem::swap(text, later_text);
    }
    *usage = later_usage.or(*usage);
    *model = later_model.take().or(model.take());
    true
}

impl HookCall {
    /// From the fields that Claude Code, Codex and Gemini CLI share.
    pub fn new(fields: &Json) -> Result<Self, &'static str> {
        let tool = name(&fields["tool_name"]).ok_or("it names no tool")?;
        Ok(Self { id: name(&fields["tool_use_id"]), tool, input: fields["tool_input"].clone(), result: None })
    }
}

impl Translation {
    pub fn new(host: &str, remedy: &str, extras: Extras, now: f64) -> Self {
        let read = |note| wire::event(&note).ok();
        let mut notes = Vec::from_iter(extras.transcript.items().take(MAX_NOTES).filter_map(read));
        let failure = notes.pop_if(|last| matches!(last.body, Body::TurnEnd(_)));
        let notes = notes.into_iter().filter(|note| note.step.is_some());
        let (consultations, notes) = notes.partition(|note| note.agent.as_deref() == Some(ADVISOR));
        let common = Event {
            agent: name(&Json::of(&extras.agent)),
            ts: Some(now),
            can_inject: false,
            labels: wire::labels(extras.labels.shallow()).unwrap_or_default(),
            hints: Hints { hosted: true, ..Hints::default() },
            ..Event::new("", Body::Poll)
        };
        Self {
            events: Vec::new(),
            notes,
            consultations,
            common,
            subagents_model: None,
            failure,
            is_from_stop_hook: extras.is_from_stop_hook,
            sends_back: extras.sends_back,
            start: Start {
                host: Some(host.into()),
                repo: extras.repo,
                user: name(&Json::of(&extras.user)),
                remedy: Some(remedy.into()),
                budget: extras.budget,
                mode: extras.mode,
                profile: name(&Json::of(&extras.profile)),
                ..Start::default()
            },
        }
    }

    /// Names the session. It is started with every payload, so that a server that missed the first knows it all the same.
    pub fn open(&mut self, session: &Json, agent: &Json, cwd: &Json, model: &Json) -> Result<(), &'static str> {
        self.common.session = name(session).ok_or("it names no session")?;
        self.common.agent = self.common.agent.take().or(name(agent));
        let mut model = model.as_str().map(String::from);
        self.subagents_model = model.take_if(|_| self.common.agent.is_some());
        let start = Start { cwd: cwd.as_str().map(String::from), model, ..self.start.clone() };
        self.push(Body::SessionStart(start)).agent = None;
        self.common.labels.clear();
        for Event { body, step, .. } in std::mem::take(&mut self.consultations) {
            self.add_consultation(body, step);
        }
        Ok(())
    }

    /// Another model's response, which is paid for and is no step of the agent's. Under one `name` it counts once.
    pub fn add_consultation(&mut self, response: Body, name: Option<String>) {
        for (body, step) in [(response, name), (Body::turn_end(), None)] {
            self.events.push(Event { body, step, agent: Some(ADVISOR.into()), ..self.common.clone() });
        }
    }

    pub fn push(&mut self, mut body: Body) -> &mut Event {
        if let Body::AssistantMessage { usage: Some(_), model: model @ None, .. } = &mut body {
            model.clone_from(&self.subagents_model);
        }
        self.events.push_mut(Event { body, ..self.common.clone() })
    }

    /// The host passes the reply to this payload on to the model.
    pub fn deliver(&mut self) {
        let can_carry = |last: &&mut Event| {
            last.agent == self.common.agent && matches!(last.body, Body::ToolResult { .. } | Body::UserMessage { .. })
        };
        match self.events.last_mut().filter(can_carry) {
            Some(last) => last.can_inject = true,
            None => self.push(Body::Poll).can_inject = true,
        }
    }

    /// The transcript's response that made a call.
    pub fn step_of(&self, id: Option<&String>) -> Option<String> {
        let made = |note: &&Event| matches!(note.body, Body::ToolCall { .. }) && id.is_some() && call_id(note) == id;
        self.notes.iter().find(made)?.step.clone()
    }

    /// The model of the transcript's latest response, for a host whose payloads name none.
    pub fn last_model(&self) -> Option<String> {
        self.notes.iter().rev().find_map(|note| match &note.body {
            Body::AssistantMessage { model, .. } => model.clone(),
            _ => None,
        })
    }

    /// Whether the transcript says that a call failed.
    pub fn error_of(&self, id: Option<&String>) -> Option<bool> {
        self.notes.iter().filter(|note| id.is_some() && call_id(note) == id).find_map(|note| match note.body {
            Body::ToolResult { error, .. } => error,
            _ => None,
        })
    }

    /// Adds calls of one response, named `step` if the transcript has it, after the responses before it.
    pub fn calls(&mut self, calls: Vec<HookCall>, step: Option<String>, passed_over: fn(&Body) -> bool) {
        self.catch_up(step.as_ref(), passed_over);
        let mut results = Vec::new();
        for HookCall { id, tool, input, result } in calls {
            let told = || (Some(tool.clone()), input.clone());
            let (known_tool, known_input) =
                if id.is_none() && result.is_some() { told() } else { (None, Json::default()) };
            // Without an id, announcing it again would look like a repeat.
            if id.is_some() || result.is_none() {
                self.push(Body::ToolCall { call_id: id.clone(), tool, input }).step = step.clone();
            }
            results.extend(result.map(|(output, error)| Body::ToolResult {
                call_id: id,
                tool: known_tool,
                input: known_input,
                output,
                error,
                exit_code: None,
            }));
        }
        self.add_response(step.as_ref(), results, passed_over);
    }

    /// Adds the transcript's responses that made calls, up to `step`.
    pub fn catch_up(&mut self, step: Option<&String>, passed_over: fn(&Body) -> bool) {
        let calls = self.notes.iter().filter(|note| matches!(note.body, Body::ToolCall { .. }));
        let mut steps: Vec<_> =
            calls.filter_map(|note| note.step.clone()).take_while(|name| Some(name) != step).collect();
        steps.dedup();
        steps.iter().for_each(|step| self.add_response(Some(step), Vec::new(), passed_over));
    }

    /// Calls come first: they tell the engine which of its steps has this name. The hook's results come before the
    /// transcript's, as the first to arrive is the one that counts.
    fn add_response(&mut self, step: Option<&String>, results: Vec<Body>, passed_over: fn(&Body) -> bool) {
        let noted = self
            .notes
            .extract_if(.., |note| note.step.as_ref() == step)
            .map(|note| note.body)
            .filter(|body| !passed_over(body));
        let mut bodies: Vec<_> =
            results.into_iter().map(|body| (body, false)).chain(noted.map(|body| (body, true))).collect();
        bodies.sort_by_key(|(body, _)| match body {
            Body::ToolCall { .. } => 0,
            Body::AssistantMessage { .. } => 1,
            Body::ToolResult { .. } => 2,
            _ => 3,
        });
        bodies.dedup_by(|(later, _), (earlier, _)| merge_pieces(earlier, later));
        for (body, noted) in bodies {
            let supplement = noted && !matches!(body, Body::ToolCall { .. });
            let event = self.push(body);
            (event.step, event.hints.supplement) = (step.cloned(), supplement);
        }
    }

    /// The transcript's last response, if it made no call.
    fn last_word(&self) -> LastWord {
        let last = self.notes.last().and_then(|note| note.step.as_ref());
        let mut word = LastWord::default();
        for note in self.notes.iter().filter(|note| note.step.as_ref() == last) {
            let Body::AssistantMessage { text, usage, model } = &note.body else { return LastWord::default() };
            word = LastWord {
                text: Some(text.clone()).filter(|text| !text.is_empty()).or(word.text),
                usage: usage.or(word.usage),
                model: model.clone().or(word.model),
            };
        }
        word
    }

    /// Adds the usage of a closing response that reached the transcript only after its turn had ended.
    pub fn add_late_usage(&mut self) {
        if let LastWord { usage: usage @ Some(_), model, .. } = self.last_word() {
            self.push(Body::AssistantMessage { text: String::new(), usage, model }).hints.supplement = true;
        }
    }

    /// Ends the turn with its closing text.
    pub fn finish(&mut self, text: &Json, passed_over: fn(&Body) -> bool) {
        let LastWord { text: noted, usage, model } = self.last_word();
        self.catch_up(None, passed_over);
        let text = text.as_str().map(String::from).or(noted).unwrap_or_default();
        self.push(Body::AssistantMessage { text, usage, model });
        self.push(Body::turn_end());
    }

    /// Says of the turn's end that has just been added that the host can give the model one more response.
    pub fn offer_to_continue(&mut self) {
        if let Some(Event { body: Body::TurnEnd(Ending { can_continue, .. }), can_inject, .. }) = self.events.last_mut()
        {
            *can_continue = self.sends_back;
            *can_inject = self.sends_back;
        }
    }

    /// For a host that tells of an error only in its transcript.
    pub fn add_failure(&mut self) {
        if let Some(Event { body, .. }) = self.failure.take() {
            self.push(body);
        }
    }
}

/// For hosts whose transcript tells of nothing that their hooks tell differently.
pub fn none(_: &Body) -> bool {
    false
}
