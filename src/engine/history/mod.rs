//! What a session's agents did: steps, calls, turns, and what is a repeat of what.
//!
//! It holds no scores and reads no setting, so it means the same under any profile and in any release. Only this
//! module can change it; signals get shared references.

mod agent;
mod answer;
mod cache;
mod call;
mod cued;
mod forgotten;
mod known_lines;
mod matching;
mod nudges;
mod refusal;
mod step;
mod turn;
mod workspace;

pub use self::agent::Agent;
pub use self::answer::Answer;
pub use self::cache::CacheUse;
pub use self::call::{Call, count_steps};
pub use self::refusal::Refusal;
pub use self::step::{Silence, Step};
pub use self::turn::{Reply, Turn};
use super::config::Kind;
use super::config::own::Watched;
use super::event::Usage;
use super::facts::paths::Path;
use super::facts::{Fact, Facts};
use super::limits;

/// The name given to a subagent that its host does not name.
const UNMARKED_SUBAGENT: &str = "subagent";
/// A subagent that has let this many of the session's steps pass is taken to be gone.
const GONE_AFTER_STEPS: u32 = 512;
/// When more subagents are at work than can be followed, the newest share this many places. If the one heard from
/// longest ago always went, agents that take turns would each go just before their next event, and none be followed.
const SHARED_PLACES: usize = 8;

#[apply(stored)]
pub struct History {
    /// In order of arrival.
    agents: Vec<Agent>,
    turn: Turn,
    /// Where the session began. The agent may change folder; its files stay relative to this.
    folder: Option<Path>,
    steps: u32,
    /// How often a prompt has begun a turn of the main agent.
    turns: u32,
}

/// What one event changed, for scoring and for the record.
#[derive(Debug, Default)]
pub struct Update {
    /// The earliest of the agent's steps that changed.
    pub changed_from: Option<u32>,
    /// The numbers of the calls that got their input, their result, and the user's consent.
    pub described: Option<u32>,
    pub answered: Option<u32>,
    pub granted: Option<u32>,
    /// The step that a message belongs to, and whether its text is more than was known.
    pub message: Option<u32>,
    pub new_text: bool,
    pub new_step: bool,
    /// If there is a new call, how many its step now has.
    pub calls_in_step: Option<usize>,
    pub new_error: bool,
    /// A step's usage, and what was known of it before.
    pub usage: Option<Usage>,
    pub replaced_usage: Option<Usage>,
    pub cache_use: CacheUse,
    pub call_seconds: Option<f64>,
    pub edited_files: Vec<u64>,
    /// Items let go at a cap.
    pub dropped: u64,
}

/// What an agent needs of its session to take in an event.
struct Intake<'a> {
    facts: &'a Facts,
    turn: &'a mut Turn,
    folder: Option<&'a Path>,
    session_steps: &'a mut u32,
    update: &'a mut Update,
}

/// An agent's place in [`History::agents`], until the next event.
pub type Place = usize;

impl History {
    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The main agent's turns so far. Work that no prompt began is a turn too.
    pub fn turns(&self) -> u32 {
        self.turns.max(1)
    }

    /// Finds the event's agent, or makes room for it. Also returns the agent that had to go, if any.
    pub fn admit(&mut self, facts: &Facts) -> (Place, Option<Agent>) {
        let id = if facts.hints.unmarked { self.unmarked_agent(facts) } else { facts.agent.as_deref() };
        if let Some(place) = self.agents.iter().position(|agent| agent.id() == id) {
            return (place, None);
        }
        let evicted = (self.agents.len() >= limits::AGENTS).then(|| self.agents.remove(self.least_needed()));
        self.agents.reserve_exact(1);
        self.agents.push(Agent::new(id.map(String::from), self.steps));
        (self.agents.len() - 1, evicted)
    }

    fn least_needed(&self) -> Place {
        let subagents = self.agents.iter().enumerate().filter(|(_, agent)| agent.id().is_some());
        let is_gone = |agent: &Agent| agent.is_turn_over() || self.steps - agent.last_serial() > GONE_AFTER_STEPS;
        let gone = subagents.clone().filter(|(_, agent)| is_gone(agent)).min_by_key(|(_, agent)| agent.last_serial());
        let newest = || subagents.rev().take(SHARED_PLACES).min_by_key(|(_, agent)| agent.last_serial());
        gone.or_else(newest).map_or(0, |(place, _)| place)
    }

    /// For a host that does not mark subagents: whatever happens while the main agent waits on a delegation is theirs.
    fn unmarked_agent(&self, facts: &Facts) -> Option<&'static str> {
        let main = self.agents.iter().find(|agent| agent.id().is_none())?;
        let is_mains_own = match &facts.fact {
            Fact::Call { call, .. } => call.facts.kind == Kind::Delegate,
            Fact::Result { call: Some(call), .. } => {
                main.open_calls().any(|open| open.facts().fingerprint == call.facts.fingerprint)
            }
            _ => false,
        };
        let delegating = main.open_calls().any(|call| call.facts().kind == Kind::Delegate);
        (delegating && !is_mains_own).then_some(UNMARKED_SUBAGENT)
    }

    /// The agents whose turn an event ends.
    ///
    /// A subagent whose `turn_end` was lost must not hold the session's health down for good, so the main agent's
    /// next turn ends theirs. One that still runs is active again with its next step.
    pub fn turns_ended_by(&self, place: Place, facts: &Facts) -> Vec<Place> {
        let with_subagents = match facts.fact {
            Fact::Request(_) => self.agents[place].id().is_none(),
            Fact::End(_) => true,
            Fact::TurnEnd => false,
            Fact::Nudge { .. } if self.agents[place].is_prompted_by(facts) => false,
            _ => return Vec::new(),
        };
        let is_ended = |other: &Place| *other == place || (with_subagents && !self.agents[*other].is_turn_over());
        (0..self.agents.len()).filter(is_ended).collect()
    }

    pub fn end_turn(&mut self, place: Place) -> Update {
        let mut update = Update::default();
        self.agents[place].end_turn(&mut update);
        update
    }

    pub fn add(&mut self, place: Place, facts: &Facts) -> Update {
        if facts.hints.only_counts {
            return Update::counting(&facts.fact);
        }
        let (agent, mut update) = (&mut self.agents[place], Update::default());
        if let Fact::Start { folder: Some(folder), .. } = &facts.fact {
            self.folder.get_or_insert_with(|| folder.clone());
        }
        let is_prompt = agent.is_prompted_by(facts);
        if is_prompt && agent.id().is_none() {
            self.turns = self.turns.max(u32::from(self.steps > 0)).saturating_add(1);
        }
        let folder = self.folder.as_ref();
        let intake =
            &mut Intake { facts, turn: &mut self.turn, folder, session_steps: &mut self.steps, update: &mut update };
        match &facts.fact {
            Fact::Message { text, usage, model } => {
                agent.cache.note_response_model(model.as_deref());
                agent.add_message(intake, *text, *usage);
            }
            Fact::Start { start, .. } => agent.cache.note_session_model(start.model.as_deref()),
            Fact::Call { id, call } => agent.add_call(intake, *id, call),
            Fact::Result { id, call, output } => agent.add_result(intake, *id, call.as_deref(), output),
            Fact::Approval { id, decision, directs } => agent.add_approval(intake, *id, *decision, *directs),
            Fact::Nudge { text } => {
                agent.nudges.note(*text, is_prompt);
                if is_prompt {
                    agent.begin_turn(None, intake.update);
                }
                if is_prompt && agent.id().is_none() {
                    intake.turn.wake(*intake.session_steps);
                }
            }
            Fact::Compaction => {
                intake.turn.note_compaction();
                agent.note_compaction();
            }
            Fact::Request(request) => {
                agent.nudges.note_work();
                agent.begin_turn(
                    request.prose.filter(|_| !request.asks_retry && !request.asks_thoroughness),
                    intake.update,
                );
                if agent.id().is_none() {
                    intake.turn.begin((**request).clone());
                }
            }
            Fact::TurnEnd | Fact::End(_) | Fact::Poll | Fact::Lost => {}
        }
        for cue in facts.cues.iter().filter(|cue| cue.sample > 0.0) {
            let step = cue.on.map_or(Some(agent.current().number()), |on| update.step_of(on, agent));
            step.filter(|step| agent.cued.add(*step, &cue.name)).into_iter().for_each(|step| update.mark_changed(step));
        }
        update.changed_from.into_iter().for_each(|step| agent.recount_silence(step));
        update
    }

    /// For state that may be inconsistent. Step numbers go on.
    pub fn forget_agents(&mut self) {
        self.agents.clear();
    }
}

impl Update {
    /// For an event that history does not take in.
    fn counting(fact: &Fact) -> Self {
        match fact {
            Fact::Message { usage, .. } => Self { new_step: true, usage: *usage, ..Self::default() },
            Fact::Call { .. } => Self { calls_in_step: Some(1), ..Self::default() },
            Fact::Result { output, .. } => Self { new_error: output.error == Some(true), ..Self::default() },
            _ => Self::default(),
        }
    }

    /// `None` if the event told nothing new of that part. Hosts tell of a call again and again.
    fn step_of(&self, part: Watched, agent: &Agent) -> Option<u32> {
        match part {
            Watched::UserMessage => Some(agent.current().number()),
            Watched::AssistantMessage => self.message,
            Watched::ToolCall => agent.call(self.described?).map(Call::step),
            Watched::ToolResult => agent.call(self.answered?).map(Call::step),
        }
    }

    fn mark_changed(&mut self, step: u32) {
        self.changed_from = Some(self.changed_from.map_or(step, |earliest| earliest.min(step)));
    }
}
