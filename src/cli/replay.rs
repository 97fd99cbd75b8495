//! `replay`: logs through the engine, or into a running server.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::client::Client;
use super::import::Import;
use super::options::{EngineOptions, load_engine};
use super::terminal::{Paint, counted, plain, score, sparkline};
use crate::engine::event::Event;
use crate::engine::signals::Axis;
use crate::engine::view::Timeline;
use crate::logs::walk::{self, Source};
use crate::logs::{Family, NoLog};
use crate::replay::{self, Raised, RaisedKind, ReplayedSession};

/// Files read at once. Output keeps the order given, so this bounds what waits in memory.
const FILES_AT_ONCE: usize = 256;
/// Damaged lines of one file that are named. The rest are only counted.
const WARNINGS: usize = 100;
/// The exit status under `--fail-on-stop`. A file that cannot be read gives 1, and a usage error 2.
const STOPPED: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, databases of them, or folders of either; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one line of JSON for each session
    #[arg(long)]
    json: bool,
    /// Only the session with this id
    #[arg(long, value_name = "ID", conflicts_with = "to")]
    session: Option<String>,
    /// Exit 3 if any session has a STOP
    #[arg(long)]
    fail_on_stop: bool,
    /// Import the sessions into a running server, each only once, and score nothing here
    #[arg(long, value_name = "URL", conflicts_with_all = ["json", "profile", "fail_on_stop"])]
    to: Option<String>,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Row<'a> {
    file: &'a str,
    session: &'a str,
    format: &'a str,
    events: u64,
    calls: u64,
    errors: u64,
    steps: u64,
    tokens: u64,
    dollars: f64,
    estimated_models: &'a [String],
    unpriced_models: &'a [String],
    skipped: usize,
    stops: u64,
    min_health: f64,
    first_stop_call: Option<u64>,
    first_stop_axis: Option<Axis>,
    first_stop_signal: Option<&'a str>,
    raised: &'a [Raised],
}

/// What became of one file, or of all.
#[derive(Default)]
struct Tally {
    output: String,
    warnings: Vec<String>,
    sessions: usize,
    stopped: usize,
    passed_over: usize,
    failed: bool,
    /// Damaged lines in one file.
    skipped: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (config, _) = args.engine.load()?;
    let engine = load_engine(&config)?;
    let mut import = args.to.as_deref().map(|url| Import::to(Client::new(url, config.token_to_send()))).transpose()?;
    let (paint, mut total, mut stdout) = (Paint::for_stdout(), Tally::default(), std::io::stdout().lock());
    let mut print = |text: &str| match stdout.write_all(text.as_bytes()) {
        // A closed pipe ends the program with success, which must not pass for no STOP.
        Err(error) if args.fail_on_stop && error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    };
    let is_wanted = |id: &str| args.session.as_ref().is_none_or(|wanted| wanted == id);
    let score = |source: &Source| {
        let mut tally = Tally::default();
        if let Some((format, runs)) = tally.read(source, |events| replay::score(&engine, events)) {
            runs.iter()
                .filter(|run| is_wanted(run.session.id()))
                .for_each(|run| tally.print(source, format, run, args.json, paint));
        }
        tally
    };
    let post = |source: &Source, import: &mut Import| {
        let mut tally = Tally::default();
        tally.read(source, |events| import.add(&source.path, events)).map_or(Ok(()), |(_, added)| added)?;
        anyhow::Ok(tally)
    };
    let mut sources = walk::sources(&args.paths);
    sources.retain(|source| source.session().is_none_or(is_wanted));
    if import.is_some() {
        sources = walk::in_order_of_claim(sources);
    }
    for sources in sources.chunks(FILES_AT_ONCE) {
        let tallies: Vec<_> = match &mut import {
            Some(import) => sources.iter().map(|source| post(source, import)).collect::<Result<_>>()?,
            None => sources.par_iter().map(score).collect(),
        };
        for tally in tallies {
            tally.warnings.iter().for_each(|warning| _ = writeln!(std::io::stderr(), "{}", plain(warning)));
            print(&tally.output)?;
            total.add(&tally);
        }
    }
    if total.passed_over > 0 {
        _ = writeln!(
            std::io::stderr(),
            "Passed over {} in no known log format.",
            counted(total.passed_over as u64, "file")
        );
    }
    if let Some(id) = args.session.as_ref().filter(|_| total.sessions == 0) {
        bail!("these logs have no session {}", plain(id));
    }
    let sessions = counted(total.sessions as u64, "session");
    match &import {
        Some(import) => print(&(import.summary() + "\n"))?,
        None if args.json => {}
        None => print(&format!("{sessions}, {} with a STOP.\n", total.stopped))?,
    }
    Ok(match total {
        Tally { failed: true, .. } => ExitCode::FAILURE,
        Tally { stopped: 1.., .. } if args.fail_on_stop => STOPPED.into(),
        _ => ExitCode::SUCCESS,
    })
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.sessions += other.sessions;
        self.stopped += other.stopped;
        self.passed_over += other.passed_over;
        self.failed |= other.failed;
    }

    /// Gives a log's events to `take`, and notes what is wrong with it. Returns its format too.
    fn read<T>(
        &mut self,
        source: &Source,
        take: impl FnOnce(&mut dyn Iterator<Item = Event>) -> T,
    ) -> Option<(&'static str, T)> {
        let path = source.path.display();
        let mut log = Family::open(source).map_err(|cause| self.pass_over(source, &cause)).ok()?;
        let taken = take(&mut log.by_ref().filter_map(|event| {
            let (path, damage) = match event {
                Ok(event) => return Some(event),
                Err(damage) => damage,
            };
            self.skipped += 1;
            if self.skipped <= WARNINGS {
                self.warnings.push(format!("{}:{}: skipped: {}", path.display(), damage.line, damage.cause));
            }
            None
        }));
        if self.skipped > WARNINGS {
            self.warnings.push(format!("{path}: skipped {} more", self.skipped - WARNINGS));
        }
        log.take_failure().unwrap_or_else(|error| self.pass_over(source, &error.into()));
        Some((log.format(), taken))
    }

    fn pass_over(&mut self, source: &Source, cause: &NoLog) {
        let is_error = source.named || matches!(cause, NoLog::Unreadable(_));
        if is_error || matches!(cause, NoLog::Empty) {
            self.warnings.push(format!("{}: {cause}", source.path.display()));
        } else {
            self.passed_over += 1;
        }
        self.failed |= is_error;
    }

    fn print(&mut self, source: &Source, format: &str, run: &ReplayedSession, json: bool, paint: Paint) {
        let (record, stop) = (run.session.record(), run.first_stop.as_ref());
        let row = Row {
            file: &source.path.to_string_lossy(),
            session: run.session.id(),
            format,
            events: record.presence.events(),
            calls: record.meter().calls(),
            errors: record.errors,
            steps: record.meter().steps(),
            tokens: record.meter().tokens(),
            dollars: record.meter().dollars(),
            estimated_models: record.meter().estimated(),
            unpriced_models: record.meter().unpriced(),
            skipped: self.skipped + run.lost,
            stops: record.logbook.stops.given(),
            min_health: record.logbook.timeline.min_health(),
            first_stop_call: stop.map(|stop| stop.call),
            first_stop_axis: stop.map(|stop| stop.axis),
            first_stop_signal: stop.map(|stop| stop.signal.as_str()),
            raised: &run.raised,
        };
        self.output += &if json { serde_json::to_string(&row).unwrap_or_default() } else { report(&row, run, paint) };
        self.output.push('\n');
        self.sessions += 1;
        self.stopped += usize::from(stop.is_some());
    }
}

fn report(row: &Row, run: &ReplayedSession, paint: Paint) -> String {
    let timeline = Timeline::new(&run.session);
    let health: Vec<_> = timeline.steps.iter().map(|step| step.health).collect();
    let (steps, calls) = (counted(row.steps, "step"), counted(row.calls, "call"));
    let mut text = format!("{}  ({}, session {})\n", paint.bold(&plain(row.file)), row.format, plain(row.session));
    text += &format!("  {}  lowest health {}, {steps}, {calls}\n", sparkline(&health, paint), score(row.min_health));
    timeline.stops.iter().for_each(|stop| text += &format!("  {}\n", super::terminal::describe_stop(stop, paint)));
    for alert in run.raised.iter().filter(|raised| raised.kind == RaisedKind::Alert) {
        text += &format!("  Alert at call {}: {}\n", alert.call, alert.name);
    }
    text
}
