//! Which list a call breaks, and the steps in which a rule's or an axis's pattern has matched.

use crate::engine::history::Agent;
use crate::engine::limits::{self, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::fingerprint::{Tag, hash};
use crate::engine::read::rules::{Forbidden, RuleId, graver};
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

#[apply(stored)]
pub struct Breaches {
    /// Only of the steps that can still be scored again.
    matches: Vec<MatchedStep>,
}

#[apply(stored)]
struct MatchedStep {
    agent: Option<Tag>,
    step: u32,
    name: Tag,
}

#[apply(stored)]
pub struct Taken {
    pub forbidden: Option<Forbidden>,
    /// Which rule of that kind it breaks.
    pub rule: RuleId,
}

impl MatchedStep {
    fn new(agent: &Agent, step: u32, name: &str) -> Self {
        Self { agent: agent.tag(), step, name: hash(name.as_bytes()) as Tag }
    }
}

impl Breaches {
    pub fn has_matched(&self, agent: &Agent, step: u32, name: &str) -> bool {
        self.matches.contains(&MatchedStep::new(agent, step, name))
    }
}

impl Family for Breaches {
    type Taken = Taken;

    fn take_call(taken: &mut Taken, call: &CallContent) {
        if let Some((kind, rule)) = graver(taken.forbidden.map(|kind| (kind, taken.rule)), call.breach) {
            *taken = Taken { forbidden: Some(kind), rule };
        }
    }

    fn follow(&mut self, occasion: &Occasion, _: &Taken, consequences: &mut Consequences) {
        let Happening::Match { name, step } = occasion.happening else { return };
        let new = MatchedStep::new(occasion.agent, step, name);
        if !self.matches.contains(&new) {
            self.matches.retain(|old| old.agent != new.agent || old.step + limits::LATE_STEPS >= step);
            push_capped(&mut self.matches, new, limits::CALLS);
            consequences.changed_steps.push(step);
        }
    }
}
