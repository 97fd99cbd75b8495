//! Every change to a session, as data. The same changes give the same session, so they can be journalled, and tried
//! again on another replica's newer state.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::usage_delta::{Before, UsageDelta};
use crate::engine::Engine;
use crate::engine::alert_kind::AlertKind;
use crate::engine::event::BudgetPatch;
use crate::engine::facts::Facts;
use crate::engine::session::Session;
use crate::engine::session::record::Ruling;
use crate::engine::session::spans::{Part, Span};
use crate::engine::session::verdict::{Alert, Judgement};

/// Part of the stored format: never rename a variant or a field, and give a new field a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "nearly all are events, and a box would cost each an allocation")]
pub enum Change {
    Event(Facts),
    Patch {
        muted: Option<bool>,
        budget: Option<BudgetPatch>,
        /// The number of a STOP that was wrong.
        #[serde(default)]
        wrong_stop: Option<u64>,
        /// That of one that was marked so by mistake.
        #[serde(default)]
        unmark_stop: Option<u64>,
        /// No lesson is to be drawn from the session any more.
        #[serde(default)]
        forget_lessons: bool,
    },
    /// Nothing has been heard since this time.
    Stall(u64),
    /// The clock has leapt since the last event, so the time until the next is not known.
    Wake,
    /// The server has taken up other settings.
    Adopt,
    Span(Box<Span>),
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "as for a change")]
pub enum Applied {
    Judged(Judgement, Option<Box<UsageDelta>>),
    /// For each event that a span stands for, and whether the session is muted.
    Traced(Vec<(Judgement, Option<Box<UsageDelta>>)>, bool),
    Stalled(Box<Alert>),
    Done,
}

impl Change {
    pub(super) fn opens_session(&self) -> bool {
        match self {
            Self::Span(span) => span.part != Part::End,
            other => matches!(other, Self::Event(_)),
        }
    }

    fn member(&self) -> Option<&str> {
        match self {
            Self::Event(facts) => facts.member.as_deref(),
            Self::Span(span) => span.member.as_deref(),
            _ => None,
        }
    }

    /// `recorded` are the rulings that its events got when it was first made, if a store has kept them.
    pub(super) fn apply(
        &self,
        engine: &Engine,
        session: &mut Session,
        now: u64,
        recorded: Option<&[Ruling]>,
    ) -> Applied {
        // The routes refuse this too, but only here is it safe from a race, or from a replica that was cut off.
        if self.member().is_some_and(|member| !session.record().admits(member)) {
            return Applied::Done;
        }
        let judge = |session: &mut Session, facts: &Facts, place: usize| {
            let before = Before::of(session.record());
            let mut judgement =
                engine.observe(session, facts, Some(now), recorded.and_then(|rulings| rulings.get(place)));
            // What an imported log shows is long past.
            if facts.replayed {
                judgement.alerts.retain(|alert| alert.kind == AlertKind::Stop);
                judgement.lone_tick = None;
            }
            judgement.user.clone_from(&session.record().identity.user);
            for alert in &mut judgement.alerts {
                // The end of a turn has restored the verdict's health.
                let stop = judgement.stops.iter().find(|stop| alert.signal.as_ref() == Some(&stop.signal));
                alert.stamp(now, stop.map_or(judgement.verdict.health, |stop| stop.health));
                alert.is_replayed = facts.replayed;
            }
            (judgement, before.gain(session.record(), facts))
        };
        match self {
            Self::Event(facts) => {
                let (judgement, delta) = judge(session, facts, 0);
                return Applied::Judged(judgement, delta);
            }
            Self::Span(span) => {
                let events = session.events_of(span);
                let judged = events.iter().enumerate().map(|(place, facts)| judge(session, facts, place)).collect();
                return Applied::Traced(judged, session.record().is_muted());
            }
            Self::Stall(last_seen) => {
                if let Some(mut alert) = session.note_silence(*last_seen, now) {
                    alert.stamp(now, engine.card(session).health);
                    return Applied::Stalled(Box::new(alert));
                }
            }
            Self::Patch { muted, budget, wrong_stop, unmark_stop, forget_lessons } => {
                if let Some(patch) = budget {
                    engine.patch_budget(session, patch);
                }
                let record = session.record_mut();
                if let Some(muted) = muted {
                    record.set_muted(*muted, now);
                }
                for (stop, is_wrong) in [(wrong_stop, true), (unmark_stop, false)] {
                    if let Some(stop) = stop {
                        record.logbook.stops.mark_wrong(*stop, is_wrong);
                    }
                }
                record.account.forgotten |= forget_lessons;
            }
            // The time until the next event is not spent from the budget.
            Self::Wake => session.record_mut().spending.meter.pause(),
            Self::Adopt => engine.adopt(session),
        }
        Applied::Done
    }
}

impl Applied {
    /// One for each event, to be stored with the change.
    pub(super) fn rulings(&self) -> SmallVec<[&Ruling; 4]> {
        match self {
            Self::Judged(judgement, _) => smallvec![&judgement.ruling],
            Self::Traced(judged, _) => judged.iter().map(|(judgement, _)| &judgement.ruling).collect(),
            Self::Stalled(_) | Self::Done => SmallVec::new(),
        }
    }
}
