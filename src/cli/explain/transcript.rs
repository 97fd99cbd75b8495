//! A session's content, shortened, beside what the engine made of each part.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::cli::excerpt;
use crate::engine::Engine;
use crate::engine::event::{Body, Event, Usage};
use crate::engine::history::Call;
use crate::engine::read::fingerprint::Key;
use crate::engine::read::orders::Directive;
use crate::engine::read::prompt::Prompt;
use crate::engine::session::Session;
use crate::engine::session::verdict::Verdict;
use crate::replay::ReplayedSession;

const CHARACTERS: usize = 200;
const CHARACTERS_IN_FOCUS: usize = 2000;
/// Events of this many entries ago may still get their results.
const OPEN_ENTRIES: usize = 2000;

pub struct Transcript {
    replayed: ReplayedSession,
    pub entries: Vec<Entry>,
    /// Each signal that was read.
    pub sightings: BTreeSet<Sighting>,
    /// For each signal, when it held health lowest.
    pub low_points: BTreeMap<String, LowPoint>,
    /// Each response's usage, after the number of its event.
    pub usage: Vec<(u64, Usage)>,
}

pub struct Entry {
    pub agent: Option<String>,
    /// The session's events and turns so far, and its agent's steps.
    pub event: u64,
    pub turn: u32,
    pub step: u32,
    pub what: What,
}

pub enum What {
    Prompt {
        text: String,
        orders: Vec<Directive>,
        synthetic: bool,
    },
    Reply(String),
    Call(Box<MadeCall>),
    /// What ended a turn.
    Error(&'static str),
}

pub struct MadeCall {
    /// Among the session's calls.
    pub number: u64,
    pub text: String,
    pub result: Option<String>,
    /// As history last had it.
    pub known: Call,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Sighting {
    pub signal: String,
    pub agent: Option<String>,
    pub step: u32,
    /// Among its agent's calls. `None` if it was read in the step as a whole.
    pub call: Option<u32>,
}

pub struct LowPoint {
    pub health: f64,
    pub call: u64,
    pub detail: String,
}

impl Entry {
    pub fn call(&self) -> Option<&MadeCall> {
        if let What::Call(call) = &self.what { Some(call) } else { None }
    }
}

impl Transcript {
    /// In order of first appearance. The call numbered `focus` is kept at length.
    pub fn all(engine: &Engine, events: impl Iterator<Item = Event>, focus: Option<u64>) -> Vec<Self> {
        let (mut transcripts, mut places) = (Vec::<Self>::new(), FxHashMap::default());
        for event in events {
            let place = *places.entry(event.session.clone()).or_insert(transcripts.len());
            if place == transcripts.len() {
                transcripts.push(Self {
                    replayed: ReplayedSession::new(&event.session),
                    entries: Vec::new(),
                    sightings: BTreeSet::new(),
                    low_points: BTreeMap::new(),
                    usage: Vec::new(),
                });
            }
            transcripts[place].take(engine, event, focus);
        }
        for transcript in &mut transcripts {
            transcript.replayed.fall_silent();
        }
        transcripts
    }

    pub fn session(&self) -> &Session {
        &self.replayed.session
    }

    pub fn has_raised(&self) -> bool {
        !self.replayed.raised.is_empty()
    }

    fn take(&mut self, engine: &Engine, event: Event, focus: Option<u64>) {
        let (body, agent, calls_before) =
            (event.body.clone(), event.agent.clone(), self.session().record().meter().calls());
        let verdict = self.replayed.take(engine, event);
        self.note_signals(engine, &verdict);
        let session = &self.replayed.session;
        let Some(known) = session.history().agent_named(agent.as_deref()) else { return };
        let (calls, event) = (session.record().meter().calls(), session.record().presence.events());
        let length = |call: u64| if focus == Some(call) { CHARACTERS_IN_FOCUS } else { CHARACTERS };
        let what = match &body {
            Body::UserMessage { text, synthetic } => {
                let orders = if *synthetic { Vec::new() } else { Prompt::new(text, Key(0)).orders.directives };
                Some(What::Prompt { text: excerpt::of_ends(text, CHARACTERS), orders, synthetic: *synthetic })
            }
            Body::AssistantMessage { text, usage, .. } => {
                self.usage.extend(usage.map(|usage| (event, usage)));
                (!text.trim().is_empty()).then(|| What::Reply(excerpt::of_ends(text, CHARACTERS)))
            }
            Body::ToolCall { tool, input, .. } | Body::ToolResult { tool: Some(tool), input, .. }
                if calls > calls_before =>
            {
                let text = excerpt::of_call(tool, input, length(calls));
                let call = known.calls().iter().max_by_key(|call| call.number()).cloned().unwrap_or_default();
                Some(What::Call(Box::new(MadeCall { number: calls, text, result: None, known: call })))
            }
            Body::TurnEnd(ending) => ending.error.map(|error| What::Error(error.describe())),
            _ => None,
        };
        let (turn, step) = (session.history().turns(), known.current().number());
        self.entries.extend(what.map(|what| Entry { agent: agent.clone(), event, turn, step, what }));
        if !matches!(body, Body::ToolResult { .. } | Body::Approval { .. }) {
            return;
        }
        // History knows which call this answers: it is the one that has just got its outcome.
        for entry in self.entries.iter_mut().rev().take(OPEN_ENTRIES).filter(|entry| entry.agent == agent) {
            let What::Call(call) = &mut entry.what else { continue };
            let Some(now) = known.call(call.known.number()) else { break };
            if let (Body::ToolResult { output, .. }, None, Some(_)) = (&body, &call.result, now.outcome()) {
                call.result = Some(excerpt::of_ends(output.as_deref().unwrap_or_default(), length(call.number)));
            }
            if call.known.outcome() != now.outcome() || call.known.is_denied() != now.is_denied() {
                call.known = now.clone();
            }
        }
    }

    fn note_signals(&mut self, engine: &Engine, verdict: &Verdict) {
        let session = &self.replayed.session;
        let agent = session.history().agent_named(verdict.agent.as_deref());
        let card = agent.and_then(|agent| session.scoring().card(agent));
        engine.with_terms_of(session, |profile, _| {
            for (signal, step, call) in card.into_iter().flat_map(|card| card.sightings()) {
                let signal = profile.catalog().signal(signal).name().into();
                self.sightings.insert(Sighting { signal, agent: verdict.agent.clone(), step, call });
            }
        });
        let Some(finding) = verdict.findings.first() else { return };
        if self.low_points.get(&finding.signal).is_none_or(|low| verdict.health < low.health) {
            let (health, call) = (verdict.health, session.record().meter().calls());
            self.low_points.insert(finding.signal.clone(), LowPoint { health, call, detail: finding.detail.clone() });
        }
    }
}
