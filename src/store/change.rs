//! Every change to a session, as data. The same changes give the same session, so they can be journalled, and tried
//! again on another replica's newer state.

use serde::{Deserialize, Serialize};

use super::gain::{Before, Gain};
use crate::engine::Engine;
use crate::engine::event::BudgetPatch;
use crate::engine::facts::Facts;
use crate::engine::session::Session;
use crate::engine::spans::{Part, Span};
use crate::engine::verdict::{Alert, Judgement};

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
pub enum Effect {
    Judged(Judgement, Option<Box<Gain>>),
    /// For each event that a span stands for, and whether the session is muted.
    Traced(Vec<(Judgement, Option<Box<Gain>>)>, bool),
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

    pub(super) fn apply(&self, engine: &Engine, session: &mut Session, now: u64) -> Effect {
        match self {
            Self::Event(facts) => {
                let (judgement, gain) = judge(engine, session, facts, now);
                Effect::Judged(judgement, gain)
            }
            Self::Span(span) => {
                let judged = session.events_of(span).iter().map(|facts| judge(engine, session, facts, now)).collect();
                Effect::Traced(judged, session.record().is_muted())
            }
            Self::Patch { muted, budget, wrong_stop, unmark_stop, forget_lessons } => {
                muted.iter().for_each(|muted| session.record_mut().set_muted(*muted, now));
                budget.iter().for_each(|patch| engine.patch_budget(session, patch));
                wrong_stop.iter().for_each(|stop| session.record_mut().stops_mut().mark_wrong(*stop, true));
                unmark_stop.iter().for_each(|stop| session.record_mut().stops_mut().mark_wrong(*stop, false));
                session.record_mut().account_mut().forgotten |= forget_lessons;
                Effect::Done
            }
            Self::Stall(last_seen) => {
                session.stall(*last_seen, now).map_or(Effect::Done, |alert| Effect::Stalled(Box::new(alert)))
            }
            Self::Wake => {
                session.record_mut().pause_clock();
                Effect::Done
            }
            Self::Adopt => {
                engine.adopt(session);
                Effect::Done
            }
        }
    }
}

fn judge(engine: &Engine, session: &mut Session, facts: &Facts, now: u64) -> (Judgement, Option<Box<Gain>>) {
    let before = Before::of(session.record());
    let judgement = engine.observe(session, facts, Some(now));
    (judgement, before.gain(session.record(), facts))
}
