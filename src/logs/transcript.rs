//! Builds a log's events, so that each format only has to say where things are.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::engine::event::json::NULL;
use crate::engine::event::{Body, Event, Json, Start, Usage, repo, text, timestamp};
use crate::engine::limits;

/// The calls whose step is remembered: this many at least, and twice as many at most.
const REMEMBERED_CALLS: usize = 16_384;
/// The agent that is charged with a host's own requests.
const HOUSEKEEPER: &str = "housekeeping";
/// The agent that is charged with what another model was asked in the course of a response.
pub const ADVISOR: &str = "advisor";

#[derive(Default)]
pub struct Transcript {
    /// Those that have not been taken yet.
    pub events: VecDeque<Event>,
    /// The log is a single document.
    pub is_one_record: bool,
    /// It is the end of a log that a host is still writing, whose subagents have hooks of their own.
    pub is_live: bool,
    pub agent: Option<String>,
    /// The model response being read.
    pub step: Option<String>,
    /// The model that gave it. Without one, the session's is meant.
    pub model: Option<String>,
    session: String,
    host: &'static str,
    ts: Option<f64>,
    /// The step of each call, by its id.
    calls: FxHashMap<String, Option<String>>,
    older_calls: FxHashMap<String, Option<String>>,
    /// For each session, whether its folder is known.
    started: FxHashMap<String, bool>,
    unnamed_steps: u64,
}

/// An id from a log, which no client can be asked to shorten.
pub fn id(value: &Json) -> Option<String> {
    let id = value.as_str().or(value.as_f64().map(|_| value.raw()))?;
    Some(id[..id.floor_char_boundary(limits::ID_BYTES)].to_string()).filter(|id| !id.is_empty())
}

/// Usage from the counts that add up to the input, those that add up to the output, and the parts of the input that
/// were read from the cache and written to it.
pub fn usage(input: &[&Json], output: &[&Json], cached: &Json, written: &Json) -> Option<Usage> {
    let usage = Usage {
        input_tokens: input.iter().copied().map(count).sum(),
        output_tokens: output.iter().copied().map(count).sum(),
        cached_tokens: count(cached),
        cache_write_tokens: count(written),
        ..Usage::default()
    };
    Some(usage).filter(|usage| *usage != Usage::default())
}

/// A number of tokens.
pub fn count(tokens: &Json) -> u64 {
    tokens.number().map_or(0, |count| (count as u64).min(1 << 30))
}

/// The tokens of reasoning, unless the total shows that the other counts have them already. Providers differ in that.
pub fn thoughts_beyond<'a>(total: &Json, others: &[&Json], thoughts: &'a Json) -> &'a Json {
    let sum = others.iter().filter_map(|count| count.number()).sum();
    if total.number() == Some(sum) { &NULL } else { thoughts }
}

/// Some hosts log a result together with the text that a hook added to it, which would make a repeat look new.
fn without_our_text(mut output: String) -> String {
    if output.ends_with(" (de-monitor)")
        && let Some(start) = ["\nSTOP. ", "\nWRAP UP. ", "\nNOTE. "].iter().filter_map(|word| output.rfind(word)).max()
    {
        // Copilot CLI puts a line of its own before it.
        let is_preamble = |line: &&str| line.contains("Additional guidance from postToolUse");
        let preamble = output[..start].rsplit('\n').next().filter(is_preamble).unwrap_or_default();
        output.truncate(output[..start - preamble.len()].trim_end_matches('\n').len());
    }
    output
}

impl Transcript {
    pub fn new(name: &str, host: &'static str) -> Self {
        Self { session: id(&name.into()).unwrap_or_else(|| "log".into()), host, ..Self::default() }
    }

    /// Sets the session of the events that follow, and starts it if it is new, or first tells its folder.
    pub fn session(&mut self, session: &Json, cwd: &Json, model: &Json) {
        if let Some(session) = id(session) {
            self.session = session;
        }
        if self.started.get(&self.session).is_none_or(|has_folder| !has_folder && cwd.is_string()) {
            self.started.insert(self.session.clone(), cwd.is_string());
            let [cwd, model] = [cwd, model].map(|value| value.as_str().map(String::from));
            self.push(Body::SessionStart(Start { cwd, host: Some(self.host.into()), model, ..Start::default() }));
        }
    }

    /// Adds its Git remote to a session that has just been started.
    pub fn name_repo(&mut self, remote: &Json) {
        if let Some(Event { body: Body::SessionStart(start), .. }) = self.events.back_mut() {
            start.repo = remote.as_str().and_then(repo::name_of_remote);
        }
    }

    /// Sets the time of the events that follow.
    pub fn at(&mut self, time: &Json) {
        self.ts = timestamp(&time.scalar());
    }

    /// Begins a response that the log gives no id.
    pub fn unnamed_step(&mut self) {
        self.unnamed_steps += 1;
        self.step = Some(format!("response-{}", self.unnamed_steps));
    }

    pub fn push(&mut self, body: Body) -> &mut Event {
        let in_step = matches!(body, Body::AssistantMessage { .. } | Body::ToolCall { .. });
        let step = self.step.clone().filter(|_| in_step);
        self.events.push_back_mut(Event {
            agent: self.agent.clone(),
            ts: self.ts,
            step,
            ..Event::new(&self.session, body)
        })
    }

    pub fn message(&mut self, text: String, usage: Option<Usage>) {
        self.push(Body::AssistantMessage { text, usage, model: self.model.clone() });
    }

    /// A request that the host made for itself, as for a summary. It is paid for, but is no step of the agent's work,
    /// so it goes to an agent of its own, in a turn of its own. `name` is the same in every copy of the log.
    pub fn aside(&mut self, name: &str, model: &Json, usage: Option<Usage>) {
        let Some(usage) = usage else { return };
        let response = Body::AssistantMessage { text: String::new(), usage: Some(usage), model: id(model) };
        for (body, id) in [(Body::Compaction, None), (response, id(&name.into())), (Body::turn_end(), None)] {
            let event = self.push(body);
            (event.agent, event.step, event.id) = (Some(HOUSEKEEPER.into()), None, id);
        }
    }

    /// The cost of a response by another agent than the one being read, of which nothing else is known.
    pub fn charge(&mut self, agent: &str, step: Option<String>, model: &Json, usage: Usage) -> &mut Event {
        let event = self.push(Body::AssistantMessage { text: String::new(), usage: Some(usage), model: id(model) });
        event.agent = Some(agent.into());
        event.step = step;
        event
    }

    /// Arguments that come as a string of JSON are parsed.
    pub fn call(&mut self, call_id: &Json, tool: &Json, input: &Json) {
        let parsed = input.as_str().filter(|text| text.starts_with('{')).and_then(|text| text::parse(text).ok());
        let (call_id, tool) = (id(call_id), id(tool).unwrap_or_else(|| "tool".into()));
        if self.calls.len() >= REMEMBERED_CALLS {
            self.older_calls = std::mem::take(&mut self.calls);
        }
        self.calls.extend(call_id.clone().map(|id| (id, self.step.clone())));
        self.push(Body::ToolCall { call_id, tool, input: parsed.unwrap_or_else(|| input.clone()) });
    }

    /// A result whose call is not in the log, which happens where a log was cut or resumed, makes no call.
    pub fn result(&mut self, call_id: &Json, output: Option<String>, error: Option<bool>) {
        let call_id = id(call_id);
        self.about_call(call_id.clone(), Body::result(call_id, output.map(without_our_text), error));
    }

    pub fn exited(&mut self, call_id: &Json, output: Option<String>, exit_code: i32) {
        let (call_id, error) = (id(call_id), Some(exit_code != 0));
        let result = Body::ToolResult {
            call_id: call_id.clone(),
            tool: None,
            input: Json::default(),
            output: output.map(without_our_text),
            error,
            exit_code: Some(exit_code),
        };
        self.about_call(call_id, result);
    }

    /// The user or a policy refused a call. The engine reads from its result whether that says what to do next.
    pub fn refused(&mut self, call_id: &Json) {
        self.about_call(id(call_id), Body::denied(id(call_id), None));
    }

    /// Words from the harness or another agent.
    pub fn nudge(&mut self, text: String) {
        self.push(Body::UserMessage { text, synthetic: true });
    }

    fn about_call(&mut self, call_id: Option<String>, body: Body) {
        let known = |id| self.calls.get(id).or_else(|| self.older_calls.get(id));
        let step = call_id.as_ref().map_or(Some(&self.step), known).cloned();
        let (supplement, step) = (step.is_none(), step.unwrap_or_else(|| self.step.clone()));
        let event = self.push(body);
        (event.step, event.hints.supplement) = (step, supplement);
    }
}
