//! From one agent's scores and its session's budget to what is said, and to whom.

use super::budget::Announced;
use super::config::Settings;
use super::facts::{Fact, Facts};
use super::history::Agent;
use super::record::{Note, Point, Record, Stop};
use super::scoring::{Cause, Delivery, Profile, Scorecard, StopOutcome};
use super::verdict::{Alert, AlertKind, Axes, Finding, Judgement, Verdict};

pub struct Judge<'a> {
    pub session: &'a str,
    pub agent: &'a Agent,
    pub card: &'a mut Scorecard,
    pub record: &'a mut Record,
    pub profile: &'a Profile,
    pub settings: &'a Settings,
}

impl Judge<'_> {
    /// Settles what became of earlier STOPs.
    pub fn review_stops(&mut self) -> Option<Alert> {
        self.card.judge_stops(self.agent, self.profile, self.record.stops_mut()).then(|| {
            let cause = self.card.causes(self.profile).into_iter().next().map(|cause| cause.detail).unwrap_or_default();
            self.alert(AlertKind::StopIgnored, self.agent.id(), &format!("has ignored two STOPs. {cause}"))
        })
    }

    pub fn judge(&mut self, facts: &Facts) -> Judgement {
        let (health, causes) = (self.card.health(self.profile), self.card.causes(self.profile));
        let verdict = Verdict::plain(self.session, self.agent.id(), health, Axes::of(self.card.levels()));
        let mut judgement = Judgement::from(verdict);
        judgement.alerts.extend(self.review_stops());
        let speaks = self.record.speaks(self.settings) && !facts.replayed;
        if !self.agent.is_turn_over()
            && let Some(cause) = self.card.due(health, &causes, speaks, self.record.stops_mut())
        {
            self.raise_stop(cause, health, facts.replayed);
        }
        let can_carry = facts.can_inject && !self.agent.is_turn_over();
        self.check_budget(facts, speaks && can_carry, &mut judgement);
        // A WRAP UP outranks a STOP, which stays pending.
        if can_carry
            && judgement.verdict.inject.is_none()
            && let Some(delivery) = self.card.deliver(self.agent, speaks)
        {
            self.give_stop(delivery, speaks, &mut judgement);
        }
        judgement.verdict.findings = causes.into_iter().map(|cause| Finding::new(cause, self.profile)).collect();
        judgement.verdict.notes = self.take_notes();
        judgement
    }

    fn take_notes(&mut self) -> Vec<Finding> {
        let notes: Vec<_> =
            self.card.notes(self.profile).into_iter().map(|note| Finding::new(note, self.profile)).collect();
        for Finding { axis, signal, detail, .. } in notes.iter().cloned() {
            let (agent, call) = (self.agent.id().map(String::from), self.record.meter().calls());
            self.record.add_note(Note { axis, signal, detail, agent, call });
        }
        notes
    }

    /// `time` is in Unix milliseconds.
    pub fn plot(&mut self, time: u64, health: f64) {
        let point = Point { step: self.agent.current().serial(), agent: self.agent.id(), time, health };
        let level = |axis| self.card.levels().map_or(0.0, |levels| levels.get(axis));
        let levels = self.profile.catalog().axes().map(|(axis, policy)| (policy.name.as_str(), level(axis)));
        self.record.timeline_mut().plot(point, levels);
    }

    fn raise_stop(&mut self, cause: &Cause, health: f64, replayed: bool) {
        let Finding { axis, signal, detail, .. } = Finding::new(cause.clone(), self.profile);
        let (current, meter) = (self.agent.current(), self.record.meter());
        let stop = Stop {
            number: 0,
            step: if current.is_blank() { meter.steps() as u32 } else { current.serial() },
            call: meter.calls(),
            agent: self.agent.id().map(String::from),
            health,
            axis,
            signal,
            detail,
            outcome: StopOutcome::Pending,
            text: None,
            replayed,
        };
        self.card.raise(self.record.stops_mut().raise(stop), cause);
    }

    fn give_stop(&mut self, Delivery { stop, signal, detail, repeated }: Delivery, speaks: bool, to: &mut Judgement) {
        let action = self.profile.catalog().signal(signal).action();
        let told = if speaks { "was told to stop" } else { "would have been told to stop" };
        to.verdict.inject = speaks.then(|| self.settings.wording.stop(&detail, action, repeated));
        to.alerts.push(self.alert(AlertKind::Stop, self.agent.id(), &format!("{told}. {detail}")));
        let call = self.record.meter().calls();
        to.stop = self.record.stops_mut().give(stop, call, detail, to.verdict.inject.clone());
    }

    fn check_budget(&mut self, facts: &Facts, heard: bool, to: &mut Judgement) {
        let open_call = matches!(facts.fact, Fact::Call { .. } | Fact::Poll).then(|| self.agent.open_calls().last());
        let announced = open_call.flatten().map(|call| Announced { timeout: call.facts().timeout });
        let news = self.record.check_budget(self.agent.id(), announced, heard, self.settings);
        for spent in news.spent {
            to.alerts.push(self.alert(AlertKind::BudgetSpent, None, &format!("has spent its budget. {spent}")));
        }
        to.verdict.inject = (!news.wrap_up.is_empty()).then(|| self.settings.wording.wrap_up(&news.wrap_up.join(" ")));
        to.verdict.budget = self.record.budget_status(self.settings, announced);
    }

    fn alert(&self, kind: AlertKind, agent: Option<&str>, what: &str) -> Alert {
        Alert::new(kind, self.session, self.record.identity(), agent, what)
    }
}
