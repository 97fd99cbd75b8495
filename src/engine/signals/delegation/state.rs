//! The delegations made since the user's request.

use super::brief::Brief;
use crate::engine::config::Kind;
use crate::engine::history::{Agent, Call};
use crate::engine::limits::{TURN_ITEMS, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::fingerprint::Tag;
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

#[apply(stored)]
pub struct Delegations {
    /// A spawn that failed or was refused is none.
    pub delegations: Vec<Delegation>,
    /// The session's steps before a timer or another agent last woke the main agent under this request.
    steps_before_waking: u32,
    /// Changes made in this turn, by any agent.
    changes: u32,
}

#[apply(stored)]
pub struct Delegation {
    /// The session's step that made it.
    pub serial: u32,
    /// The number of its call, among those of the agent that made it.
    call: u32,
    pub brief: Option<Brief>,
    pub addressee: Tag,
    /// The subagent that made it.
    pub by: Option<Tag>,
    /// How many changes the turn had seen by then.
    pub changes_before: u32,
}

#[apply(stored)]
pub struct Taken {
    pub brief: Option<Brief>,
    /// The model or kind of agent that the brief is for.
    addressee: Tag,
}

impl Delegations {
    /// Those made since the main agent was last prompted, by the user or by a timer.
    pub fn since_prompt(&self) -> impl Iterator<Item = &Delegation> {
        self.delegations.iter().filter(|delegation| delegation.serial > self.steps_before_waking)
    }

    fn note_call(&mut self, agent: &Agent, call: &Call, taken: &Taken) {
        if call.facts().kind == Kind::Delegate {
            let delegation = Delegation {
                serial: agent.step(call.step()).serial(),
                call: call.number(),
                brief: taken.brief.clone(),
                addressee: taken.addressee,
                by: agent.tag(),
                changes_before: self.changes,
            };
            push_capped(&mut self.delegations, delegation, TURN_ITEMS);
        }
        self.changes += u32::from(call.is_novel() && (call.facts().edits || call.facts().has_side_effects));
    }

    fn forget(&mut self, agent: &Agent, call: &Call) {
        self.delegations.retain(|delegation| delegation.call != call.number() || delegation.by != agent.tag());
    }
}

impl Family for Delegations {
    type Taken = Taken;

    fn take_call(taken: &mut Taken, call: &CallContent) {
        if let Some((text, addressee)) = call.brief() {
            *taken = Taken { brief: text.map(|text| Brief::new(text, call.key)), addressee };
        }
    }

    fn follow(&mut self, &Occasion { agent, ref happening, .. }: &Occasion, taken: &Taken, _: &mut Consequences) {
        match *happening {
            Happening::Request(_) => *self = Self::default(),
            Happening::Wake(steps) => self.steps_before_waking = steps,
            Happening::Call(call, _) => self.note_call(agent, call, taken),
            Happening::Result(call) if call.outcome().is_some_and(|outcome| outcome.error) => self.forget(agent, call),
            Happening::Denial(call, _) => self.forget(agent, call),
            _ => {}
        }
    }
}
