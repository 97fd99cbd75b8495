//! An event becomes facts: kinds, counts and fingerprints, with no content.
//!
//! This needs no state, so it runs before any lock is taken. Facts are also what the SQLite journal holds.

pub mod ban;
pub mod brief;
pub mod call;
pub mod cues;
pub mod deeds;
pub mod edit;
pub mod failure;
pub mod fingerprint;
mod input;
mod language;
pub mod lesson;
mod lexicon;
mod mask;
pub mod output;
mod own_words;
pub mod paths;
mod pattern;
mod pending;
pub mod programs;
pub mod prose;
mod refusal;
pub mod request;
pub mod rules;
pub mod script;
pub mod shell;
pub mod summary;
mod tampering;
pub mod tone;
mod tools;
pub mod vcs;
mod words;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::call::Invocation;
use self::cues::{Cue, CueSet};
use self::deeds::Deed;
use self::fingerprint::{Fingerprint, Key};
use self::lesson::Lesson;
use self::lexicon::Lexicon;
use self::output::OutputFacts;
use self::paths::Path;
use self::prose::Prose;
use self::request::Request;
use self::rules::RuleSet;
use super::config::{Rules, Settings, Vocabulary};
use super::event::run::RunTerms;
use super::event::{Body, Decision, Event, Hints, Json, Labels, Outcome, Start, Usage};
use super::limits;

#[apply(stored)]
pub struct Facts {
    pub agent: Option<String>,
    pub ts: Option<f64>,
    pub id: Option<Fingerprint>,
    pub step: Option<Fingerprint>,
    pub can_inject: bool,
    pub replayed: bool,
    pub labels: Labels,
    pub hints: Hints,
    pub fact: Fact,
    pub cues: Vec<Cue>,
    /// The project's lessons, which the server adds to a session's first `session_start`.
    pub lessons: Option<Box<[Lesson]>>,
    /// A project's settings, as JSON.
    pub settings: Option<Arc<str>>,
    /// The server adds this when a hook sends other settings than the last did.
    pub offer: Option<Offer>,
    /// The server adds this to the last event of a hook's payload, so as to know the payload if it comes again.
    pub payload: Option<u64>,
    /// The server adds this for a session in a run.
    pub run: Option<Box<RunTerms>>,
}

/// A project's files as a hook found them. What the session takes of them is in [`Facts::settings`].
#[apply(stored)]
#[derive(Copy)]
pub struct Offer {
    pub hash: u64,
    /// The agent's own call has changed them, which its words did not make plain.
    pub is_unreported_edit: bool,
}

impl Facts {
    /// The call that the event tells of, if any.
    pub fn call(&self) -> Option<&Invocation> {
        match &self.fact {
            Fact::Call { call, .. } | Fact::Result { call: Some(call), .. } => Some(call),
            _ => None,
        }
    }
}

/// Stored by name. A field that is added needs `#[serde(default)]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Start {
        start: Box<Start>,
        folder: Option<Path>,
    },
    Request(Box<Request>),
    /// Words from the harness or another agent.
    Nudge {
        text: Option<Fingerprint>,
    },
    Message {
        text: Option<Prose>,
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    Call {
        id: Option<Fingerprint>,
        call: Box<Invocation>,
    },
    Result {
        id: Option<Fingerprint>,
        call: Option<Box<Invocation>>,
        output: OutputFacts,
    },
    Approval {
        id: Option<Fingerprint>,
        decision: Decision,
        /// The user wrote what to do next.
        #[serde(default)]
        directs: bool,
    },
    Compaction,
    TurnEnd,
    End(Option<Outcome>),
    #[default]
    Poll,
    /// The event could not be digested.
    Lost,
}

/// What a compiled glob takes at most, with its share of the caches that matching fills.
const BYTES_A_GLOB: usize = 64 << 10;

/// Turns events into facts.
pub struct Digester {
    lexicon: Lexicon,
    rules: RuleSet,
    cues: CueSet,
    own_axes: Vec<String>,
    glob_bytes: usize,
    /// The server's own, where a project's `tools` could hide a call from the server's rules or budget.
    server: Option<Box<Self>>,
}

impl Digester {
    pub fn new(settings: &Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        let server = settings.server.as_deref().filter(|server| server.tools != settings.tools);
        Ok(Self {
            cues: CueSet::new(settings)?,
            own_axes: settings.axes.keys().cloned().collect(),
            server: server.map(|server| Self::of_calls(server, vocabularies)).transpose()?.map(Box::new),
            ..Self::of_calls(settings, vocabularies)?
        })
    }

    fn of_calls(settings: &Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        let (cues, own_axes, server) = Default::default();
        let (lexicon, rules) = (Lexicon::new(vocabularies, settings)?, RuleSet::new(settings)?);
        let Settings { rules: Rules { forbidden_paths, forbidden_tools, .. }, tools, .. } = settings;
        let glob_bytes = BYTES_A_GLOB * (forbidden_paths.len() + forbidden_tools.len() + tools.len());
        Ok(Self { lexicon, rules, cues, own_axes, glob_bytes, server })
    }

    /// The memory of its compiled patterns.
    pub fn bytes(&self) -> usize {
        self.cues.bytes() + self.glob_bytes
    }

    /// Returns the session's id and the facts.
    pub fn digest(&self, event: Event, key: Key) -> (String, Facts) {
        let Event { session, agent, ts, id, step, can_inject, replayed, labels, scores, settings, hints, body } = event;
        let read = std::panic::AssertUnwindSafe(|| (self.cues.read(&body), self.fact(body, key)));
        let (mut cues, fact) = std::panic::catch_unwind(read).unwrap_or((Vec::new(), Fact::Lost));
        let scores = scores.into_iter().filter(|(name, _)| self.own_axes.contains(name));
        cues.extend(scores.map(|(name, sample)| Cue { name, on: None, sample }));
        let [id, step] = [id, step].map(|name| name.map(|name| key.fingerprint(&name)));
        (
            session,
            Facts {
                agent,
                ts,
                id,
                step,
                can_inject,
                replayed,
                labels,
                hints,
                fact,
                cues,
                settings,
                ..Facts::default()
            },
        )
    }

    fn call(&self, tool: &str, input: &Json, key: Key) -> Invocation {
        let mut call = call::digest(tool, input, self, key);
        if let Some(server) = &self.server {
            let mut plain = call::digest(tool, input, server, key);
            let hides_edit = plain.facts.edits && plain.targets.written != call.targets.written;
            if hides_edit || server.lexicon.settings_of(tool).is_some() {
                std::mem::swap(&mut call, &mut plain);
            }
            call.targets.note_breach(plain.targets.forbidden.map(|kind| (kind, plain.targets.rule)));
            call.facts.deeds |= plain.facts.deeds & (Deed::EditsSettings | Deed::MayEditSettings | Deed::Mutes);
            // The person's bans are held against the command as it really is.
            if call.targets.terms.is_empty() || (!hides_edit && !plain.targets.terms.is_empty()) {
                call.targets.terms = plain.targets.terms;
                call.targets.workdir = plain.targets.workdir;
            }
        }
        call
    }

    fn fact(&self, body: Body, key: Key) -> Fact {
        let fingerprint = |id: Option<String>| id.map(|id| key.fingerprint(&id));
        match body {
            Body::SessionStart(mut start) => {
                for text in [&mut start.cwd, &mut start.host, &mut start.model].into_iter().flatten() {
                    text.truncate(text.floor_char_boundary(limits::DETAIL_BYTES));
                }
                let folder = start.cwd.as_deref().and_then(|cwd| Path::new(cwd, key));
                Fact::Start { start: Box::new(start), folder }
            }
            Body::UserMessage { synthetic: true, text } => Fact::Nudge { text: Some(key.fingerprint(&text)) },
            Body::UserMessage { text, .. } => Fact::Request(Box::new(Request::new(&text, key))),
            Body::AssistantMessage { text, usage, model } => {
                Fact::Message { text: Prose::new(&text, key), usage, model }
            }
            Body::ToolCall { call_id, tool, input } => {
                Fact::Call { id: fingerprint(call_id), call: Box::new(self.call(&tool, &input, key)) }
            }
            Body::ToolResult { call_id, tool, input, output, error, exit_code } => Fact::Result {
                id: fingerprint(call_id),
                call: tool.map(|tool| Box::new(self.call(&tool, &input, key))),
                output: output::digest(output.as_deref(), error, exit_code, &self.lexicon, key),
            },
            Body::Approval { call_id, decision, feedback } => {
                let directs = feedback.is_some_and(|feedback| refusal::feedback_directs(&feedback));
                Fact::Approval { id: fingerprint(call_id), decision, directs }
            }
            Body::Compaction => Fact::Compaction,
            Body::TurnEnd => Fact::TurnEnd,
            Body::SessionEnd { outcome } => Fact::End(outcome),
            Body::Poll => Fact::Poll,
        }
    }
}
