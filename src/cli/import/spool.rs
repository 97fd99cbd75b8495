//! One log's events, set aside until it is known which of its sessions the server lacks.
//!
//! Reading the log twice would not do: it may be standard input, or still be growing.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use tempfile::SpooledTempFile;

use crate::engine::event::{Body, Event};
use crate::engine::read::fingerprint::{chain, hash};
use crate::report::logs::Seen;

/// A longer log waits in a file that has no name.
const MEMORY_BYTES: usize = 16 << 20;
const NO_ROOM: &str = "cannot set a long log aside in the temporary folder";

pub struct ImportSpool {
    /// A line for each event: its session's place in `sessions`, a space, and its JSON.
    lines: SpooledTempFile,
    pub sessions: Vec<Outline>,
}

/// A session as one log has it.
#[derive(Default)]
pub struct Outline {
    pub id: String,
    /// Tells it from others of the same id, and stays as the log grows. It is made of no content.
    pub origin: u64,
    /// Its events in the log, and those that are left without the responses of other logs.
    pub events: u64,
    pub kept: u64,
    pub has_steps: bool,
    /// Of all that is kept. It never leaves this process.
    pub digest: u64,
    /// The folder that it began in, and the repository if the log names one.
    pub cwd: Option<String>,
    pub repo: Option<String>,
    pub began: Option<f64>,
    pub ended: Option<f64>,
    pub subagents: BTreeSet<String>,
}

impl ImportSpool {
    pub fn fill(path: &Path, events: impl Iterator<Item = Event>, seen: &mut Seen) -> Result<Self> {
        let (mut whole, mut fresh) = (FxHashMap::<String, (u64, Option<f64>)>::default(), Vec::new());
        let events = events.filter(|event| !event.hints.supplement).inspect(|event| {
            let (count, first_time) = whole.entry(event.session.clone()).or_default();
            (*count, *first_time) = (*count + 1, first_time.or(event.ts));
        });
        let (mut sessions, mut places) = (Vec::<Outline>::new(), FxHashMap::default());
        let mut lines = BufWriter::new(SpooledTempFile::new(MEMORY_BYTES));
        for event in seen.filter(events, &mut fresh) {
            let place = *places.entry(event.session.clone()).or_insert_with_key(|id| {
                sessions.push(Outline { id: id.clone(), ..Outline::default() });
                sessions.len() - 1
            });
            let event = Event { replayed: true, ..event };
            let json = serde_json::to_string(&event)?;
            sessions[place].add(event, &json);
            // An input keeps the line breaks that its log had between values.
            writeln!(lines, "{place} {}", json.replace('\n', " ")).context(NO_ROOM)?;
        }
        seen.add(fresh);
        let file = hash(path.canonicalize().as_deref().unwrap_or(path).as_os_str().as_encoded_bytes());
        for session in &mut sessions {
            let (events, first_time) = whole[&session.id];
            (session.events, session.origin) = (events, first_time.map_or(file, |time| chain(0, time.to_bits())));
        }
        Ok(Self { lines: lines.into_inner().map_err(|error| error.into_error()).context(NO_ROOM)?, sessions })
    }

    /// Gives `each` every event in order, with its session's place.
    pub fn drain(&mut self, mut each: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
        self.lines.rewind()?;
        BufReader::new(&mut self.lines).split(b'\n').try_for_each(|line| {
            let line = String::from_utf8(line?)?;
            let (place, json) = line.split_once(' ').context(NO_ROOM)?;
            each(place.parse()?, json)
        })
    }
}

impl Outline {
    fn add(&mut self, event: Event, json: &str) {
        (self.kept, self.digest) = (self.kept + 1, chain(self.digest, hash(json.as_bytes())));
        self.has_steps |=
            matches!(event.body, Body::AssistantMessage { .. } | Body::ToolCall { .. } | Body::ToolResult { .. });
        (self.began, self.ended) = (self.began.or(event.ts), event.ts.or(self.ended));
        if let Body::SessionStart(start) = event.body {
            (self.cwd, self.repo) = (self.cwd.take().or(start.cwd), self.repo.take().or(start.repo));
        }
        self.subagents.extend(event.agent);
    }
}
