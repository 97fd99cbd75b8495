//! What a session's agents did: steps, calls, turns, and what is a repeat of what.
//!
//! It holds no scores and reads no setting, so it means the same under any profile and in any release. Only this
//! module can change it; signals get shared references.

mod agent;
mod call;
mod forgotten;
mod known;
mod known_lines;
mod matching;
mod nudges;
mod outcome;
mod step;
mod trees;
mod turn;
mod update;

pub use self::agent::Agent;
pub use self::call::{Call, count_steps};
pub use self::outcome::CallOutcome;
pub use self::step::{Silence, Step};
pub use self::turn::{Reply, Turn};
use self::update::Intake;
pub use self::update::{Denial, Update};
use super::config::Kind;
use super::limits;
use super::read::fact::{Fact, Occurrence};
use super::read::paths::Path;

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

/// An agent's place in [`History::agents`], until the next event.
pub type AgentIndex = usize;

impl History {
    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    pub fn agent_named(&self, id: Option<&str>) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id() == id)
    }

    /// The steps of all its agents so far.
    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// The main agent's turns so far. Work that no prompt began is a turn too.
    pub fn turns(&self) -> u32 {
        self.turns.max(1)
    }

    /// Finds the event's agent, or makes room for it. Also returns the agent that had to go, if any.
    pub fn admit(&mut self, event: Occurrence) -> (AgentIndex, Option<Agent>) {
        let id = if event.hints.unmarked { self.unmarked_agent(event) } else { event.agent };
        if let Some(place) = self.agents.iter().position(|agent| agent.id() == id) {
            return (place, None);
        }
        let evicted = (self.agents.len() >= limits::AGENTS).then(|| self.agents.remove(self.least_needed()));
        self.agents.reserve_exact(1);
        self.agents.push(Agent::new(id.map(String::from), self.steps));
        (self.agents.len() - 1, evicted)
    }

    fn least_needed(&self) -> AgentIndex {
        let subagents = self.agents.iter().enumerate().filter(|(_, agent)| agent.id().is_some());
        let is_gone = |agent: &Agent| agent.is_turn_over() || self.steps - agent.last_serial() > GONE_AFTER_STEPS;
        let gone = subagents.clone().filter(|(_, agent)| is_gone(agent)).min_by_key(|(_, agent)| agent.last_serial());
        let newest = || subagents.rev().take(SHARED_PLACES).min_by_key(|(_, agent)| agent.last_serial());
        gone.or_else(newest).map_or(0, |(place, _)| place)
    }

    /// For a host that does not mark subagents: whatever happens while the main agent waits on a delegation is theirs.
    fn unmarked_agent(&self, event: Occurrence) -> Option<&'static str> {
        let main = self.agents.iter().find(|agent| agent.id().is_none())?;
        let is_mains_own = match event.fact {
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
    pub fn turns_ended_by(&self, place: AgentIndex, event: Occurrence) -> Vec<AgentIndex> {
        let with_subagents = match *event.fact {
            Fact::Request(_) => self.agents[place].id().is_none(),
            Fact::End(_) => true,
            Fact::TurnEnd => false,
            Fact::Nudge { .. } if self.agents[place].is_prompted_by(event) => false,
            _ => return Vec::new(),
        };
        let is_ended = |other: &AgentIndex| *other == place || (with_subagents && !self.agents[*other].is_turn_over());
        (0..self.agents.len()).filter(is_ended).collect()
    }

    /// The agent means to end its turn, which stays open until [`Self::end_turn`].
    pub fn mark_last_word(&mut self, place: AgentIndex) -> Update {
        let mut update = Update::default();
        self.agents[place].mark_last_word(&mut update);
        update
    }

    pub fn send_back(&mut self, place: AgentIndex) -> Update {
        let mut update = Update::default();
        self.agents[place].send_back(&mut update);
        update
    }

    pub fn end_turn(&mut self, place: AgentIndex) -> Update {
        let mut update = Update::default();
        self.agents[place].end_turn(&mut update);
        update
    }

    pub fn add(&mut self, place: AgentIndex, event: Occurrence) -> Update {
        if event.hints.only_counts {
            return Update::counting(event.fact);
        }
        let (agent, mut update) = (&mut self.agents[place], Update::default());
        if let Fact::Start { folder: Some(folder), .. } = event.fact {
            self.folder.get_or_insert_with(|| folder.clone());
        }
        let is_prompt = agent.is_prompted_by(event);
        update.is_prompt = is_prompt;
        if is_prompt && agent.id().is_none() {
            self.turns = self.turns.max(u32::from(self.steps > 0)).saturating_add(1);
        }
        let folder = self.folder.as_ref();
        let intake =
            &mut Intake { event, turn: &mut self.turn, folder, session_steps: &mut self.steps, update: &mut update };
        match event.fact {
            Fact::Message { text, usage, .. } => agent.add_message(intake, *text, *usage),
            Fact::Call { id, call } => agent.add_call(intake, *id, call),
            Fact::Result { id, call, output } => agent.add_result(intake, *id, call.as_deref(), output),
            Fact::Approval { id, decision, directs } => agent.add_approval(intake, *id, *decision, *directs),
            Fact::Nudge { text } => {
                agent.nudges.note(*text, is_prompt);
                if is_prompt {
                    agent.begin_turn(None, intake.update);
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
            Fact::Start { .. } | Fact::TurnEnd | Fact::End(_) | Fact::Poll | Fact::Lost => {}
        }
        if let Some(step) = update.changed_from {
            agent.recount_silence(step);
        }
        update
    }

    /// For state that may be inconsistent. Step numbers go on.
    pub fn forget_agents(&mut self) {
        self.agents.clear();
    }
}
