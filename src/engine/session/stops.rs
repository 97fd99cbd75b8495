//! Raises, delivers and reviews one agent's STOPs.

use super::draft::{Draft, Whereabouts};
use super::record::{FirstStop, LogbookEntry, Stop, Trial};
use super::verdict::Finding;
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::wording::Wording;
use crate::engine::facts::Facts;
use crate::engine::scoring::{Cause, Delivery, Profile, Scorecard, StopOutcome, Subject};
use crate::engine::signals::SignalId;

pub struct StopDesk<'a> {
    pub card: &'a mut Scorecard,
    pub subject: Subject<'a>,
    pub profile: &'a Profile,
    pub here: Whereabouts<'a>,
}

/// How a STOP goes out.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub wording: &'a Wording,
    /// It reaches the agent, and is not withheld.
    pub is_heard: bool,
    /// It is the session's first; and chance has decided whether it is heard.
    pub is_first: bool,
    pub is_trial: bool,
    /// It gives an agent that was ending its turn one more response.
    pub sends_back: bool,
}

impl StopDesk<'_> {
    /// Settles what became of earlier STOPs.
    pub fn review(&mut self, draft: &mut Draft) {
        if self.card.judge_stops(self.subject, self.profile, &mut draft.ruling) {
            let cause = self.card.causes(self.profile).into_iter().next();
            let what = match self.subject.agent.was_sent_back() {
                true => "was sent back, and has ignored that",
                false => "has ignored two STOPs",
            };
            match cause {
                Some(Cause { signal, detail, .. }) => {
                    self.alert(signal, AlertKind::StopIgnored, &format!("{what}. {detail}"), draft)
                }
                None => draft.alert(AlertKind::StopIgnored, self.here, &format!("{what}.")),
            }
        }
    }

    pub fn raise(
        &mut self,
        number: u64,
        cause: &Cause,
        health: f64,
        facts: &Facts,
        dispatch: &Dispatch,
        draft: &mut Draft,
    ) {
        let Finding { axis, signal, detail, .. } = Finding::new(cause.clone(), self.profile);
        let stop = Stop {
            about: self.runner_behind(&detail),
            number,
            step: self.here.step,
            call: self.here.call,
            event: self.here.event,
            turn: 0,
            ts: None,
            agent: self.here.agent.map(String::from),
            health,
            axis,
            signal,
            detail,
            outcome: StopOutcome::Pending,
            text: None,
            replayed: facts.replayed,
            traced: facts.hints.traced,
            held_out: dispatch.is_trial && !dispatch.is_heard,
            wrong: false,
            cleared: None,
        };
        draft.ruling.entries.push(LogbookEntry::Raised(Box::new(stop)));
        self.card.raise(number, cause, self.is_about_an_act(cause.signal));
    }

    /// Gives or withholds the pending STOP, if there is one, and returns its signal.
    pub fn deliver(&mut self, dispatch: &Dispatch, draft: &mut Draft) -> Option<SignalId> {
        let delivery = self.card.deliver(self.subject.agent, dispatch.is_heard)?;
        let (action, detail) = (self.profile.catalog().signal(delivery.signal).action(), &delivery.detail);
        let text = match dispatch.sends_back {
            true => dispatch.wording.send_back(detail, action),
            false => dispatch.wording.stop(detail, action, delivery.repeated),
        };
        let told = if dispatch.is_heard { "was told to stop" } else { "would have been told to stop" };
        self.alert(delivery.signal, AlertKind::Stop, &format!("{told}. {detail}"), draft);
        self.note_if_first(&delivery, &text, dispatch, draft);
        draft.ruling.entries.push(LogbookEntry::Given {
            stop: delivery.stop,
            call: self.here.call,
            event: self.here.event,
            detail: delivery.detail,
            text: dispatch.is_heard.then_some(text),
        });
        Some(delivery.signal)
    }

    /// The turn is over, and no event has carried its pending STOP, if it has one. `may_carry` lets that wait for the
    /// next prompt.
    pub fn give_up(&mut self, dispatch: &Dispatch, may_carry: bool, draft: &mut Draft) {
        if !dispatch.is_heard {
            self.deliver(dispatch, draft);
            return;
        }
        let is_worth_carrying = may_carry && self.card.outlasts_turn(self.subject.agent);
        let Some(missed) = self.card.give_up(self.subject.agent) else { return };
        let kind = if self.is_about_an_act(missed.signal) { AlertKind::StopUndelivered } else { AlertKind::Stop };
        let what = format!("ended its turn before it could be told to stop. {}", missed.detail);
        self.alert(missed.signal, kind, &what, draft);
        let text = dispatch.wording.stop(&missed.detail, self.profile.catalog().signal(missed.signal).action(), false);
        self.note_if_first(&missed, &text, &Dispatch { is_trial: false, ..*dispatch }, draft);
        draft.ruling.entries.push(LogbookEntry::Missed { stop: missed.stop, detail: missed.detail.clone() });
        if is_worth_carrying {
            self.card.carried = Some(missed);
        }
    }

    /// Gives the STOP that the last turn could not, if there is one.
    pub fn deliver_carried(&mut self, wording: &Wording, draft: &mut Draft) {
        if let Some(Delivery { stop, signal, detail, .. }) = self.card.carried.take() {
            let text = wording.carried_stop(&detail, self.profile.catalog().signal(signal).action());
            draft.ruling.entries.push(LogbookEntry::Carried { stop, text });
        }
    }

    fn alert(&self, signal: SignalId, kind: AlertKind, what: &str, draft: &mut Draft) {
        draft.alert_of(self.profile.catalog().signal(signal).name(), kind, self.here, what);
    }

    /// That of the call which a cause names, else the one that has made all of the latest calls.
    fn runner_behind(&self, cause: &str) -> Option<String> {
        const LATEST: usize = 4;
        let agent = self.subject.agent;
        let mut latest = agent.calls().iter().rev().take(LATEST).map(|call| call.facts());
        let named = latest.clone().find(|call| cause.contains(call.label.as_str()));
        let last = agent.calls_in(agent.current().number()).last().map(|call| call.facts());
        named.or(last.filter(|last| latest.all(|call| call.runner() == last.runner()))).map(|call| call.runner().into())
    }

    fn is_about_an_act(&self, signal: SignalId) -> bool {
        self.profile.catalog().signal(signal).amends().is_some()
    }

    fn note_if_first(&self, delivery: &Delivery, text: &str, dispatch: &Dispatch, draft: &mut Draft) {
        if dispatch.is_first && draft.ruling.first_stop.is_none() {
            draft.ruling.first_stop = Some(Box::new(FirstStop {
                number: delivery.stop,
                call: self.here.call,
                signal: self.profile.catalog().signal(delivery.signal).name().into(),
                detail: delivery.detail.clone(),
                text: text.into(),
                failing: self.failing_call().filter(|label| delivery.detail.contains(label)),
                trial: dispatch.is_trial.then(|| Trial { delivered: dispatch.is_heard, ..Trial::default() }),
            }));
        }
    }

    /// The label of the latest call that is over, if it failed and has a subject.
    fn failing_call(&self) -> Option<String> {
        let call = self.subject.agent.calls().iter().rfind(|call| !call.is_open()).filter(|call| call.failed())?;
        Some(call.facts().label.to_string()).filter(|label| label.ends_with(')'))
    }
}
