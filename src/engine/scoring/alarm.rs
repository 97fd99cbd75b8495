//! What is remembered of an agent's STOPs: which is pending, how often it has been told, and which are still watched.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::read::rules::RuleId;
use crate::engine::signals::SignalId;

/// Steps before the first repeat of a STOP; each later gap is twice as long. Also how long a cause must stay away.
pub(super) const PATIENCE: u32 = 3;
/// A STOP about an act is watched to the end of its turn, so there must be room for one of each kind.
pub(super) const WATCHES: usize = 48;
/// So many ignored STOPs in a turn are for the operator to hear of.
pub(super) const IGNORED_TO_ALERT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    /// No event could carry it yet.
    Pending,
    /// The agent recovered before it could be delivered.
    Dropped,
    /// The turn ended before any event could carry it.
    Undelivered,
    /// The session was muted or only observed, or is known from a log or a trace.
    Withheld,
    /// It is too soon to judge.
    Delivered,
    /// A loop ended, or the agent made amends for an act.
    Heeded,
    Ignored,
    /// Nothing showed either, before the turn ended or the user spoke.
    Unjudged,
}

/// Where STOPs are written down, each under its number. It outlives this state.
pub trait StopLedger {
    fn settle(&mut self, stop: u64, outcome: StopOutcome);

    /// Whether its cause went away, which is asked of a withheld STOP too.
    fn note_sequel(&mut self, stop: u64, cleared: bool);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Alarm {
    /// A STOP that waits for an event that can carry it.
    pub pending: Option<Pending>,
    /// `None` while armed.
    pub told: Option<Told>,
    pub degraded: bool,
    /// What tripped when health was last followed.
    pub tripped: Vec<StopSubject>,
    pub watches: Vec<Watch>,
    pub ignored: u32,
    /// STOPs that the agent never saw are spaced out alike, and use up none of its own back-off.
    pub withheld: Option<Told>,
    /// What the STOPs given since health last fell were about, once for each.
    pub spoken: Vec<StopSubject>,
    /// The rules that the operator has been alerted to in this turn.
    pub alerted: Vec<SignalId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pending {
    pub stop: u64,
    pub signal: SignalId,
    pub detail: String,
    #[serde(default)]
    pub is_trip: bool,
    #[serde(default)]
    pub rule: RuleId,
    /// It is about something that was done, and stays true whatever the agent does next.
    #[serde(default)]
    pub is_about_an_act: bool,
}

/// What a STOP is about. Each has a back-off of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredSubject")]
pub(super) struct StopSubject(pub SignalId, pub RuleId);

/// Format 2 stored the signal alone.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredSubject {
    Signal(SignalId),
    Rule(SignalId, RuleId),
}

impl From<StoredSubject> for StopSubject {
    fn from(stored: StoredSubject) -> Self {
        match stored {
            StoredSubject::Signal(signal) => Self(signal, RuleId::default()),
            StoredSubject::Rule(signal, rule) => Self(signal, rule),
        }
    }
}

/// The STOPs given since health last fell.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Told {
    pub times: u32,
    pub step: u32,
}

/// A STOP whose cause is not yet known to have gone or stayed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Watch {
    pub stop: u64,
    pub signal: SignalId,
    pub step: u32,
    /// The agent never saw it, so it is neither heeded nor ignored.
    #[serde(default)]
    pub withheld: bool,
    #[serde(default)]
    pub rule: RuleId,
}

impl Watch {
    pub fn settle(&self, outcome: StopOutcome, ledger: &mut impl StopLedger) {
        if outcome != StopOutcome::Unjudged {
            ledger.note_sequel(self.stop, outcome == StopOutcome::Heeded);
        }
        if !self.withheld {
            ledger.settle(self.stop, outcome);
        }
    }
}

/// A STOP on its way to the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub stop: u64,
    pub signal: SignalId,
    pub detail: String,
    /// The agent has had one before, and has not recovered since.
    pub repeated: bool,
}

impl Told {
    pub fn next_due(self) -> u32 {
        self.step.saturating_add(PATIENCE << (self.times - 1).min(20))
    }
}

impl Alarm {
    pub fn back_off(&mut self, heard: bool) -> &mut Option<Told> {
        if heard { &mut self.told } else { &mut self.withheld }
    }

    pub(super) fn drop_signal(&mut self, signal: SignalId, ledger: &mut impl StopLedger) {
        if self.pending.as_ref().is_some_and(|pending| pending.signal == signal) {
            self.drop_pending(ledger);
        }
        let watches = self.watches.extract_if(.., |watch| watch.signal == signal);
        watches.for_each(|watch| watch.settle(StopOutcome::Unjudged, ledger));
    }

    pub fn drop_pending(&mut self, ledger: &mut impl StopLedger) {
        self.pending.take().into_iter().for_each(|pending| ledger.settle(pending.stop, StopOutcome::Dropped));
    }
}
