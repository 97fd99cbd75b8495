//! From what signals read to axes, health and STOPs.
//!
//! This is the only state that a change of profile or signals restarts, so it alone may be stored by position.

mod alarm;
pub mod average;
mod causes;
mod due;
mod heeding;
pub mod profile;
mod scorecard;
mod trouble;

use serde::{Deserialize, Serialize};

pub use self::alarm::{Delivery, StopLedger, StopOutcome};
pub use self::causes::Cause;
pub use self::profile::Profile;
pub use self::scorecard::{OwnCost, Scorecard, Subject};
pub use self::trouble::Spent;
use super::history::Agent;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scoring {
    /// That of the profile that all this was scored under.
    stamp: u64,
    cards: Vec<Scorecard>,
}

impl Scoring {
    pub fn new(profile: &Profile) -> Self {
        Self { stamp: profile.stamp(), cards: Vec::new() }
    }

    pub fn is_under(&self, profile: &Profile) -> bool {
        self.stamp == profile.stamp()
    }

    /// An agent that has not been scored since the last restart has none.
    pub fn card(&self, agent: &Agent) -> Option<&Scorecard> {
        self.cards.iter().find(|card| card.agent() == agent.id())
    }

    pub fn card_mut(&mut self, agent: &Agent) -> &mut Scorecard {
        let place = self.cards.iter().position(|card| card.agent() == agent.id()).unwrap_or_else(|| {
            self.cards.reserve_exact(1);
            self.cards.push(Scorecard::new(agent));
            self.cards.len() - 1
        });
        &mut self.cards[place]
    }

    pub fn health(&self, agent: &Agent, profile: &Profile) -> f64 {
        self.card(agent).map_or(1.0, |card| card.health(profile))
    }

    /// What a signal has already cost goes with it, so that ignoring it counts from the next call.
    pub fn drop_ignored(&mut self, profile: &Profile, ledger: &mut impl StopLedger) {
        for signal in profile.ignored() {
            self.cards.iter_mut().for_each(|card| card.drop_signal(*signal, profile, ledger));
        }
        for signal in profile.narrowed() {
            let cards = self.cards.iter_mut().filter(|card| card.has_excused_reading(signal, profile));
            cards.for_each(|card| card.drop_signal(signal, profile, ledger));
        }
    }

    pub fn forget(&mut self, agent: &Agent, ledger: &mut impl StopLedger) {
        self.cards.extract_if(.., |card| card.agent() == agent.id()).for_each(|mut card| card.begin_turn(ledger));
    }
}
