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
pub struct Dispatch<'a> {
    pub wording: &'a Wording,
    /// It reaches the agent, and is not withheld.
    pub is_heard: bool,
    /// It is the session's first; and chance has decided whether it is heard.
    pub is_first: bool,
    pub is_trial: bool,
}

impl StopDesk<'_> {
    /// Settles what became of earlier STOPs.
    pub fn review(&mut self, draft: &mut Draft) {
        if self.card.judge_stops(self.subject, self.profile, &mut draft.ruling) {
            let cause = self.card.causes(self.profile).into_iter().next().map(|cause| cause.detail).unwrap_or_default();
            draft.alert(AlertKind::StopIgnored, self.here, &format!("has ignored two STOPs. {cause}"));
        }
    }

    pub fn raise(&mut self, number: u64, cause: &Cause, health: f64, facts: &Facts, draft: &mut Draft) {
        let Finding { axis, signal, detail, .. } = Finding::new(cause.clone(), self.profile);
        let stop = Stop {
            number,
            step: self.here.step,
            call: self.here.call,
            event: self.here.event,
            agent: self.here.agent.map(String::from),
            health,
            axis,
            signal,
            detail,
            outcome: StopOutcome::Pending,
            text: None,
            replayed: facts.replayed,
            traced: facts.hints.traced,
            wrong: false,
            cleared: None,
        };
        draft.ruling.entries.push(LogbookEntry::Raised(Box::new(stop)));
        self.card.raise(number, cause);
    }

    /// Gives or withholds the pending STOP, if there is one, and returns its signal.
    pub fn deliver(&mut self, dispatch: &Dispatch, draft: &mut Draft) -> Option<SignalId> {
        let Delivery { stop, signal: id, detail, repeated } =
            self.card.deliver(self.subject.agent, dispatch.is_heard)?;
        let (signal, Whereabouts { call, event, .. }) = (self.profile.catalog().signal(id), self.here);
        let text = dispatch.wording.stop(&detail, signal.action(), repeated);
        let told = if dispatch.is_heard { "was told to stop" } else { "would have been told to stop" };
        draft.alert(AlertKind::Stop, self.here, &format!("{told}. {detail}"));
        if dispatch.is_first {
            draft.ruling.first_stop = Some(Box::new(FirstStop {
                number: stop,
                call,
                signal: signal.name().into(),
                detail: detail.clone(),
                text: text.clone(),
                failing: self.failing_call().filter(|label| detail.contains(label)),
                trial: dispatch.is_trial.then(|| Trial { delivered: dispatch.is_heard, ..Trial::default() }),
            }));
        }
        draft.ruling.entries.push(LogbookEntry::Given {
            stop,
            call,
            event,
            detail,
            text: dispatch.is_heard.then_some(text),
        });
        Some(id)
    }

    /// The label of the latest call that is over, if it failed and has a subject.
    fn failing_call(&self) -> Option<String> {
        let call = self.subject.agent.calls().iter().rfind(|call| !call.is_open()).filter(|call| call.failed())?;
        Some(call.facts().label.to_string()).filter(|label| label.ends_with(')'))
    }
}
