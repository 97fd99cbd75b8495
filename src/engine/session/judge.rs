//! The second half of an event's way: from an agent's scores and its session's budget to a verdict and a ruling.
//!
//! At most one text goes with an event: a WRAP UP, else a STOP, else a NOTE. The others wait.

use enum_map::EnumMap;

use super::advice;
use super::draft::{Counts, Draft, Whereabouts};
use super::injection::InjectionPolicy;
use super::intake::{Incoming, TakenIn};
use super::record::{Record, TextKind};
use super::stops::{Dispatch, StopDesk};
use super::verdict::{Axes, Finding, Verdict};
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
    pub fn judge(self, incoming: Incoming, taken_in: &TakenIn, draft: &mut Draft) -> Verdict {
        let (Self { session, subject, card, record, profile }, Incoming { facts, settings, .. }) = (self, incoming);
        let (agent, health, causes) = (subject.agent, card.health(profile), card.causes(profile));
        let policy = InjectionPolicy::of(session, record, settings, facts);
        let is_heard = policy.allows(|_| causes.iter().any(|cause| binds_every_project(cause, profile)));
        let can_carry = (facts.can_inject || facts.hints.traced) && !agent.is_turn_over();
        let here = Whereabouts::new(session, &record.identity, agent, Counts::of(record));
        let mut desk = StopDesk { card, subject, profile, here };

        desk.review(draft);
        if !agent.is_turn_over()
            && let Some(cause) = desk.card.due(health, &causes, is_heard, &mut draft.ruling)
        {
            desk.raise(record.logbook.stops.next_number(), cause, health, facts, draft);
        }
        let hears_budget = can_carry && policy.allows_budget(facts);
        let budget = advice::check_budget(&mut record.spending, incoming, agent, hears_budget, here, draft);
        let has_room = |draft: &Draft| can_carry && draft.ruling.text_for_agent().is_none();
        let dispatch = Dispatch {
            wording: &settings.wording,
            is_heard,
            is_first: record.account.first_stop.is_none(),
            is_trial: settings.holdout > 0.0 && matches!(policy, InjectionPolicy::Full | InjectionPolicy::HeldOut),
        };
        let stopped_for = has_room(draft).then(|| desk.deliver(&dispatch, draft)).flatten();
        let lessons = record.lessons.as_mut().filter(|_| agent.id().is_none());
        if let Some(note) =
            has_room(draft).then(|| advice::take_note(lessons, &mut record.own_levels, settings)).flatten()
        {
            draft.tell(here, TextKind::Note, note, policy.allows(|_| false));
        }
        advice::raise_alerts(facts, taken_in, here, draft);

        let (card, is_new_step) = (desk.card, taken_in.update.new_step);
        let notes = Vec::from_iter(card.notes(profile).into_iter().map(|note| Finding::new(note, profile)));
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
