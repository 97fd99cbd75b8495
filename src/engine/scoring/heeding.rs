//! Whether an agent listened to a STOP.

use super::alarm::{IGNORED_TO_ALERT, PATIENCE, StopLedger, StopOutcome, Watch};
use super::average::Reading;
use super::profile::Profile;
use super::scorecard::{Scorecard, Subject, is_complete};
use crate::engine::signals::{Aftermath, AxisSource, Families};

impl Scorecard {
    /// Marks delivered STOPs heeded or ignored. Returns whether the operator should now hear of it.
    pub fn judge_stops(&mut self, subject: Subject, profile: &Profile, ledger: &mut impl StopLedger) -> bool {
        let before = self.alarm.ignored;
        for watch in std::mem::take(&mut self.alarm.watches) {
            match self.outcome_of(&watch, subject, profile) {
                Some(outcome) => {
                    self.alarm.ignored += u32::from(outcome == StopOutcome::Ignored && !watch.withheld);
                    watch.settle(outcome, ledger);
                }
                None => self.alarm.watches.push(watch),
            }
        }
        // An agent is sent back only once, so there will be no second STOP to ignore.
        let enough = if subject.agent.was_sent_back() { before + 1 } else { IGNORED_TO_ALERT };
        before < enough && self.alarm.ignored >= enough
    }

    /// An act may be done again at any time, so it is judged when the turn is over.
    fn outcome_for_act(
        &self,
        watch: &Watch,
        subject: Subject,
        amends: impl Fn(&Aftermath<Families>) -> bool,
    ) -> Option<StopOutcome> {
        let agent = subject.agent;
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
        let aftermath = Aftermath {
            act: act.and_then(|known| agent.call(known.call)),
            later: &agent.calls()[agent.calls().partition_point(|call| (call.step(), call.number()) <= since)..],
            later_steps: &agent.steps()[agent.steps().partition_point(|step| step.number() <= watch.step)..],
            family: subject.families,
        };
        Some(if amends(&aftermath) { StopOutcome::Heeded } else { StopOutcome::Unjudged })
    }

    fn outcome_of(&self, watch: &Watch, subject: Subject, profile: &Profile) -> Option<StopOutcome> {
        let agent = subject.agent;
        let (catalog, current) = (profile.catalog(), agent.current().number());
        if let Some(amends) = catalog.signal(watch.signal).amends() {
            return self.outcome_for_act(watch, subject, amends);
        }
        // A host may send a step's text and usage only with the next step.
        let may_lag = catalog.signal(watch.signal).is_textual()
            || matches!(catalog.signal(watch.signal).axis().source(), AxisSource::Text | AxisSource::Usage);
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
