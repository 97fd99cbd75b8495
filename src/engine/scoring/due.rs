//! When an agent is told to stop: hysteresis, back-off and pending delivery.

use super::alarm::{Alarm, Delivery, Pending, StopLedger, StopOutcome, StopSubject, Told, WATCHES, Watch};
use super::average::{REARM, THRESHOLD};
use super::causes::Cause;
use super::scorecard::Scorecard;
use crate::engine::history::Agent;
use crate::engine::limits::push_capped;

impl Scorecard {
    /// Follows the agent's health, and returns the cause of a STOP that is now due.
    pub fn due<'a>(
        &mut self,
        health: f64,
        causes: &'a [Cause],
        heard: bool,
        ledger: &mut impl StopLedger,
    ) -> Option<&'a Cause> {
        let (step, alarm) = (self.steps.last()?, &mut self.alarm);
        let trips = causes.iter().filter(|cause| cause.tripped).map(|cause| StopSubject(cause.signal, cause.rule));
        let known_trips = std::mem::replace(&mut alarm.tripped, trips.collect());
        let was_healthy = !std::mem::replace(&mut alarm.degraded, health < THRESHOLD);
        if health >= THRESHOLD {
            // Only the user's consent takes an act's reading away.
            let is_read = |signal| self.steps.iter().flat_map(|step| &step.readings).any(|read| read.signal == signal);
            if !alarm.pending.as_ref().is_some_and(|pending| pending.is_about_an_act && is_read(pending.signal)) {
                alarm.drop_pending(ledger);
            }
            if health >= REARM {
                (alarm.told, alarm.withheld) = (None, None);
            }
            return None;
        }
        let fresh = || causes.iter().filter(|cause| cause.fresh);
        let new_trips =
            fresh().filter(|cause| cause.tripped && !known_trips.contains(&StopSubject(cause.signal, cause.rule)));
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

    pub fn raise(&mut self, stop: u64, cause: &Cause, is_about_an_act: bool) {
        self.alarm.pending = Some(Pending {
            stop,
            signal: cause.signal,
            rule: cause.rule,
            detail: cause.detail.clone(),
            is_trip: cause.tripped,
            is_about_an_act,
        });
    }

    /// Hands over the pending STOP. `heard` says whether it will reach the agent.
    pub fn deliver(&mut self, agent: &Agent, heard: bool) -> Option<Delivery> {
        // The step that reads it comes after the last that was taken.
        let (alarm, step) = (&mut self.alarm, agent.steps_taken());
        let Pending { stop, signal, rule, detail, is_trip, .. } = alarm.pending.take()?;
        let earlier = alarm.back_off(heard).map_or(0, |told| told.times);
        if earlier == 0 {
            alarm.spoken.clear();
        }
        // One loop shows in several signals, but another act is news, with its own advice and its own back-off.
        let of_this_act = alarm.spoken.iter().filter(|spoken| **spoken == StopSubject(signal, rule)).count() as u32;
        let times = 1 + if is_trip { of_this_act } else { earlier };
        *alarm.back_off(heard) = Some(Told { times, step });
        push_capped(&mut alarm.spoken, StopSubject(signal, rule), WATCHES);
        push_capped(&mut alarm.watches, Watch { stop, signal, rule, step, withheld: !heard }, WATCHES);
        Some(Delivery { stop, signal, detail, repeated: times > 1 })
    }

    /// Whether the pending STOP is worth telling to an agent that ends its turn. A loop of calls has ended with it.
    pub fn outlasts_turn(&self, agent: &Agent) -> bool {
        let step = agent.current().number();
        let is_about_reply = |signal| {
            agent.calls_in(step).is_empty() && self.readings_in(step).iter().any(|reading| reading.signal == signal)
        };
        self.alarm.pending.as_ref().is_some_and(|pending| pending.is_about_an_act || is_about_reply(pending.signal))
    }

    /// Takes the pending STOP, which the agent will not hear in this turn and so can neither heed nor ignore.
    pub fn give_up(&mut self, agent: &Agent) -> Option<Delivery> {
        let missed = self.deliver(agent, true)?;
        self.alarm.watches.pop();
        Some(missed)
    }

    /// The clean slate of a new turn.
    pub fn begin_turn(&mut self, ledger: &mut impl StopLedger) {
        self.alarm.drop_pending(ledger);
        self.alarm.watches.iter().for_each(|watch| watch.settle(StopOutcome::Unjudged, ledger));
        // An axis that carries over may still be high, which is no new fall.
        self.alarm = Alarm { degraded: self.alarm.degraded, ..Alarm::default() };
    }
}
