//! Scores logs into cards, so that a response which several of them repeat counts once.
//!
//! A resumed or copied session repeats its past in a new file. Files are scored side by side as if none did; the few
//! that turn out to repeat an earlier one are then scored again without those responses.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::surroundings::Surroundings;
use crate::engine::Engine;
use crate::engine::event::{Body, Event};
use crate::engine::read::fingerprint::{chain, hash};
use crate::engine::view::SessionIndexEntry;
use crate::logs::walk::{self, Source};
use crate::logs::{Family, NoLog};
use crate::{hosts, replay};

/// Bounds what waits in memory for its turn.
const FILES_AT_ONCE: usize = 256;
/// An id this long was made by a provider, and is no other response's. A shorter one counts only with its time.
const UNIQUE_ID_BYTES: usize = 20;

/// What one log, with its subagents', gave.
#[derive(Default)]
pub struct Scored {
    pub sessions: Vec<(String, SessionIndexEntry)>,
    /// What is wrong with it, each with its file.
    pub warnings: Vec<String>,
    /// The user named it, or it could not be read.
    pub failed: bool,
    responses: Vec<u64>,
}

/// The folders and databases in which this user's hosts keep their logs, whether or not they exist.
pub fn host_folders() -> Vec<PathBuf> {
    hosts::HOSTS.iter().filter_map(|host| std::env::home_dir().map(host.setup.log_folders)).flatten().collect()
}

/// The logs in those folders.
pub fn of_hosts() -> Vec<Source> {
    walk::sources(&Vec::from_iter(host_folders().into_iter().filter(|place| place.exists())))
}

/// The responses that have been counted.
#[derive(Default)]
pub struct Seen(FxHashSet<u64>);

#[derive(Clone, Copy, PartialEq)]
enum Counted {
    Nothing,
    /// A parent's log has told what its subagent's response cost, and not what it did.
    Cost,
    All,
}

impl Seen {
    /// A log's events without those of responses that are counted already. The others are added to `fresh`.
    pub fn filter(&self, events: impl Iterator<Item = Event>, fresh: &mut Vec<u64>) -> impl Iterator<Item = Event> {
        let mut known = FxHashMap::default();
        events.filter_map(move |mut event| {
            if let Some(id) = &event.id {
                let key = chain(hash(event.session.as_bytes()), hash(id.as_bytes()));
                let is_new = !self.0.contains(&key) || matches!(event.body, Body::SessionStart(_));
                fresh.extend(is_new.then_some(key));
                return is_new.then_some(event);
            }
            let Some(name) = event.step.as_deref() else { return Some(event) };
            let counted = *known.entry(hash(name.as_bytes())).or_insert_with_key(|id| {
                let key =
                    if name.len() >= UNIQUE_ID_BYTES { Some(*id) } else { event.ts.map(|ts| chain(*id, ts.to_bits())) };
                key.map_or(Counted::Nothing, |key| self.claim(key, event.hints.only_cost, fresh))
            });
            if let (Counted::Cost, Body::AssistantMessage { usage, .. }) = (counted, &mut event.body) {
                *usage = None;
            }
            (counted != Counted::All).then_some(event)
        })
    }

    /// What is counted already of a response. The rest is added to `fresh`.
    fn claim(&self, response: u64, is_only_cost: bool, fresh: &mut Vec<u64>) -> Counted {
        let cost = chain(response, 1);
        let counted = match (self.0.contains(&cost), is_only_cost || self.0.contains(&response)) {
            (false, _) => Counted::Nothing,
            (true, false) => Counted::Cost,
            (true, true) => return Counted::All,
        };
        fresh.push(cost);
        fresh.extend((!is_only_cost).then_some(response));
        counted
    }

    pub fn add(&mut self, responses: Vec<u64>) {
        self.0.extend(responses);
    }
}

/// Gives `each` every log's sessions. Of two logs that have a response, the first to claim it counts it.
pub fn score(
    engine: &Engine,
    surroundings: &Surroundings,
    mut sources: Vec<Source>,
    tick: impl Fn() + Sync,
    mut each: impl FnMut(&Path, Scored),
) {
    let mut files = FxHashSet::default();
    let real_path = |source: &Source| source.path.canonicalize().unwrap_or_else(|_| source.path.clone());
    sources.retain(|source| source.session().is_some() || files.insert(real_path(source)));
    let sources = walk::in_order_of_claim(sources);
    let (mut seen, none) = (Seen::default(), Seen::default());
    for sources in sources.chunks(FILES_AT_ONCE) {
        let first_pass =
            sources.par_iter().with_max_len(1).map(|source| (score_one(engine, surroundings, source, &none), tick()).0);
        for (source, mut scored) in sources.iter().zip(first_pass.collect::<Vec<_>>()) {
            if scored.responses.iter().any(|response| seen.0.contains(response)) && source.path != Path::new("-") {
                scored = score_one(engine, surroundings, source, &seen);
            }
            seen.add(std::mem::take(&mut scored.responses));
            each(&source.path, scored);
        }
    }
}

fn score_one(engine: &Engine, surroundings: &Surroundings, source: &Source, seen: &Seen) -> Scored {
    let mut scored = Scored::default();
    let mut log = match Family::open(source) {
        Ok(log) => log,
        Err(cause) => return scored.with_fault(source, &cause),
    };
    let (mut damaged, mut first) = (0u64, None);
    let events = log.by_ref().filter_map(|event| {
        event.map_err(|(path, damage)| (damaged, first) = (damaged + 1, first.take().or(Some((path, damage))))).ok()
    });
    let runs = replay::score(engine, surroundings.complete(seen.filter(events, &mut scored.responses)));
    scored.sessions = runs.iter().map(|run| (run.session.id().into(), engine.card(&run.session))).collect();
    if let Some((path, damage)) = first {
        let others = if damaged > 1 { format!(", and {} more", damaged - 1) } else { String::new() };
        scored.warnings.push(format!("{}: skipped line {} ({}){others}", path.display(), damage.line, damage.cause));
    }
    match log.take_failure() {
        Ok(()) => scored,
        Err(error) => scored.with_fault(source, &error.into()),
    }
}

impl Scored {
    /// Hosts keep other files among their logs, so one that is merely of no known format passes in silence.
    fn with_fault(mut self, source: &Source, cause: &NoLog) -> Self {
        self.failed = source.named || matches!(cause, NoLog::Unreadable(_));
        let is_damaged = matches!(cause, NoLog::Invalid(_)) && source.is_named_as_log();
        if self.failed || is_damaged {
            self.warnings.push(format!("{}: skipped: {cause}", source.path.display()));
        }
        self
    }
}
