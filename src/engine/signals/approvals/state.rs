//! The refusals that stand in this turn.

use super::refusal::Refusal;
use crate::engine::history::Call;
use crate::engine::limits::{TURN_ITEMS, push_capped};
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

#[apply(stored)]
pub struct Approvals {
    pub refusals: Vec<Refusal>,
}

impl Approvals {
    /// The user has agreed to this very call, or the agent has been told what to do in its place.
    fn lift(&mut self, call: &Call) {
        self.refusals.retain(|refusal| !refusal.is_of(call.facts()));
    }
}

impl Family for Approvals {
    type Taken = ();

    fn follow(&mut self, &Occasion { agent, ref happening, .. }: &Occasion, (): &(), _: &mut Consequences) {
        let directs = |call: &Call| call.outcome().is_some_and(|outcome| outcome.directs);
        match *happening {
            Happening::Request(_) => self.refusals.clear(),
            Happening::Consent(call) => self.lift(call),
            Happening::Result(call) if call.is_denied() && directs(call) => self.lift(call),
            // The user's answer says what to do next.
            Happening::Result(call) if call.consulted_user() => self.refusals.clear(),
            Happening::Denial(call, denial) if denial.directs => self.lift(call),
            Happening::Denial(call, denial) if denial.is_news => {
                let refusal = Refusal::new(agent.step(call.step()).serial(), call.facts(), agent.targets_of(call));
                push_capped(&mut self.refusals, refusal, TURN_ITEMS);
            }
            _ => {}
        }
    }
}
