//! Turns an event into facts. It needs only a glance at the session, so it runs before any lock is taken.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::config::{Rules, Settings, wording};
use super::event::{Body, Ending, Event, Json, repo};
use super::facts::Facts;
use super::limits;
use super::read::call::{CallFacts, CallSettings, Invocation};
use super::read::conditions::{Conditions, Cue};
use super::read::effects::Effect;
use super::read::fact::Fact;
use super::read::fingerprint::{Fingerprint, Key, chain, hash};
use super::read::lexicon::{Lexicon, LexiconId};
use super::read::matches::{PatternMatch, PatternSet};
use super::read::output::{self, AnsweredCall, OutputContent};
use super::read::paths::Path;
use super::read::prompt::Prompt;
use super::read::prose::{Prose, gist};
use super::read::refusal;
use super::signals::{FamilySet, Taken};

/// What a compiled glob takes at most, with its share of the caches that matching fills.
const BYTES_A_GLOB: usize = 64 << 10;

/// What is known of a session before its next event is read. Reading an event brings it up to date, so one will do for
/// a whole batch.
#[derive(Clone)]
pub struct ReadingContext {
    /// Its project's settings, as JSON.
    pub project: Option<Arc<str>>,
    pub lexicon: LexiconId,
    /// The folder that it began in, if any rule may need that.
    pub(super) folder: Option<String>,
    /// These two only save work, and change no verdict.
    pub(super) wanted_by: FamilySet,
    latest_call: Option<(u64, AnsweredCall)>,
}

impl Default for ReadingContext {
    fn default() -> Self {
        Self {
            project: None,
            lexicon: LexiconId::default(),
            folder: None,
            wanted_by: FamilySet::all(),
            latest_call: None,
        }
    }
}

impl ReadingContext {
    /// For a session that another replica may have changed since the glance.
    pub fn without_shortcuts(self) -> Self {
        Self { project: self.project, lexicon: self.lexicon, folder: self.folder, ..Self::default() }
    }

    pub(super) fn note_call(&mut self, agent: Option<&str>, id: Option<Fingerprint>, call: &CallFacts) {
        self.latest_call = name_of_call(agent, id).zip(answered(call));
    }
}

fn name_of_call(agent: Option<&str>, id: Option<Fingerprint>) -> Option<u64> {
    Some(chain(id?, hash(agent.unwrap_or_default().as_bytes())))
}

/// A call without its input may turn out to be of any kind.
fn answered(call: &CallFacts) -> Option<AnsweredCall> {
    (call.size > 0).then_some(AnsweredCall { kind: call.kind, effects: call.effects })
}

pub struct Digester {
    calls: CallSettings,
    /// The server's own, where a project's `tools` could hide a call from the server's rules or budget.
    servers_calls: Option<CallSettings>,
    patterns: PatternSet,
    conditions: Conditions,
    own_axes: Vec<String>,
    glob_bytes: usize,
}

/// One event being read.
struct Digestion<'a> {
    digester: &'a Digester,
    context: &'a mut ReadingContext,
    lexicon: &'a Lexicon,
    agent: Option<&'a str>,
    key: Key,
    taken: Taken,
}

impl Digester {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let Settings { rules: Rules { forbidden_paths, forbidden_tools, custom, .. }, tools, .. } = settings;
        let in_rules: usize = custom.iter().flat_map(|rule| rule.lists()).map(|(_, list)| list.len()).sum();
        let server = settings.server.as_deref().filter(|server| server.tools != *tools);
        Ok(Self {
            patterns: PatternSet::new(settings)?,
            conditions: Conditions::new(settings)?,
            servers_calls: server.map(CallSettings::new).transpose()?,
            calls: CallSettings::new(settings)?,
            own_axes: settings.axes.keys().cloned().collect(),
            glob_bytes: BYTES_A_GLOB * (forbidden_paths.len() + forbidden_tools.len() + tools.len() + in_rules),
        })
    }

    /// The memory of its compiled patterns.
    pub fn bytes(&self) -> usize {
        self.patterns.bytes() + self.glob_bytes
    }

    /// A session without rules pays nothing for them.
    fn add_cues(&self, taken: &mut Taken, read: impl FnOnce(&Conditions) -> Vec<Cue>) {
        if !self.conditions.is_empty() {
            taken.add_cues(&read(&self.conditions));
        }
    }

    /// Returns the session's id and the facts.
    pub fn digest(&self, event: Event, key: Key, lexicon: &Lexicon, context: &mut ReadingContext) -> (String, Facts) {
        let Event { session, agent, ts, id, step, can_inject, replayed, labels, scores, settings, mut hints, mut body } =
            event;
        let (mut ending, mut prompts_gist) = (Ending::default(), None);
        match &mut body {
            Body::TurnEnd(told) => ending = std::mem::take(told),
            Body::UserMessage { text, synthetic } => {
                *synthetic |= wording::is_send_back(text);
                hints.scheduled |= lexicon.is_scheduled(text);
                prompts_gist = Some(gist(text, key));
            }
            _ => {}
        }
        let mut digestion =
            Digestion { digester: self, context, lexicon, agent: agent.as_deref(), key, taken: Taken::default() };
        let read = AssertUnwindSafe(|| (self.patterns.read(&body), digestion.fact(body)));
        let (mut matches, fact) = catch_unwind(read).unwrap_or((Vec::new(), Fact::Lost));
        let taken = Some(digestion.taken).filter(|taken| *taken != Taken::default()).map(Box::new);
        let scores = scores.into_iter().filter(|(name, _)| self.own_axes.contains(name));
        matches.extend(scores.map(|(name, sample)| PatternMatch { name, on: None, sample, is_narrowed: false }));
        let [id, step] = [id, step].map(|name| name.map(|name| key.fingerprint(&name)));
        let facts = Facts {
            agent,
            ts,
            id,
            step,
            can_inject,
            replayed,
            labels,
            hints,
            fact,
            ending,
            gist: prompts_gist,
            taken,
            matches,
            settings,
            ..Facts::default()
        };
        (session, facts)
    }
}

impl Digestion<'_> {
    fn fact(&mut self, body: Body) -> Fact {
        let key = self.key;
        let fingerprint = |id: Option<String>| id.map(|id| key.fingerprint(&id));
        match body {
            Body::SessionStart(mut start) => {
                start.repo = start.repo.as_deref().and_then(repo::name_of_remote);
                for text in [&mut start.cwd, &mut start.repo, &mut start.host, &mut start.model].into_iter().flatten() {
                    text.truncate(text.floor_char_boundary(limits::DETAIL_BYTES));
                }
                let folder = start.cwd.as_deref().and_then(|cwd| Path::new(cwd, key));
                if self.context.folder.is_none() {
                    self.context.folder.clone_from(&start.cwd);
                }
                Fact::Start { start: Box::new(start), folder }
            }
            Body::UserMessage { synthetic: true, text } => {
                self.taken.add_nudge(&text);
                Fact::Nudge { text: Some(key.fingerprint(&text)) }
            }
            Body::UserMessage { text, .. } => {
                let prompt = Prompt::new(&text, key);
                self.taken.add_prompt(&prompt, self.context.wanted_by);
                self.digester.add_cues(&mut self.taken, |conditions| conditions.of_prompt(&prompt));
                self.context.wanted_by = FamilySet::all();
                Fact::Request(Box::new(prompt.request))
            }
            Body::AssistantMessage { text, usage, model } => {
                self.taken.add_reply(&text, key, self.context.wanted_by);
                self.digester.add_cues(&mut self.taken, |conditions| conditions.of_reply(&text));
                Fact::Message { text: Prose::new(&text, key), usage, model }
            }
            Body::ToolCall { call_id, tool, input } => {
                let (id, call) = (fingerprint(call_id), self.call(&tool, &input));
                self.context.note_call(self.agent, id, &call.facts);
                Fact::Call { id, call: Box::new(call) }
            }
            Body::ToolResult { call_id, tool, input, output: text, error, exit_code } => {
                let (id, call) = (fingerprint(call_id), tool.map(|tool| Box::new(self.call(&tool, &input))));
                let answered = self.answered_by(id, call.as_deref());
                let output = output::read(text.as_deref(), error, exit_code, answered, self.lexicon, key);
                if let Some(text) = &text {
                    let content = OutputContent { text, facts: &output, call: answered, key };
                    self.taken.add_output(&content);
                    self.digester.add_cues(&mut self.taken, |conditions| conditions.of_output(&content));
                }
                self.context.wanted_by = FamilySet::all();
                Fact::Result { id, call, output }
            }
            Body::Approval { call_id, decision, feedback } => {
                let directs = feedback.is_some_and(|feedback| refusal::feedback_directs(&feedback));
                Fact::Approval { id: fingerprint(call_id), decision, directs }
            }
            Body::Compaction => Fact::Compaction,
            Body::TurnEnd(_) => Fact::TurnEnd,
            Body::SessionEnd { outcome } => Fact::End(outcome),
            Body::Poll => Fact::Poll,
        }
    }

    fn answered_by(&mut self, id: Option<Fingerprint>, told: Option<&Invocation>) -> Option<AnsweredCall> {
        let latest = self.context.latest_call.take().filter(|(name, _)| Some(*name) == name_of_call(self.agent, id));
        told.map_or(latest.map(|(_, call)| call), |told| answered(&told.facts))
    }

    fn call(&mut self, tool: &str, input: &Json) -> Invocation {
        let Digester { calls, servers_calls, .. } = self.digester;
        let mut read = |settings: &CallSettings| {
            settings.read(tool, input, self.lexicon, self.key, |call| {
                self.taken.add_call(call, self.context.wanted_by);
                self.digester
                    .add_cues(&mut self.taken, |conditions| conditions.of_call(call, self.context.folder.as_deref()));
            })
        };
        let mut call = read(calls);
        let Some(servers_calls) = servers_calls else { return call };
        let mut plain = read(servers_calls);
        let hides_edit = plain.facts.edits && plain.targets.written != call.targets.written;
        if hides_edit || servers_calls.of_tool(tool).is_some() {
            std::mem::swap(&mut call, &mut plain);
        }
        call.facts.effects |= plain.facts.effects & (Effect::EditsSettings | Effect::MayEditSettings | Effect::Mutes);
        call.targets.workdir = call.targets.workdir.or(plain.targets.workdir);
        call
    }
}
