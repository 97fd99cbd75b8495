//! The second half of an event's way: from an agent's scores and its session's budget to a verdict and a ruling.
//!
//! At most one text goes with an event: a WRAP UP, else a STOP, else a NOTE. The others wait.

use enum_map::EnumMap;

use super::advice;
use super::draft::{Draft, Progress, Whereabouts};
use super::injection::InjectionPolicy;
use super::intake::{Incoming, TakenIn};
use super::record::{Record, TextKind};
use super::stops::{Dispatch, StopDesk};
use super::verdict::{Axes, Finding, Verdict};
use crate::engine::alert_kind::AlertKind;
use crate::engine::config::custom_rule::Action;
use crate::engine::scoring::{Cause, Profile, Scorecard, Subject};
use crate::engine::signals::Authority;

pub struct Judge<'a> {
    pub session: &'a str,
    pub subject: Subject<'a>,
    pub card: &'a mut Scorecard,
    /// Only what has been said once is marked in it here. What is told goes into the ruling.
    pub record: &'a mut Record,
    pub profile: &'a Profile,
}

impl Judge<'_> {
    /// The agent means to end its turn. Raises what its last words call for, and gives it a STOP that is worth one more
    /// response, if the client can have one.
    pub fn judge_last_word(self, incoming: Incoming, draft: &mut Draft) {
        let Incoming { facts, settings, .. } = incoming;
        let (health, causes) = (self.card.health(self.profile), self.card.causes(self.profile));
        let dispatch = Dispatch { sends_back: true, ..self.dispatch(incoming, &causes) };
        let Self { session, subject, card, record, profile } = self;
        let here = Whereabouts::new(session, &record.identity, subject.agent, Progress::of(record));
        let mut desk = StopDesk { card, subject, profile, here };
        if let Some(cause) = desk.card.due(health, &causes, dispatch.is_heard, &mut draft.ruling) {
            desk.raise(record.logbook.stops.next_number(), cause, health, facts, &dispatch, draft);
        }
        let can_continue = facts.ending.can_continue && facts.can_inject && !facts.hints.follows_stop_hook;
        let may_send_back = dispatch.is_heard && !settings.never_sends_back && !subject.agent.was_sent_back();
        if can_continue && may_send_back && desk.card.outlasts_turn(subject.agent) {
            desk.deliver(&dispatch, draft);
        }
    }

    /// The agent's turn is over. Settles its STOPs.
    pub fn close_turn(&mut self, incoming: Incoming, draft: &mut Draft) {
        let dispatch = self.dispatch(incoming, &self.card.causes(self.profile));
        let (agent, facts) = (self.subject.agent, incoming.facts);
        let here = Whereabouts::new(self.session, &self.record.identity, agent, Progress::of(self.record));
        let mut desk = StopDesk { card: self.card, subject: self.subject, profile: self.profile, here };
        // A user who breaks a turn off has seen it, and says themselves what is to be done.
        desk.give_up(&dispatch, agent.id().is_none() && !facts.ending.aborted, draft);
        desk.card.trouble.end();
        desk.review(draft);
    }

    fn dispatch<'b>(&self, Incoming { facts, settings, .. }: Incoming<'b>, causes: &[Cause]) -> Dispatch<'b> {
        let policy = InjectionPolicy::of(self.session, self.record, settings, facts);
        Dispatch {
            wording: &settings.wording,
            is_heard: policy.allows(|_| causes.iter().any(|cause| binds_every_project(cause, self.profile))),
            is_first: self.record.account.first_stop.is_none(),
            is_trial: settings.holdout > 0.0 && matches!(policy, InjectionPolicy::Full | InjectionPolicy::HeldOut),
            sends_back: false,
        }
    }

    pub fn judge(self, incoming: Incoming, taken_in: &TakenIn, draft: &mut Draft) -> Verdict {
        let (health, causes) = (self.card.health(self.profile), self.card.causes(self.profile));
        let dispatch = self.dispatch(incoming, &causes);
        let (Self { session, subject, card, record, profile }, Incoming { facts, settings, .. }) = (self, incoming);
        let (agent, is_heard) = (subject.agent, dispatch.is_heard);
        let policy = InjectionPolicy::of(session, record, settings, facts);
        let can_carry = (facts.can_inject || facts.hints.traced) && !agent.is_turn_over();
        let here = Whereabouts::new(session, &record.identity, agent, Progress::of(record));
        let mut desk = StopDesk { card, subject, profile, here };

        desk.review(draft);
        if !agent.is_turn_over()
            && let Some(cause) = desk.card.due(health, &causes, is_heard, &mut draft.ruling)
        {
            desk.raise(record.logbook.stops.next_number(), cause, health, facts, &dispatch, draft);
        }
        let hears_budget = can_carry && policy.allows_budget(facts);
        let budget = advice::check_budget(&mut record.spending, incoming, agent, hears_budget, here, draft);
        let has_room = |draft: &Draft| can_carry && draft.ruling.text_for_agent().is_none();
        let stopped_for = has_room(draft).then(|| desk.deliver(&dispatch, draft)).flatten();
        // It was missed under a policy that let it through, so only a mute keeps it back.
        if has_room(draft) && policy.allows(|_| true) {
            desk.deliver_carried(&settings.wording, draft);
        }
        let is_main = agent.id().is_none();
        let notes = is_main.then_some((&mut record.lessons, &mut record.reminders));
        if let Some(note) =
            has_room(draft).then(|| advice::take_note(notes, &mut record.own_levels, settings)).flatten()
        {
            draft.tell(here, TextKind::Note, note, policy.allows(|_| false));
        }
        advice::raise_alerts(facts, taken_in, here, draft);

        let (card, is_new_step) = (desk.card, taken_in.update.new_step);
        let notes = card.notes(profile);
        for note in &notes {
            let name = profile.catalog().signal(note.signal).name();
            let alerts =
                settings.rules.custom.iter().any(|rule| rule.name == name && rule.action == Some(Action::Alert));
            if alerts && card.take_alert(note.signal) {
                draft.alert_of(name, AlertKind::RuleBroken, here, &format!("has broken a rule. {}", note.detail));
            }
        }
        let notes = Vec::from_iter(notes.into_iter().map(|note| Finding::new(note, profile)));
        for Finding { axis, signal, detail, .. } in &notes {
            draft.note(here, *axis, signal, detail);
        }
        record.account.follow_trial(is_new_step, taken_in.spent.dollars);
        let signals = causes.iter().map(|cause| cause.signal);
        draft.ruling.trouble = card.trouble.follow(taken_in.spent, is_new_step, health, signals, stopped_for);
        draft.ruling.dollars = taken_in.dollars;
        draft.ruling.fall = 1.0 - health;
        draft.ruling.levels =
            EnumMap::from_fn(|axis| card.levels().map_or(0.0, |levels| levels.get(axis))).into_array();
        Verdict {
            custom_axes: record.own_levels.shown(),
            findings: causes.into_iter().map(|cause| Finding::new(cause, profile)).collect(),
            notes,
            budget,
            ..Verdict::plain(session, agent.id(), health, Axes::of(card.levels()))
        }
    }
}

/// A project that only observes lifts neither the server's rules nor the person's orders.
fn binds_every_project(cause: &Cause, profile: &Profile) -> bool {
    match profile.catalog().signal(cause.signal).authority() {
        Authority::Heuristic => false,
        Authority::Order => cause.fresh || cause.tripped,
        Authority::Rule => cause.tripped && !cause.rule.is_projects,
    }
}
