//! Scheduled jobs that have a new session for each tick, so that no session can count their failures.
//!
//! Nothing here is stored: after a restart, and on each replica, the count begins again.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::engine::alert_kind::AlertKind;
use crate::engine::limits::push_capped;
use crate::engine::read::fingerprint::{Tag, hash};
use crate::engine::session::jobs::keeps_failing;
use crate::engine::session::streak::Streak;
use crate::engine::session::verdict::{Alert, Judgement};

const MOST_JOBS: usize = 1000;

/// Its prompt, its folder and its user.
type Job = (Tag, Option<String>, Option<Arc<str>>);

#[derive(Default)]
pub struct LoneJobs {
    /// Those that are failing. The one heard last comes last.
    failing: Mutex<Vec<(Job, Streak)>>,
}

impl LoneJobs {
    pub fn note(&self, judgement: &Judgement) -> Option<Alert> {
        let ((tick, identity), session) = (judgement.lone_tick.as_deref()?, &judgement.verdict.session);
        let (job, mut failing) = ((tick.job, identity.cwd.clone(), identity.user.clone()), self.failing.lock());
        let known = failing.iter().position(|(other, _)| *other == job).map(|place| failing.remove(place).1);
        let (mut streak, failure) = (known.unwrap_or_default(), tick.failure.as_ref()?);
        streak.note(hash(session.as_bytes()), Some(failure.tag));
        let text = streak.take_alert().then(|| keeps_failing(streak.length(), failure));
        push_capped(&mut failing, (job, streak), MOST_JOBS);
        Some(Alert::new(AlertKind::KeepsFailing, session, identity, None, &text?))
    }
}
