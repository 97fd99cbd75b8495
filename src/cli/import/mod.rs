//! `replay --to`: logs into a running server, so that each session counts once however often that is done.
//!
//! A session whose log has grown is imported afresh. Adding only the rest would not give the same: the last import
//! ended its turn, and a subagent's new events may lie among the old.

mod spool;
mod stamp;

use std::path::Path;

use anyhow::{Context, Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Value, json};

use self::spool::{ImportSpool, Outline};
use self::stamp::Stamp;
use super::client::{Client, escape};
use super::terminal::{counted, plain};
use crate::config::{environment, repository};
use crate::engine::event::{Body, Event, Json, Start};
use crate::engine::limits;
use crate::engine::read::fingerprint::chain;
use crate::engine::session::record::Stop;
use crate::engine::view::SessionView;
use crate::report::logs::Seen;
use crate::server::health::Health;

const BATCH_BYTES: usize = 1 << 20;
const BATCH_EVENTS: usize = 1000;
/// Room in an id for what sets it apart from another session's.
const SUFFIX_BYTES: usize = 9;

pub struct Import {
    server: Client,
    seen: Seen,
    /// The ids that sessions of this import have on the server, and the digests of those sessions.
    taken: FxHashSet<String>,
    digests: FxHashSet<u64>,
    /// What Git has said of each folder.
    repositories: FxHashMap<String, Option<String>>,
    posted: u64,
    known: u64,
    monitored: u64,
}

/// A session that is to be posted.
struct Posting {
    id: String,
    /// What the user had said of the session that it replaces.
    patches: Vec<Value>,
}

impl Import {
    pub fn to(server: Client) -> Result<Self> {
        // A replica on its own cannot tell what has been imported, and would add to it later.
        if let Health { store, store_error: Some(cause), .. } = server.get("/healthz")?
            && store == "redis"
        {
            bail!("nothing is imported while the store of {} fails: {}", server.url(), plain(&cause));
        }
        let (seen, taken, digests, repositories) = Default::default();
        Ok(Self { server, seen, taken, digests, repositories, posted: 0, known: 0, monitored: 0 })
    }

    /// Logs must come oldest first: of two that have a response, that one made it.
    pub fn add(&mut self, path: &Path, events: impl Iterator<Item = Event>) -> Result<()> {
        let mut spool = ImportSpool::fill(path, events, &mut self.seen)?;
        let sessions = std::mem::take(&mut spool.sessions);
        let postings = sessions.iter().map(|session| self.make_room(session)).collect::<Result<Vec<_>>>()?;
        let due = || sessions.iter().zip(&postings).filter_map(|(session, posting)| Some((session, posting.as_ref()?)));
        let mut batch = Batch { server: &self.server, body: Vec::new(), events: 0 };
        for (session, Posting { id, .. }) in due() {
            // With the log's own time, or the session would be of today.
            let (ts, labels) = (session.began, Stamp::of(session).begun().labels());
            let ask_git =
                |cwd: &String| self.repositories.entry(cwd.clone()).or_insert_with(|| repository::name_of(cwd)).clone();
            let repo = session.repo.clone().or_else(|| session.cwd.as_ref().and_then(ask_git));
            let start = Start { user: environment::user(), repo, ..Start::default() };
            batch.add_own(Event { ts, labels, ..Event::new(id, Body::SessionStart(start)) })?;
        }
        spool.drain(|place, json| match &postings[place] {
            None => Ok(()),
            Some(Posting { id, .. }) if *id == sessions[place].id => batch.add(json),
            Some(Posting { id, .. }) => {
                batch.add(serde_json::from_str::<Json>(json)?.with("session", &Json::of(id)).raw())
            }
        })?;
        for (session, Posting { id, .. }) in due() {
            // A run of the past would otherwise be reported as stalled. Its log may have been cut anywhere.
            let end = Event { ts: session.ended, ..Event::new(id, Body::aborted()) };
            session
                .subagents
                .iter()
                .try_for_each(|agent| batch.add_own(Event { agent: Some(agent.into()), ..end.clone() }))?;
            batch.add_own(Event { labels: Stamp::of(session).labels(), ..end })?;
        }
        batch.send()?;
        for (_, Posting { id, patches }) in due() {
            self.posted += 1;
            patches.iter().try_for_each(|patch| {
                self.server.send("PATCH", &path_of(id), patch.to_string().as_bytes()).map(drop)
            })?;
        }
        Ok(())
    }

    /// Finds the session's id on the server, and deletes an earlier import of it. `None` if it is not to be posted.
    fn make_room(&mut self, session: &Outline) -> Result<Option<Posting>> {
        let stamp = Stamp::of(session);
        let is_copy = !self.digests.insert(session.digest) || !session.has_steps && session.kept < session.events;
        let (id, stored) = self.find(session)?;
        let stays = |view: &&SessionView| {
            !view.replayed || Stamp::on(view).is_none_or(|theirs| theirs == stamp || theirs.events > stamp.events)
        };
        if let Some(view) = stored.as_ref().filter(stays) {
            // What was told to a running agent, and what came of it, is in no log.
            *(if view.replayed { &mut self.known } else { &mut self.monitored }) += 1;
            self.taken.insert(id);
            return Ok(None);
        }
        let patches = stored.map(|view| self.remove(&view)).transpose()?.unwrap_or_default();
        if is_copy {
            self.known += 1;
            return Ok(None);
        }
        self.taken.insert(id.clone());
        Ok(Some(Posting { id, patches }))
    }

    /// Its own id unless another session has that, as many logs call theirs `trajectory` or `s1`; and what is there.
    fn find(&self, session: &Outline) -> Result<(String, Option<SessionView>)> {
        let stem = &session.id[..session.id.floor_char_boundary(limits::ID_BYTES - SUFFIX_BYTES)];
        let (mut id, mut attempt) = (session.id.clone(), 0);
        loop {
            if !self.taken.contains(&id) {
                let stored = self.look_up(&id)?;
                if stored.as_ref().and_then(Stamp::on).is_none_or(|theirs| theirs.origin == session.origin) {
                    return Ok((id, stored));
                }
            }
            (id, attempt) = (format!("{stem}~{:08x}", chain(session.origin, attempt) as u32), attempt + 1);
        }
    }

    fn look_up(&self, id: &str) -> Result<Option<SessionView>> {
        match self.server.request("GET", &path_of(id), &[]) {
            Ok((404, _)) => Ok(None),
            Ok((200, body)) => serde_json::from_slice(&body).context("the server's reply is no session"),
            // Asked again for the sake of the error's wording.
            _ => self.server.get(&path_of(id)),
        }
    }

    /// Returns the changes that give its successor the same mute, and the same STOPs marked wrong.
    fn remove(&self, view: &SessionView) -> Result<Vec<Value>> {
        #[derive(Deserialize)]
        struct Timeline {
            stops: Vec<Stop>,
        }
        let path = path_of(&view.session);
        let Timeline { stops } = self.server.get(&format!("{path}/timeline"))?;
        self.server.send("DELETE", &path, &[])?;
        let wrong = stops.iter().filter(|stop| stop.wrong).map(|stop| json!({"wrong_stop": stop.number}));
        Ok(wrong.chain(view.muted.then(|| json!({"muted": true}))).collect())
    }

    pub fn summary(&self) -> String {
        let mut text = format!("Posted {} to {}.", counted(self.posted, "session"), self.server.url());
        for (count, why) in [(self.known, "that it has already"), (self.monitored, "that it monitored live")] {
            text.extend((count > 0).then(|| format!(" Left out {count} {why}.")));
        }
        text
    }
}

fn path_of(id: &str) -> String {
    format!("/sessions/{}", escape(id))
}

struct Batch<'a> {
    server: &'a Client,
    body: Vec<u8>,
    events: usize,
}

impl Batch<'_> {
    fn add(&mut self, json: &str) -> Result<()> {
        self.body.extend_from_slice(json.as_bytes());
        self.body.push(b'\n');
        self.events += 1;
        if self.body.len() > BATCH_BYTES || self.events == BATCH_EVENTS { self.send() } else { Ok(()) }
    }

    /// An event that is not in the log.
    fn add_own(&mut self, event: Event) -> Result<()> {
        self.add(&serde_json::to_string(&Event { replayed: true, ..event })?)
    }

    fn send(&mut self) -> Result<()> {
        if std::mem::take(&mut self.events) > 0 {
            self.server.send("POST", "/events", &std::mem::take(&mut self.body))?;
        }
        Ok(())
    }
}
