//! Calls that were let go at the cap while their step was still kept. Hearing of one again must not count it twice.

use std::collections::BTreeMap;

use super::call::Call;
use crate::engine::limits;
use crate::engine::read::fingerprint::Fingerprint;

#[apply(stored)]
pub struct ForgottenCalls {
    /// For each id, whether the call has had its result.
    answered: BTreeMap<Fingerprint, bool>,
    /// Those that have neither an id nor a result.
    nameless: u32,
    /// The latest step that any is of.
    step: u32,
}

impl ForgottenCalls {
    pub fn add(&mut self, call: &Call) {
        if self.answered.len() >= limits::FORGOTTEN_CALLS {
            self.answered.clear();
        }
        self.step = call.step();
        match call.id() {
            Some(id) => drop(self.answered.insert(id, call.outcome().is_some())),
            None => self.nameless += u32::from(call.is_open()),
        }
    }

    pub fn knows(&self, id: Option<Fingerprint>) -> bool {
        id.is_some_and(|id| self.answered.contains_key(&id))
    }

    /// Takes a result, if it is the first for one of these calls.
    pub fn take_result(&mut self, id: Option<Fingerprint>) -> bool {
        match id {
            Some(id) => self.answered.get_mut(&id).is_some_and(|answered| !std::mem::replace(answered, true)),
            None => self.nameless.checked_sub(1).map(|left| self.nameless = left).is_some(),
        }
    }

    /// A result without an id can only be for the latest step.
    pub fn begin_step(&mut self, oldest_kept: u32) {
        self.nameless = 0;
        if self.step < oldest_kept {
            self.answered.clear();
        }
    }
}
