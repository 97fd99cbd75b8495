//! An event becomes facts: kinds, counts and fingerprints, with no content.
//!
//! This needs no state, so it runs before any lock is taken. Facts are also what the SQLite journal holds.

pub mod ban;
pub mod brief;
pub mod call;
pub mod deeds;
pub mod edit;
pub mod fingerprint;
mod input;
mod language;
mod lexicon;
mod mask;
pub mod output;
mod own_words;
pub mod paths;
pub mod programs;
pub mod prose;
mod refusal;
pub mod request;
pub mod rules;
pub mod script;
pub mod shell;
pub mod summary;
pub mod tone;
mod tools;
pub mod vcs;
mod words;

use serde::{Deserialize, Serialize};

use self::call::Invocation;
use self::fingerprint::{Fingerprint, Key};
use self::lexicon::Lexicon;
use self::output::OutputFacts;
use self::paths::Path;
use self::prose::Prose;
use self::request::Request;
use self::rules::RuleSet;
use super::config::{Settings, Vocabulary};
use super::event::{Body, Decision, Event, Hints, Labels, Outcome, Start, Usage};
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

/// Turns events into facts.
pub struct Digester {
    lexicon: Lexicon,
    rules: RuleSet,
}

impl Digester {
    pub fn new(settings: &Settings, vocabularies: &[Vocabulary]) -> Result<Self, String> {
        Ok(Self { lexicon: Lexicon::new(vocabularies, settings)?, rules: RuleSet::new(&settings.rules)? })
    }

    /// Returns the session's id and the facts.
    pub fn digest(&self, event: Event, key: Key) -> (String, Facts) {
        let Event { session, agent, ts, id, step, can_inject, replayed, labels, hints, body } = event;
        let fact =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.fact(body, key))).unwrap_or(Fact::Lost);
        let [id, step] = [id, step].map(|name| name.map(|name| key.fingerprint(&name)));
        (session, Facts { agent, ts, id, step, can_inject, replayed, labels, hints, fact })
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
            Body::AssistantMessage { text, usage } => Fact::Message { text: Prose::new(&text, key), usage },
            Body::ToolCall { call_id, tool, input } => {
                Fact::Call { id: fingerprint(call_id), call: Box::new(call::digest(&tool, &input, self, key)) }
            }
            Body::ToolResult { call_id, tool, input, output, error, exit_code } => Fact::Result {
                id: fingerprint(call_id),
                call: tool.map(|tool| Box::new(call::digest(&tool, &input, self, key))),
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
