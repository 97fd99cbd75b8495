//! From one agent's scores and its session's budget to what is said, and to whom.

use super::budget::Announced;
use super::config::wording::safe_name;
use super::config::{Settings, project};
use super::facts::{Fact, Facts};
use super::history::Agent;
use super::record::{FirstStop, Note, Point, Record, Stop, Text, TextKind, Trial};
use super::scoring::{Cause, Delivery, Profile, Scorecard, Spent, StopOutcome};
use super::signals::Axis;
use super::verdict::{Alert, AlertKind, Axes, Finding, Judgement, Verdict};
use super::voice::Voice;

pub struct Judge<'a> {
    pub session: &'a str,
    pub agent: &'a Agent,
    pub card: &'a mut Scorecard,
    pub record: &'a mut Record,
    pub profile: &'a Profile,
    pub settings: &'a Settings,
}

impl<'a> Judge<'a> {
    /// Settles what became of earlier STOPs.
    pub fn review_stops(&mut self) -> Option<Alert> {
        self.card.judge_stops(self.agent, self.profile, self.record.stops_mut()).then(|| {
            let cause = self.card.causes(self.profile).into_iter().next().map(|cause| cause.detail).unwrap_or_default();
            self.alert(AlertKind::StopIgnored, self.agent.id(), &format!("has ignored two STOPs. {cause}"))
        })
    }

    /// `spent` is what the event itself adds to the session's time and dollars.
    pub fn judge(&mut self, facts: &Facts, is_new_step: bool, spent: Spent) -> Judgement {
        let (health, causes) = (self.card.health(self.profile), self.card.causes(self.profile));
        let verdict = Verdict::plain(self.session, self.agent.id(), health, Axes::of(self.card.levels()));
        let mut judgement = Judgement::from(verdict);
        judgement.alerts.extend(self.review_stops());
        let (signals, voice) = (self.profile.catalog(), Voice::of(self.session, self.record, self.settings, facts));
        let is_binding = |server: &Settings, cause: &Cause| {
            let signal = signals.signal(cause.signal);
            let is_servers_rule = cause.tripped && !cause.rule.is_projects && server.has_rule(signal.name());
            is_servers_rule || (signal.enforces_an_order() && (cause.fresh || cause.tripped))
        };
        let speaks = voice.allows(|server| causes.iter().any(|cause| is_binding(server, cause)));
        if !self.agent.is_turn_over()
            && let Some(cause) = self.card.due(health, &causes, speaks, self.record.stops_mut())
        {
            self.raise_stop(cause, health, facts);
        }
        let can_carry = (facts.can_inject || facts.hints.traced) && !self.agent.is_turn_over();
        self.check_budget(facts, can_carry && voice.allows_budget(facts), &mut judgement);
        self.record.account_mut().follow_trial(is_new_step, spent.dollars);
        let mut stopped_for = None;
        // A WRAP UP outranks a STOP, which stays pending.
        if can_carry
            && judgement.verdict.inject.is_none()
            && let Some(delivery) = self.card.deliver(self.agent, speaks)
        {
            stopped_for = Some(delivery.signal);
            let is_trial = self.settings.holdout > 0.0 && matches!(voice, Voice::Full | Voice::HeldOut);
            self.give_stop(delivery, speaks, is_trial, &mut judgement);
        }
        self.record.account_mut().trouble += self.card.trouble.follow(spent, is_new_step, health, &causes, stopped_for);
        if can_carry && judgement.verdict.inject.is_none() {
            judgement.verdict.inject = self.give_note(voice.allows(|_| false));
        }
        judgement.verdict.custom_axes = self.record.own_levels().shown();
        judgement.verdict.findings = causes.into_iter().map(|cause| Finding::new(cause, self.profile)).collect();
        judgement.verdict.notes = self.take_notes();
        judgement
    }

    fn give_note(&mut self, speaks: bool) -> Option<String> {
        let lessons = if self.agent.id().is_none() { self.record.take_lessons() } else { Vec::new() };
        let text = if lessons.is_empty() {
            let axis = self.record.own_levels_mut().take_due()?;
            self.settings.wording.note(self.settings.axes.get(&axis)?.say.as_deref()?.trim())
        } else {
            self.settings.wording.note(&lessons.join("\n"))
        };
        self.keep_text(TextKind::Note, &text, speaks);
        speaks.then_some(text)
    }

    fn keep_text(&mut self, kind: TextKind, text: &str, delivered: bool) {
        let (step, call, agent) = (self.step(), self.record.meter().calls(), self.agent.id().map(String::from));
        let event = self.record.presence().events();
        self.record.add_text(Text { kind, step, call, event, agent, text: text.into(), delivered });
    }

    /// The session's step that the agent is at.
    fn step(&self) -> u32 {
        let current = self.agent.current();
        if current.is_blank() { self.record.meter().steps() as u32 } else { current.serial() }
    }

    /// The agent has tried to switch off what watches it, which is for a person to judge.
    pub fn report_settings_edit(&mut self, is_mute: bool) -> Alert {
        let detail = match is_mute {
            true => "The agent has tried to mute the monitor.".into(),
            false => format!("The agent has changed the project's {}.", project::FILE_NAME),
        };
        let alert = self.alert(AlertKind::SettingsEdited, self.agent.id(), &format!("needs a look. {detail}"));
        let (agent, call) = (self.agent.id().map(String::from), self.record.meter().calls());
        self.record.add_note(Note { axis: Axis::RuleViolation, signal: "settings_edited".into(), detail, agent, call });
        alert
    }

    pub fn report_unpriced(&self, model: &str) -> Alert {
        let what = format!(
            "uses the model {}, which has no price, so its budget in dollars counts it at a flagship model's.",
            safe_name(model, 80)
        );
        self.alert(AlertKind::UnpricedModel, None, &what)
    }

    pub fn report_lost_cache(&self, tokens: u64) -> Alert {
        let what = format!(
            "has lost its prompt cache, and has paid again for {:.1} million tokens that used to be cached. Check the \
             provider, and whether something keeps changing the start of the prompt.",
            tokens as f64 / 1e6
        );
        self.alert(AlertKind::SpendWasted, self.agent.id(), &what)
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
        self.record.plot(point, levels);
    }

    fn raise_stop(&mut self, cause: &Cause, health: f64, facts: &Facts) {
        let Finding { axis, signal, detail, .. } = Finding::new(cause.clone(), self.profile);
        let stop = Stop {
            number: 0,
            step: self.step(),
            call: self.record.meter().calls(),
            event: self.record.presence().events(),
            agent: self.agent.id().map(String::from),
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
        self.card.raise(self.record.stops_mut().raise(stop), cause);
    }

    fn give_stop(
        &mut self,
        Delivery { stop, signal, detail, repeated }: Delivery,
        speaks: bool,
        is_trial: bool,
        to: &mut Judgement,
    ) {
        let action = self.profile.catalog().signal(signal).action();
        let told = if speaks { "was told to stop" } else { "would have been told to stop" };
        let text = self.settings.wording.stop(&detail, action, repeated);
        to.verdict.inject = speaks.then(|| text.clone());
        to.alerts.push(self.alert(AlertKind::Stop, self.agent.id(), &format!("{told}. {detail}")));
        let (call, event) = (self.record.meter().calls(), self.record.presence().events());
        to.stop = self.record.stops_mut().give(stop, call, event, detail, to.verdict.inject.clone());
        if let Some(stop) = to.stop.as_ref().filter(|_| self.record.account().first_stop.is_none()) {
            self.keep_first_stop(stop, text, is_trial.then(|| Trial { delivered: speaks, ..Trial::default() }));
        }
    }

    fn keep_first_stop(&mut self, stop: &Stop, text: String, trial: Option<Trial>) {
        let Stop { number, call, signal, detail, .. } = stop.clone();
        let last_answered = self.agent.calls().iter().rfind(|call| !call.is_open());
        let failing = last_answered.filter(|call| call.failed()).map(|call| call.facts().label.to_string());
        let failing = failing.filter(|label| label.ends_with(')') && detail.contains(label));
        let account = self.record.account_mut();
        failing.iter().for_each(|label| account.watch(label));
        account.first_stop = Some(Box::new(FirstStop { number, call, signal, detail, text, failing, trial }));
    }

    fn check_budget(&mut self, facts: &Facts, heard: bool, to: &mut Judgement) {
        let open_call = matches!(facts.fact, Fact::Call { .. } | Fact::Poll).then(|| self.agent.open_calls().last());
        let announced = open_call.flatten().map(|call| Announced { timeout: call.facts().timeout });
        let mut news = self.record.check_budget(self.agent.id(), announced, heard, self.settings);
        if let Some(run) = facts.run.as_ref().filter(|_| heard) {
            self.record.check_run(run, self.agent.id(), announced, &mut news);
        }
        for spent in news.spent {
            to.alerts.push(self.alert(AlertKind::BudgetSpent, None, &format!("has spent its budget. {spent}")));
        }
        to.verdict.inject = (!news.wrap_up.is_empty()).then(|| self.settings.wording.wrap_up(&news.wrap_up.join(" ")));
        to.verdict.inject.iter().for_each(|text| self.keep_text(TextKind::WrapUp, text, true));
        to.verdict.budget = match &facts.run {
            Some(run) => self.record.status_in_run(run, self.settings, announced),
            None => self.record.budget_status(self.settings, announced),
        };
        to.contribution = facts.run.as_ref().and_then(|_| self.record.contribution()).map(Box::new);
    }

    fn alert(&self, kind: AlertKind, agent: Option<&str>, what: &str) -> Alert {
        Alert::new(kind, self.session, self.record.identity(), agent, what)
    }
}
