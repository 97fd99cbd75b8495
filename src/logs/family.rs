//! A session's log and its subagents' logs as one stream, in order of time.

use std::io;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::records::Damage;
use super::walk::Source;
use super::{Log, NoLog};
use crate::engine::event::{Body, Event};

/// A log that has times at all has one among so many of its first events.
const EVENTS_TO_START: usize = 8;

pub struct Family<'a> {
    format: &'static str,
    /// The parent comes first, and stays to the end.
    open: Vec<Member<'a>>,
    /// Subagents that have not begun yet, with the time at which they do, the latest first. A session may have had
    /// hundreds, so each is held open only while it runs.
    waiting: Vec<(f64, &'a Source)>,
    /// The subagents that have logs of their own. What the parent's log tells of them is a copy.
    logged_agents: FxHashSet<String>,
    /// The parent's session, once it is known.
    session: Option<String>,
    failure: io::Result<()>,
}

struct Member<'a> {
    source: &'a Source,
    log: Log<'static>,
    next: Option<Result<Event, Damage>>,
}

impl<'a> Member<'a> {
    fn open(source: &'a Source) -> Result<Self, NoLog> {
        let mut log = source.open()?;
        Ok(Self { source, next: log.next(), log })
    }

    /// What has no time goes at once.
    fn time(&self) -> f64 {
        match &self.next {
            Some(Ok(Event { ts: Some(time), .. })) => *time,
            Some(_) => 0.0,
            None => f64::INFINITY,
        }
    }
}

impl<'a> Family<'a> {
    pub fn open(source: &'a Source) -> Result<Self, NoLog> {
        let parent = Member::open(source)?;
        let mut family = Self {
            format: parent.log.format(),
            open: vec![parent],
            waiting: Vec::new(),
            logged_agents: FxHashSet::default(),
            session: None,
            failure: Ok(()),
        };
        for subagent in &source.subagents {
            match subagent.open() {
                Ok(log) => {
                    let first = Vec::from_iter(log.flatten().take(EVENTS_TO_START));
                    let start = first.iter().find_map(|event| event.ts);
                    family.logged_agents.extend(first.into_iter().find_map(|event| event.agent));
                    family.waiting.push((start.unwrap_or(0.0), subagent));
                }
                Err(NoLog::Unreadable(error)) => family.fail(&subagent.path, &error),
                Err(_) => {}
            }
        }
        family.waiting.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(family)
    }

    pub fn format(&self) -> &'static str {
        self.format
    }

    /// Whether events are missing because a file could not be read.
    pub fn take_failure(&mut self) -> io::Result<()> {
        self.open[0].log.take_failure().and(std::mem::replace(&mut self.failure, Ok(())))
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        self.failure = Err(io::Error::other(format!("{}: {error}", path.display())));
    }

    /// The member whose event is next.
    fn earliest(&mut self) -> usize {
        loop {
            let times = self.open.iter().map(Member::time).enumerate();
            let (index, time) = times.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            let Some((_, source)) = self.waiting.pop_if(|(start, _)| *start < time && self.session.is_some()) else {
                return index;
            };
            self.open.extend(Member::open(source));
        }
    }
}

impl<'a> Iterator for Family<'a> {
    /// Damage comes with its file.
    type Item = Result<Event, (&'a Path, Damage)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let index = self.earliest();
            let member = &mut self.open[index];
            let (source, next) = (member.source, std::mem::replace(&mut member.next, member.log.next())?);
            if index > 0 && member.next.is_none() {
                self.open.remove(index).log.take_failure().unwrap_or_else(|error| self.fail(&source.path, &error));
            }
            let mut event = match next {
                Ok(event) => event,
                Err(mut damage) => {
                    damage.cause.extend(source.session().map(|session| format!(", in session {session}")));
                    return Some(Err((&source.path, damage)));
                }
            };
            if index == 0 && event.agent.as_ref().is_some_and(|agent| self.logged_agents.contains(agent)) {
                continue;
            } else if index == 0 {
                self.session.get_or_insert_with(|| event.session.clone());
            } else if matches!(event.body, Body::SessionStart(_)) {
                continue;
            } else {
                let own = std::mem::replace(&mut event.session, self.session.clone()?);
                event.agent.get_or_insert(own);
            }
            return Some(Ok(event));
        }
    }
}
