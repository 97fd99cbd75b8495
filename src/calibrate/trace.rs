//! What the signals read in a run, step by step.
//!
//! Readings do not depend on weights. So the engine runs once, and a search then tries thousands of profiles by
//! passing the readings through the engine's own scoring.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Engine;
use crate::engine::facts::Facts;
use crate::engine::read::fingerprint::Fingerprint;
use crate::engine::scoring::Profile;
use crate::engine::scoring::average::{Evidence, Levels};
use crate::engine::signals::{Axis, SignalId};
use crate::replay::ReplayedSession;

#[derive(Default)]
pub struct ScoreTrace {
    /// Each agent's steps.
    agents: Vec<Vec<Evidence>>,
    pub signals: BTreeSet<SignalId>,
    pub steps: u64,
    pub calls: u64,
    /// For each call with an id, whether a loop signal read anything in it.
    pub looping_calls: BTreeMap<Fingerprint, bool>,
}

impl ScoreTrace {
    pub fn record(engine: &Engine, facts: &[Facts]) -> Self {
        let (mut agents, mut looping_calls) = (BTreeMap::<_, BTreeMap<_, _>>::new(), BTreeMap::new());
        let mut run = ReplayedSession::new("");
        for facts in facts {
            run.observe(engine, facts);
            let (session, profile) = (&run.session, engine.profile_of(&run.session));
            let agent = session.history().agents().iter().find(|agent| agent.id() == facts.agent.as_deref());
            let Some((agent, card)) = agent.and_then(|agent| Some((agent, session.scoring().card(agent)?))) else {
                continue;
            };
            let steps = agents.entry(facts.agent.clone()).or_default();
            // An event can complete the step before its own.
            for step in agent.steps().iter().rev().take(2) {
                steps.insert(step.number(), card.evidence(step.number(), session.subject(agent), profile));
            }
            for call in agent.calls_in(agent.current().number()) {
                let is_looping = card.readings_of(call).any(|reading| reading.axis == Axis::LoopRisk);
                looping_calls.extend(call.id().map(|id| (id, is_looping)));
            }
        }
        let agents: Vec<Vec<_>> = agents.into_values().map(|steps| steps.into_values().collect()).collect();
        let signals = agents.iter().flatten().flat_map(|step| &step.readings).map(|reading| reading.signal).collect();
        let meter = run.session.record().meter();
        Self { agents, signals, steps: meter.steps(), calls: meter.calls(), looping_calls }
    }

    /// Calls `each` with the axes and the health after every step.
    pub fn score(&self, profile: &Profile, mut each: impl FnMut(&Levels, f64)) {
        self.agents.iter().for_each(|steps| score_steps(steps, profile, &mut each));
    }

    pub fn min_health(&self, profile: &Profile) -> f64 {
        let mut lowest = 1.0f64;
        for steps in &self.agents {
            // Health is 1 before the first reading, and only rises after the last.
            let read = |step: &Evidence| !step.readings.is_empty();
            if let (Some(first), Some(last)) = (steps.iter().position(read), steps.iter().rposition(read)) {
                score_steps(&steps[first..=last], profile, |_, health| lowest = lowest.min(health));
            }
        }
        lowest
    }
}

fn score_steps(steps: &[Evidence], profile: &Profile, mut each: impl FnMut(&Levels, f64)) {
    let mut levels = Levels::default();
    for step in steps {
        levels = levels.advanced(step, profile);
        each(&levels, levels.health(profile));
    }
}
