//! When an agent is told to stop: hysteresis, back-off, pending delivery, and whether it listened.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::average::{REARM, Reading, THRESHOLD};
use super::causes::Cause;
use super::profile::Profile;
use super::scorecard::{Scorecard, is_complete};
use crate::engine::facts::rules::RuleId;
use crate::engine::history::{Agent, Step};
use crate::engine::limits::push_capped;
use crate::engine::signals::{Aftermath, Amends, SignalId, Source};

/// Steps before the first repeat of a STOP; each later gap is twice as long. Also how long a cause must stay away.
const PATIENCE: u32 = 3;
/// A STOP about an act is watched to the end of its turn, so there must be room for one of each kind.
const WATCHES: usize = 48;
/// So many ignored STOPs in a turn are for the operator to hear of.
const IGNORED_TO_ALERT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    /// No event could carry it yet.
    Pending,
    /// The agent recovered, or its turn ended, before it could be delivered.
    Dropped,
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
pub trait Ledger {
    fn settle(&mut self, stop: u64, outcome: StopOutcome);

    /// Whether its cause went away, which is asked of a withheld STOP too.
    fn note_sequel(&mut self, stop: u64, cleared: bool);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Alarm {
    /// A STOP that waits for an event that can carry it.
    pending: Option<Pending>,
    /// `None` while armed.
    told: Option<Told>,
    degraded: bool,
    /// What tripped when health was last followed.
    tripped: Vec<Topic>,
    watches: Vec<Watch>,
    ignored: u32,
    /// STOPs that the agent never saw are spaced out alike, and use up none of its own back-off.
    withheld: Option<Told>,
    /// What the STOPs given since health last fell were about, once for each.
    spoken: Vec<Topic>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pending {
    stop: u64,
    signal: SignalId,
    detail: String,
    #[serde(default)]
    is_trip: bool,
    #[serde(default)]
    rule: RuleId,
}

/// What a STOP is about. Each has a back-off of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTopic")]
struct Topic(SignalId, RuleId);

/// Format 2 stored the signal alone.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredTopic {
    Signal(SignalId),
    Rule(SignalId, RuleId),
}

impl From<StoredTopic> for Topic {
    fn from(stored: StoredTopic) -> Self {
        match stored {
            StoredTopic::Signal(signal) => Self(signal, RuleId::default()),
            StoredTopic::Rule(signal, rule) => Self(signal, rule),
        }
    }
}

/// The STOPs given since health last fell.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Told {
    times: u32,
    step: u32,
}

/// A STOP whose cause is not yet known to have gone or stayed.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Watch {
    stop: u64,
    signal: SignalId,
    step: u32,
    /// The agent never saw it, so it is neither heeded nor ignored.
    #[serde(default)]
    withheld: bool,
    #[serde(default)]
    rule: RuleId,
}

impl Watch {
    fn settle(&self, outcome: StopOutcome, ledger: &mut impl Ledger) {
        if outcome != StopOutcome::Unjudged {
            ledger.note_sequel(self.stop, outcome == StopOutcome::Heeded);
        }
        if !self.withheld {
            ledger.settle(self.stop, outcome);
        }
    }
}

/// A STOP on its way to the agent.
pub struct Delivery {
    pub stop: u64,
    pub signal: SignalId,
    pub detail: String,
    /// The agent has had one before, and has not recovered since.
    pub repeated: bool,
}

impl Told {
    fn next_due(self) -> u32 {
        self.step.saturating_add(PATIENCE << (self.times - 1).min(20))
    }
}

impl Alarm {
    fn back_off(&mut self, heard: bool) -> &mut Option<Told> {
        if heard { &mut self.told } else { &mut self.withheld }
    }

    pub(super) fn drop_signal(&mut self, signal: SignalId, ledger: &mut impl Ledger) {
        if self.pending.as_ref().is_some_and(|pending| pending.signal == signal) {
            self.drop_pending(ledger);
        }
        let watches = self.watches.extract_if(.., |watch| watch.signal == signal);
        watches.for_each(|watch| watch.settle(StopOutcome::Unjudged, ledger));
    }

    fn drop_pending(&mut self, ledger: &mut impl Ledger) {
        self.pending.take().into_iter().for_each(|pending| ledger.settle(pending.stop, StopOutcome::Dropped));
    }
}

impl Scorecard {
    /// Follows the agent's health, and returns the cause of a STOP that is now due.
    pub fn due<'a>(
        &mut self,
        health: f64,
        causes: &'a [Cause],
        heard: bool,
        ledger: &mut impl Ledger,
    ) -> Option<&'a Cause> {
        let (step, alarm) = (self.steps.last()?, &mut self.alarm);
        let trips = causes.iter().filter(|cause| cause.tripped).map(|cause| Topic(cause.signal, cause.rule));
        let known_trips = std::mem::replace(&mut alarm.tripped, trips.collect());
        let was_healthy = !std::mem::replace(&mut alarm.degraded, health < THRESHOLD);
        if health >= THRESHOLD {
            alarm.drop_pending(ledger);
            if health >= REARM {
                (alarm.told, alarm.withheld) = (None, None);
            }
            return None;
        }
        let fresh = || causes.iter().filter(|cause| cause.fresh);
        let new_trips =
            fresh().filter(|cause| cause.tripped && !known_trips.contains(&Topic(cause.signal, cause.rule)));
        // A project's rule must not take the place of a STOP for the server's rule, or for the person's ban.
        let outranks_projects =
            alarm.pending.as_ref().is_some_and(|pending| pending.is_trip && !pending.rule.is_projects);
        let trip = new_trips.min_by_key(|cause| cause.rule.is_projects);
        if let Some(trip) = trip.filter(|trip| !(trip.rule.is_projects && outranks_projects)) {
            alarm.drop_pending(ledger);
            return Some(trip);
        }
        if let Some(pending) = &mut alarm.pending {
            // The count has grown while the STOP waited.
            if let Some(cause) = fresh().find(|cause| (cause.signal, cause.rule) == (pending.signal, pending.rule)) {
                pending.detail.clone_from(&cause.detail);
            }
            return None;
        }
        let told = *alarm.back_off(heard);
        let chief = causes.first().filter(|_| told.is_none_or(|told| step.number >= told.next_due()))?;
        let weighty = fresh().find(|cause| cause.tripped).or(fresh().find(|cause| cause.cost >= chief.cost / 2.0));
        // Any new evidence may take health under the threshold. To say it again takes more of what brought it there.
        weighty.or((was_healthy && told.is_none()).then_some(chief))
    }

    pub fn raise(&mut self, stop: u64, cause: &Cause) {
        self.alarm.pending = Some(Pending {
            stop,
            signal: cause.signal,
            rule: cause.rule,
            detail: cause.detail.clone(),
            is_trip: cause.tripped,
        });
    }

    /// Hands over the pending STOP. `heard` says whether it will reach the agent.
    pub fn deliver(&mut self, agent: &Agent, heard: bool) -> Option<Delivery> {
        // The step that reads it comes after the last that was taken.
        let (alarm, step) = (&mut self.alarm, agent.steps_taken());
        let Pending { stop, signal, rule, detail, is_trip } = alarm.pending.take()?;
        let earlier = alarm.back_off(heard).map_or(0, |told| told.times);
        if earlier == 0 {
            alarm.spoken.clear();
        }
        // One loop shows in several signals, but another act is news, with its own advice and its own back-off.
        let of_this_act = alarm.spoken.iter().filter(|spoken| **spoken == Topic(signal, rule)).count() as u32;
        let times = 1 + if is_trip { of_this_act } else { earlier };
        *alarm.back_off(heard) = Some(Told { times, step });
        push_capped(&mut alarm.spoken, Topic(signal, rule), WATCHES);
        push_capped(&mut alarm.watches, Watch { stop, signal, rule, step, withheld: !heard }, WATCHES);
        Some(Delivery { stop, signal, detail, repeated: times > 1 })
    }

    pub fn end_turn(&mut self, ledger: &mut impl Ledger) {
        self.alarm.drop_pending(ledger);
        self.trouble.end();
    }

    /// The clean slate of a new turn.
    pub fn begin_turn(&mut self, ledger: &mut impl Ledger) {
        self.alarm.drop_pending(ledger);
        self.alarm.watches.iter().for_each(|watch| watch.settle(StopOutcome::Unjudged, ledger));
        // An axis that carries over may still be high, which is no new fall.
        self.alarm = Alarm { degraded: self.alarm.degraded, ..Alarm::default() };
    }

    /// Marks delivered STOPs heeded or ignored. Returns whether the operator should now hear of it.
    pub fn judge_stops(&mut self, agent: &Agent, profile: &Profile, ledger: &mut impl Ledger) -> bool {
        let before = self.alarm.ignored;
        for watch in std::mem::take(&mut self.alarm.watches) {
            match self.outcome_of(&watch, agent, profile) {
                Some(outcome) => {
                    self.alarm.ignored += u32::from(outcome == StopOutcome::Ignored && !watch.withheld);
                    watch.settle(outcome, ledger);
                }
                None => self.alarm.watches.push(watch),
            }
        }
        before < IGNORED_TO_ALERT && self.alarm.ignored >= IGNORED_TO_ALERT
    }

    /// An act may be done again at any time, so it is judged when the turn is over.
    fn outcome_for_act(&self, watch: &Watch, agent: &Agent, amends: Amends) -> Option<StopOutcome> {
        let is_cause =
            |reading: &Reading| (reading.signal, reading.rule) == (watch.signal, watch.rule) && !reading.is_note();
        let (before, after) = self.steps.split_at(self.steps.partition_point(|score| score.number <= watch.step));
        if after.iter().flat_map(|score| &score.readings).any(is_cause) {
            return Some(StopOutcome::Ignored);
        }
        if !agent.is_turn_over() {
            return None;
        }
        let scored = before.iter().rfind(|score| score.readings.iter().any(is_cause));
        let act = scored.and_then(|score| score.of_calls.iter().rfind(|known| is_cause(&known.reading)));
        // A response's calls come after its words.
        let since = (scored.map_or(watch.step, |score| score.number), act.map_or(0, |known| known.call));
        let mut said = agent.steps().iter().filter(|step| step.number() > watch.step).filter_map(Step::text);
        let aftermath = Aftermath {
            act: act.and_then(|known| agent.call(known.call)),
            later: &agent.calls()[agent.calls().partition_point(|call| (call.step(), call.number()) <= since)..],
            claimed_green: said.any(|text| text.claims_green),
        };
        Some(if amends(&aftermath) { StopOutcome::Heeded } else { StopOutcome::Unjudged })
    }

    fn outcome_of(&self, watch: &Watch, agent: &Agent, profile: &Profile) -> Option<StopOutcome> {
        let (catalog, current) = (profile.catalog(), agent.current().number());
        if let Some(amends) = catalog.signal(watch.signal).amends() {
            return self.outcome_for_act(watch, agent, amends);
        }
        // A host may send a step's text and usage only with the next step.
        let may_lag = catalog.signal(watch.signal).is_textual()
            || matches!(catalog.axis_of(watch.signal).source, Source::Text | Source::Usage);
        let unfinished = !agent.is_turn_over() && (may_lag || !is_complete(agent.current(), agent));
        let (finished, last) = (current - u32::from(unfinished), watch.step + PATIENCE);
        let shows_cause =
            |step| self.readings_in(step).iter().any(|reading| reading.signal == watch.signal && !reading.is_note());
        if (watch.step + 1..=last.min(finished)).any(shows_cause) {
            return Some(StopOutcome::Ignored);
        }
        let closes_with_words =
            current > watch.step && agent.current().text().is_some() && agent.calls_in(current).is_empty();
        if finished.min(agent.steps_taken()) >= last || (agent.is_turn_over() && closes_with_words) {
            return Some(StopOutcome::Heeded);
        }
        agent.is_turn_over().then_some(StopOutcome::Unjudged)
    }
}
