//! The open runs, and what their sessions have used between them.
//!
//! Nothing here is stored. Each session keeps its own part, and whoever supervises a run keeps saying what its budget
//! is, so a server that has restarted and another replica can both put it together again.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::progress::Progress;
use super::{RunOrder, RunView};
use crate::engine::alert_kind::AlertKind;
use crate::engine::event::Resource;
use crate::engine::event::run::{self, RunTerms, Spend};
use crate::engine::facts::Facts;
use crate::engine::limits;
use crate::engine::session::budget::Standing;
use crate::engine::session::record::{Contribution, Phase};

pub const MOST_RUNS: usize = 1000;
/// In all runs together.
const MOST_SESSIONS: usize = 200_000;
/// A run whose supervisor has said nothing for so long is forgotten.
const ABANDONED: Duration = Duration::from_secs(3600);
/// A search goes through every session's card, which is too much to ask of a shared store at each poll.
const BETWEEN_SEARCHES: Duration = Duration::from_secs(1);
/// As for the alert.
const STOPS_TO_IGNORE: usize = 2;

/// What the ledger knows a run by. Each member has ids of their own, so none can see or spend another's run.
pub fn key(member: Option<&Arc<str>>, id: &str) -> String {
    format!("{}/{id}", member.map_or("", |name| name))
}

#[derive(Default)]
pub struct Ledger {
    /// Spares each event the lock while no run is open.
    is_in_use: AtomicBool,
    books: RwLock<Books>,
}

#[derive(Default)]
struct Books {
    runs: HashMap<String, OpenRun>,
    /// Each session's run, as a client need send its label only once.
    run_of: HashMap<String, String>,
}

struct OpenRun {
    order: RunOrder,
    ordered: Instant,
    searched: Option<Instant>,
    members: HashMap<String, Member>,
    used: Spend,
    worst: Spend,
    working: BTreeSet<String>,
    stalled: BTreeSet<String>,
    ignoring: BTreeSet<String>,
    estimated_models: BTreeSet<String>,
    unpriced_models: BTreeSet<String>,
    latest: Option<String>,
    alerted: Vec<Resource>,
    progress: Progress,
}

#[derive(Default)]
struct Member {
    used: Spend,
    last_seen: u64,
    has_finished: bool,
}

impl OpenRun {
    fn new(order: RunOrder) -> Self {
        let (members, used, worst, working, stalled, ignoring, latest, alerted) = Default::default();
        let (ordered, searched) = (Instant::now(), None);
        Self {
            order,
            ordered,
            searched,
            members,
            used,
            worst,
            working,
            stalled,
            ignoring,
            estimated_models: BTreeSet::new(),
            unpriced_models: BTreeSet::new(),
            latest,
            alerted,
            progress: Progress::default(),
        }
    }

    fn take(&mut self, session: &str, part: &Contribution) {
        let member = self.members.entry(session.into()).or_default();
        // Totals only grow, so it does not matter in which order two requests get here.
        self.used = self.used.plus(part.used.minus(member.used));
        (member.used, self.worst) = (member.used.max(part.used), self.worst.max(part.worst));
        member.last_seen = member.last_seen.max(part.last_seen);
        let has_worked = part.used.get(Resource::Steps) > 0.0 || part.setback.is_some();
        if has_worked && matches!(part.phase, Phase::Idle | Phase::Ended) {
            let is_first = !std::mem::replace(&mut member.has_finished, true);
            self.progress.note_ending(session, part.setback.as_ref(), is_first);
        }
        for (sessions, belongs) in [
            (&mut self.working, matches!(part.phase, Phase::Working | Phase::Asking)),
            (&mut self.stalled, part.phase == Phase::Stalled),
            (&mut self.ignoring, part.ignored_stops >= STOPS_TO_IGNORE),
        ] {
            _ = if belongs { sessions.insert(session.into()) } else { sessions.remove(session) };
        }
        for (all, own) in
            [(&mut self.estimated_models, &part.estimated_models), (&mut self.unpriced_models, &part.unpriced_models)]
        {
            all.extend(own.iter().take(limits::NAMED_MODELS.saturating_sub(all.len())).cloned());
        }
        self.latest = Some(session.into());
    }

    fn spent(&self) -> impl Iterator<Item = Standing> + use<> {
        Standing::all(self.order.budget, self.used, self.worst, !self.estimated_models.is_empty())
            .filter(Standing::is_spent)
    }
}

impl Ledger {
    /// Opens a run, or renews it. Returns false if there is no room for another.
    pub fn order(&self, id: &str, order: RunOrder) -> bool {
        let runs = &mut self.books.write().runs;
        if runs.len() >= MOST_RUNS && !runs.contains_key(id) {
            return false;
        }
        let run = runs.entry(id.into()).or_insert_with(|| OpenRun::new(order));
        (run.order, run.ordered) = (order, Instant::now());
        self.is_in_use.store(true, Relaxed);
        true
    }

    /// Returns whether there was such a run.
    pub fn close(&self, id: &str) -> bool {
        self.close_all(|name, _| name == id)
    }

    pub fn close_abandoned(&self) {
        self.close_all(|_, run| run.ordered.elapsed() > ABANDONED);
    }

    fn close_all(&self, is_over: impl Fn(&str, &OpenRun) -> bool) -> bool {
        let Books { runs, run_of } = &mut *self.books.write();
        let closed = runs.extract_if(|id, run| is_over(id, run)).count() > 0;
        if closed {
            run_of.retain(|_, run| runs.contains_key(run));
            self.is_in_use.store(!runs.is_empty(), Relaxed);
        }
        closed
    }

    /// Gives an event the terms of its session's run, if it has one.
    pub fn stamp(&self, session: &str, facts: &mut Facts) {
        if !self.is_in_use.load(Relaxed) {
            return;
        }
        let books = self.books.read();
        let labelled = facts.labels.get(run::LABEL).map(|id| key(facts.member.as_ref(), id));
        let id = labelled.as_ref().or_else(|| books.run_of.get(session));
        let Some((id, run)) = id.and_then(|id| books.runs.get_key_value(id)) else { return };
        let own = run.members.get(session).map(|member| member.used).unwrap_or_default();
        let RunOrder { budget, ending } = run.order;
        let note = (!run.members.contains_key(session)).then(|| run.progress.note_for_agent()).flatten();
        facts.run = Some(Box::new(RunTerms { budget, others: run.used.minus(own), worst: run.worst, ending, note }));
        // The rest of its batch may be stamped before this event is scored.
        if books.run_of.get(session) != Some(id) {
            let id = id.clone();
            drop(books);
            self.books.write().enrol(session, &id);
        }
    }

    /// Returns false if there is no room for the session.
    pub fn take(&self, session: &str, part: &Contribution) -> bool {
        let (mut books, id) = (self.books.write(), key(part.member.as_ref(), &part.run));
        let has_room = books.enrol(session, &id);
        books.runs.get_mut(&id).filter(|_| has_room).into_iter().for_each(|run| run.take(session, part));
        has_room
    }

    /// Whether to search the store for the run's sessions now: at first, and again if others write to it.
    pub fn take_search(&self, id: &str, is_shared: bool) -> bool {
        let mut books = self.books.write();
        let is_due =
            |run: &&mut OpenRun| run.searched.is_none_or(|then| is_shared && then.elapsed() >= BETWEEN_SEARCHES);
        books.runs.get_mut(id).filter(is_due).map(|run| run.searched = Some(Instant::now())).is_some()
    }

    pub fn is_behind(&self, id: &str, session: &str, last_seen: u64) -> bool {
        let books = self.books.read();
        books.runs.get(id).and_then(|run| run.members.get(session)).is_none_or(|member| member.last_seen != last_seen)
    }

    /// The sessions that may stall, which no event tells.
    pub fn working(&self, id: &str) -> BTreeSet<String> {
        self.books.read().runs.get(id).map(|run| run.working.clone()).unwrap_or_default()
    }

    /// The session last heard, and what the operator is yet to hear. They hear once for the whole run.
    pub fn take_alerts(&self, id: &str) -> Option<(String, Vec<(AlertKind, String)>)> {
        let mut books = self.books.write();
        let run = books.runs.get_mut(id)?;
        let session = run.latest.clone()?;
        let mut alerts = Vec::new();
        for standing in Vec::from_iter(run.spent().filter(|standing| !run.alerted.contains(&standing.resource()))) {
            run.alerted.push(standing.resource());
            let text = format!("is in a run that has spent its budget. {}", standing.describe());
            alerts.push((AlertKind::BudgetSpent, text));
        }
        if let Some(what) = run.progress.take_alert() {
            alerts.push((AlertKind::KeepsFailing, format!("is in a run that makes no progress: {what}.")));
        }
        Some((session, alerts))
    }

    pub fn view(&self, id: &str) -> Option<RunView> {
        let books = self.books.read();
        let run = books.runs.get(id)?;
        Some(RunView {
            sessions: run.members.len() as u64,
            used: run.used.amounts(),
            spent: run.spent().map(|standing| standing.resource().name().into()).collect(),
            working: run.working.clone(),
            stalled: run.stalled.clone(),
            ignoring: run.ignoring.clone(),
            keeps_failing: run.progress.stuck_on(),
            estimated_models: run.estimated_models.clone(),
            unpriced_models: run.unpriced_models.clone(),
        })
    }
}

impl Books {
    /// Returns false if there is no room.
    fn enrol(&mut self, session: &str, run: &str) -> bool {
        let known = self.run_of.get(session);
        if known.is_none() && self.run_of.len() >= MOST_SESSIONS {
            return false;
        }
        if known.is_none_or(|known| known != run) && self.runs.contains_key(run) {
            let left = self.run_of.insert(session.into(), run.into());
            left.and_then(|left| self.runs.get_mut(&left)).map(|left| left.working.remove(session));
        }
        true
    }
}
