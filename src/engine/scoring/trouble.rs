//! What an agent spends in trouble: from the first evidence of a STOP's cause until it has recovered.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::average::THRESHOLD;
use crate::engine::signals::SignalId;

#[apply(stored)]
#[derive(Copy)]
pub struct Spent {
    pub seconds: f64,
    pub dollars: f64,
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        (self.seconds, self.dollars) = (self.seconds + other.seconds, self.dollars + other.dollars);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trouble {
    /// What the latest step has cost so far, and is not counted yet.
    step: Spent,
    /// For each signal that costs health, what has been spent since the step that first showed it.
    since: Vec<(SignalId, Spent)>,
    /// It has had a STOP, and has not recovered.
    is_open: bool,
}

impl Trouble {
    /// Takes in an event, with the signal of the STOP that it carries. Returns what is now known to be spent in trouble.
    pub fn follow(
        &mut self,
        spent: Spent,
        is_new_step: bool,
        health: f64,
        causes: impl Iterator<Item = SignalId> + Clone,
        stop: Option<SignalId>,
    ) -> Spent {
        if self.is_open {
            self.is_open = health < THRESHOLD;
            return spent;
        }
        if is_new_step {
            self.step = Spent::default();
        }
        self.since.retain(|(signal, _)| causes.clone().any(|cause| cause == *signal));
        for cause in causes {
            if self.since.iter().all(|(signal, _)| *signal != cause) {
                self.since.push((cause, self.step));
            }
        }
        self.step += spent;
        self.since.iter_mut().for_each(|(_, so_far)| *so_far += spent);
        let Some(stop) = stop else { return Spent::default() };
        let so_far = self.since.iter().find(|(signal, _)| *signal == stop).map_or(self.step, |(_, so_far)| *so_far);
        *self = Self { is_open: true, ..Self::default() };
        so_far
    }

    /// The user has the word again.
    pub fn end(&mut self) {
        *self = Self::default();
    }
}
