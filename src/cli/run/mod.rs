//! `run`: a command whose agents share one budget, and which is ended softly if the user has asked for that.

mod ending;
mod killed;
mod link;
mod summary;

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::ending::{EndCause, Ending};
use self::killed::Lifelines;
use self::link::ServerLink;
use self::summary::RunSummary;
use super::terminal::plain;
use super::{output_file, run_variables};
use crate::engine::event::{Budget, Resource};
use crate::server::runs::RunView;
use crate::store;
use crate::system::{self, Job};

/// The exit status of a run that one of `--end-on`'s causes cut short.
const ENDED: u8 = 3;
/// How soon a signal is passed on, and the command's exit noticed.
const TICK: Duration = Duration::from_millis(20);
/// A restart takes seconds. Agents spend unwatched for as long as this lasts.
const SERVER_GONE_AFTER: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// One budget for all of the command's sessions, such as dollars=5,seconds=8h
    #[arg(long, value_name = "LIMITS", value_parser = budget)]
    budget: Option<Budget>,
    /// End the command on any of these, and exit 3 [default: never end it]
    #[arg(long, value_name = "CAUSES", value_delimiter = ',')]
    end_on: Vec<EndCause>,
    /// The longest that agents get to hand over, before the command is ended
    #[arg(long, value_name = "SPAN", default_value = "2m", value_parser = span)]
    grace: Duration,
    /// Write the summary to this file too, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// See [`link::start_server`].
    #[arg(long, hide = true, exclusive = true)]
    start_server: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn budget(text: &str) -> Result<Budget, String> {
    match Budget::from_pairs(text) {
        (_, mistakes) if !mistakes.is_empty() => Err(mistakes.join("; ")),
        (budget, _) if budget.is_empty() => Err("expected pairs such as dollars=5,seconds=8h".into()),
        (budget, _) => Ok(budget),
    }
}

fn span(text: &str) -> Result<Duration, &'static str> {
    let mut budget = Budget::default();
    let seconds = budget.set_by_name(Resource::Seconds.name(), &text.into()).ok().and(budget.seconds);
    seconds.map(Duration::from_secs).ok_or("expected seconds, or a span such as 90s or 5m")
}

/// Standard output is the command's alone.
fn say(text: &str) {
    _ = writeln!(std::io::stderr(), "de-monitor: {}", plain(text));
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.start_server {
        return link::start_server().map(|()| ExitCode::SUCCESS);
    }
    let unwritable = |path: &PathBuf| format!("cannot write the summary to {}", path.display());
    // Better known now than in the morning.
    args.summary.iter().try_for_each(|path| open_summary(path).map(drop).with_context(|| unwritable(path)))?;
    if args.budget.is_none() && args.end_on.contains(&EndCause::Budget) {
        say("warning: without --budget, `--end-on budget` ends nothing.");
    }
    let (link, started) = (ServerLink::new(args.budget.unwrap_or_default()), Instant::now());
    let mut watch = Watch::new(&args);
    match link.renew() {
        Err(error) if !args.end_on.is_empty() => {
            return Err(error.context("the command was not started, as --end-on could not be kept"));
        }
        news => watch.hear(news),
    }
    let program = args.command[0].to_string_lossy();
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).env(run_variables::RUN, link.id());
    command.envs(link.variables());
    let mut job = match Job::start(&mut command) {
        Ok(job) => job,
        Err(error) => {
            link.close();
            say(&format!("cannot run {program}: {error}"));
            // As shells have it.
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    let status = supervise(&mut job, &link, &mut watch)?;
    drop(job);
    watch.hear(link.renew());
    watch.dismiss_killed(&link, Vec::new);
    let cause = watch.ending.as_ref().map(|ending| ending.reason().into()).or_else(|| watch.reason_to_end());
    let summary = RunSummary {
        id: link.id(),
        program: &program,
        status,
        was_signalled: watch.ending.is_some_and(|ending| ending.has_used_force()),
        cause,
        took: started.elapsed(),
        budget: args.budget.unwrap_or_default(),
        run: watch.run,
        was_unheard: watch.was_unheard,
        sessions: link.sessions(),
    };
    link.close();
    summary.lines().iter().for_each(|line| say(line));
    if let Some(path) = &args.summary {
        // After whatever the command wrote there, as it may to a CI job's summary.
        let file = OpenOptions::new().create(true).append(true).open(path);
        match file.and_then(|mut file| file.write_all(summary.markdown().as_bytes())) {
            Ok(()) => say(&format!("wrote {}", path.display())),
            Err(error) => say(&format!("{}: {error}", unwritable(path))),
        }
    }
    Ok(ExitCode::from(if summary.cause.is_some() { ENDED } else { status }))
}

/// Returns the command's status. One that is being ended is waited for until nothing is left of it.
fn supervise(job: &mut Job, link: &ServerLink, watch: &mut Watch) -> Result<u8> {
    link.renewing(|news| {
        loop {
            let status = job.tend().context("cannot wait for the command")?;
            let is_over = || watch.ending.as_ref().is_none_or(Ending::is_exhausted) || !job.is_alive();
            if let Some(status) = status.filter(|_| is_over()) {
                return Ok(status);
            }
            if let Ok(news) = news.recv_timeout(TICK) {
                if let (Some(ending), Ok(run), true) = (&mut watch.ending, &news.run, news.told_of_end) {
                    ending.server_has_heard(run);
                }
                watch.hear(news.run);
                watch.dismiss_killed(link, || job.workers());
            }
            if let Some(reason) = watch.ending.is_none().then(|| watch.reason_to_end()).flatten() {
                // With no server, no agent can be told to hand over.
                let grace = if watch.has_lost_server() { Duration::ZERO } else { watch.args.grace };
                let first = if watch.has_lost_server() { "" } else { " Its agents may hand over first." };
                say(&format!("ending the run, as {reason}.{first}"));
                link.announce_end();
                watch.ending = Some(Ending::new(reason, &watch.run, grace, Instant::now()));
            }
            let force = watch.ending.as_mut().and_then(|ending| ending.advance(&watch.run, Instant::now()));
            force.into_iter().for_each(|force| job.end(force));
        }
    })
}

/// What is known of the run.
struct Watch<'a> {
    args: &'a Args,
    run: RunView,
    ending: Option<Ending>,
    /// The server failed to answer at some time.
    was_unheard: bool,
    /// Since when it has failed to, if it still does.
    unheard_since: Option<Instant>,
    lifelines: Lifelines,
}

impl<'a> Watch<'a> {
    fn new(args: &'a Args) -> Self {
        Self {
            args,
            run: RunView::default(),
            ending: None,
            was_unheard: false,
            unheard_since: None,
            lifelines: Lifelines::default(),
        }
    }

    /// Says at once what may keep the budget from holding.
    fn hear(&mut self, news: Result<RunView>) {
        self.unheard_since = news.is_err().then(|| self.unheard_since.unwrap_or_else(Instant::now));
        match news {
            Ok(run) => {
                let counts_dollars = self.args.budget.is_some_and(|budget| budget.dollars.is_some());
                for model in run.estimated_models.difference(&self.run.estimated_models).filter(|_| counts_dollars) {
                    say(&format!("warning: the model {model} has no listed price, so the budget counts an estimate."));
                }
                self.run = run;
            }
            Err(error) if !std::mem::replace(&mut self.was_unheard, true) => {
                say(&format!("warning: the run is not watched until the server answers: {error:#}"));
            }
            Err(_) => {}
        }
    }

    /// Ends the silent sessions whose agents the command itself has killed, so that they count as no stall.
    fn dismiss_killed(&mut self, link: &ServerLink, workers: impl Fn() -> Vec<i32>) {
        self.lifelines.follow(&self.run, store::now(), workers, system::is_running);
        let is_killed = |id: &String| {
            self.lifelines.latest_death(id).is_some_and(|died| link.last_heard(id).is_some_and(|last| last <= died))
        };
        for id in Vec::from_iter(self.run.stalled.extract_if(.., is_killed)) {
            link.end_session(&id);
        }
    }

    fn has_lost_server(&self) -> bool {
        self.unheard_since.is_some_and(|since| since.elapsed() > SERVER_GONE_AFTER)
    }

    fn reason_to_end(&self) -> Option<String> {
        let needs_server = self.args.budget.is_some() && self.args.end_on.contains(&EndCause::Budget);
        let lost = || {
            (needs_server && self.has_lost_server()).then(|| "the server is gone, and its budget cannot be held".into())
        };
        self.args.end_on.iter().find_map(|cause| cause.reason_in(&self.run)).or_else(lost)
    }
}

/// A CI job's summary belongs to its whole step, and is only added to. An earlier summary of ours starts afresh.
fn open_summary(path: &std::path::Path) -> Result<File> {
    let is_shared = std::env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|shared| shared == path);
    if !is_shared {
        output_file::ensure_replaceable(path, summary::OPENING)?;
    }
    Ok(File::options().write(true).create(true).truncate(!is_shared).open(path)?)
}
