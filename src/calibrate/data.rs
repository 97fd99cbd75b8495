//! The runs to calibrate on, with their outcomes where those are known.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Deserialize;

use super::labels::{self, Grade, Label, Labels, identity};
use super::trace::ScoreTrace;
use crate::engine::Engine;
use crate::engine::event::text;
use crate::engine::event::{Event, Outcome};
use crate::engine::facts::Facts;
use crate::engine::read::fact::Fact;
use crate::logs::walk::{self, Source};
use crate::logs::{Family, NoLog};
use crate::replay;

const INDEX: &str = "index.jsonl";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunClass {
    /// It succeeded without hitting a limit.
    Good,
    /// It failed and hit a limit. Where the exit is not known, any failure.
    Runaway,
    /// It has an outcome, and is neither.
    Other,
    Unknown,
    /// A labelled session with no STOP labelled right.
    Calm,
    /// A labelled session with one.
    Stuck,
}

impl RunClass {
    pub fn is_session(self) -> bool {
        matches!(self, Self::Calm | Self::Stuck)
    }
}

pub struct LabelledRun {
    pub file: String,
    pub source: String,
    /// Runs of one task stay on one side of a split.
    pub task: String,
    pub class: RunClass,
    /// The call at which each other detector first alarmed.
    pub peers: BTreeMap<String, Option<u64>>,
    /// The ids of the calls that the data's authors labelled as repetition, if they labelled this run.
    pub repetitions: Option<Vec<String>>,
    /// The labels on its STOPs, if it is a labelled session.
    pub labels: Vec<Label>,
    pub facts: Vec<Facts>,
    pub trace: ScoreTrace,
}

/// A line of an index.
#[derive(Clone, Default, Deserialize)]
struct Entry {
    file: String,
    source: Option<String>,
    task: Option<serde_json::Value>,
    outcome: Option<String>,
    exit: Option<String>,
    #[serde(default)]
    peers: BTreeMap<String, Option<u64>>,
    #[serde(default)]
    labels: serde_json::Value,
    /// From `stops.jsonl`, if the file is in a folder that has one.
    #[serde(skip)]
    stops: Option<Vec<Label>>,
}

pub struct Data {
    pub runs: Vec<LabelledRun>,
    pub passed_over: usize,
    pub skipped_lines: usize,
    /// Labels for files that were not read as sessions.
    pub unused_labels: usize,
}

pub fn load(paths: &[PathBuf], engine: &Engine, progress: &ProgressBar) -> Result<Data> {
    let (mut files, mut labels, mut seen) = (Vec::new(), Labels::default(), BTreeSet::new());
    for path in paths {
        let top = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        for (source, entry) in list(path)? {
            if !source.path.ends_with(labels::FILE) && seen.insert(identity(&source.path)) {
                let stops = labels.of(&source.path, top)?;
                files.push((source, Entry { stops, ..entry }));
            }
        }
    }
    progress.set_length(files.len() as u64);
    let read = |(source, entry): &(Source, Entry)| {
        progress.inc(1);
        let mut log = match Family::open(source) {
            Err(cause) if source.named || matches!(cause, NoLog::Unreadable(_)) => {
                bail!("{}: {cause}", source.path.display())
            }
            Err(_) => return Ok(None),
            Ok(log) => log,
        };
        let mut skipped = 0;
        let events = log.by_ref().filter_map(|event| event.inspect_err(|_| skipped += 1).ok());
        // A resumed session may change its id, and a label counts calls from the start of its file.
        let events =
            events.map(|event| if entry.stops.is_some() { Event { session: String::new(), ..event } } else { event });
        let sessions = replay::digest(engine, events);
        log.take_failure().with_context(|| source.path.display().to_string())?;
        let runs = sessions.into_iter().map(|facts| run(entry, log.format(), facts, engine));
        Ok(Some((runs.filter(|run| run.trace.steps > 0).collect::<Vec<_>>(), skipped)))
    };
    let logs: Vec<_> = files.par_iter().map(read).collect::<Result<_>>()?;
    let passed_over = logs.iter().filter(|log| log.is_none()).count();
    let skipped_lines = logs.iter().flatten().map(|(_, skipped)| skipped).sum();
    let runs: Vec<_> = logs.into_iter().flatten().flat_map(|(runs, _)| runs).collect();
    if runs.is_empty() {
        bail!("found no runs; give logs, folders of logs, or a folder with an {INDEX}");
    }
    Ok(Data { runs, passed_over, skipped_lines, unused_labels: labels.unclaimed() })
}

/// The files under a path: those in its index if it has one, else all.
fn list(path: &Path) -> Result<Vec<(Source, Entry)>> {
    let index = if path.is_dir() { path.join(INDEX) } else { path.into() };
    if !index.ends_with(INDEX) || !index.is_file() {
        // The table of runs is made to be shared, so it names files from the folder down.
        let name = |file: &Path| {
            file.strip_prefix(if path.is_dir() { path } else { path.parent().unwrap_or(path) })
                .unwrap_or(file)
                .to_string_lossy()
                .into()
        };
        let entry = |source: Source| (Entry { file: name(&source.path), ..Entry::default() }, source);
        return Ok(walk::sources(&[path.into()])
            .into_iter()
            .map(entry)
            .map(|(entry, source)| (source, entry))
            .collect());
    }
    let bytes = std::fs::read(&index).with_context(|| index.display().to_string())?;
    let (mut paths, mut entries) = (Vec::new(), BTreeMap::new());
    for (number, line) in text::decode(&bytes).lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let place = || format!("{}:{}", index.display(), number + 1);
        let entry: Entry = text::parse(line).with_context(place)?;
        if !matches!(entry.outcome.as_deref(), None | Some("success" | "failure")) {
            bail!("{}: `outcome` must be success or failure", place());
        }
        let path = index.with_file_name("").join(&entry.file);
        paths.push(path.clone());
        entries.entry(path).or_insert(entry);
    }
    // All at once, so that a subagent's file with a line of its own is not also read with its parent.
    let with_entry = |source: Source| {
        let entry = source.path.ancestors().find_map(|path| entries.get(path))?.clone();
        Some((source, entry))
    };
    Ok(walk::sources(&paths).into_iter().filter_map(with_entry).collect())
}

fn run(entry: &Entry, format: &str, facts: Vec<Facts>, engine: &Engine) -> LabelledRun {
    let reported =
        facts.iter().rev().find_map(|facts| if let Fact::End(outcome) = facts.fact { outcome } else { None });
    let outcome =
        entry.outcome.as_ref().map(|outcome| if outcome == "success" { Outcome::Success } else { Outcome::Failure });
    let labels = entry.stops.clone().unwrap_or_default();
    let class = match (outcome.or(reported), entry.exit.as_deref()) {
        _ if labels.iter().any(|label| label.grade == Grade::Right) => RunClass::Stuck,
        _ if entry.stops.is_some() => RunClass::Calm,
        (None, _) => RunClass::Unknown,
        (Some(Outcome::Success), exit) if exit != Some("limit") => RunClass::Good,
        (Some(Outcome::Failure), None | Some("limit")) => RunClass::Runaway,
        _ => RunClass::Other,
    };
    LabelledRun {
        file: entry.file.clone(),
        source: entry.source.clone().unwrap_or_else(|| format.into()),
        task: entry.task.as_ref().map_or_else(|| entry.file.clone(), ToString::to_string),
        class,
        peers: entry.peers.clone(),
        repetitions: serde_json::from_value(entry.labels["repetition_call_ids"].clone())
            .ok()
            .filter(|_| entry.labels["aligned"] != false),
        labels,
        trace: ScoreTrace::record(engine, &facts),
        facts,
    }
}
