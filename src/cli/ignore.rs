//! `ignore`: switches a signal off for a project, and records one of its STOPs as wrong.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::client::{Client, escape, mine};
use super::options::{EngineOptions, ServerOptions};
use super::settings_file::SettingsFile;
use super::terminal::plain;
use crate::config::{project_file, repository};
use crate::engine::config::ignored;
use crate::engine::config::project::FILE_NAME;
use crate::engine::scoring::StopOutcome;
use crate::engine::session::record::Stop;
use crate::engine::signals::{Authority, Catalog};
use crate::engine::view::SessionView;
use crate::hosts;
use crate::server::listing::SessionList;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").multiple(true))]
pub struct Args {
    /// A signal's name [default: that of the latest STOP]
    #[arg(group = "which")]
    signal: Option<String>,
    /// The session whose STOP was wrong [default: the latest in this project that had one]
    #[arg(long, value_name = "ID", group = "which")]
    session: Option<String>,
    /// That STOP's number [default: its latest]
    #[arg(long, value_name = "NUMBER", requires = "session")]
    stop: Option<u64>,
    /// The tool or program to ignore it for [default: that of the STOP]
    #[arg(long = "for", value_name = "NAME")]
    runner: Option<String>,
    /// Ignore it for every tool and program
    #[arg(long, conflicts_with = "runner")]
    all: bool,
    /// Switch the signal on again, and take the mark off its STOP
    #[arg(long, requires = "which")]
    undo: bool,
    #[command(flatten)]
    server: ServerOptions,
}

/// A STOP, and the session that had it.
type Marked = (SessionView, Stop);

pub fn run(args: Args) -> Result<()> {
    let client = args.server.client();
    let named = args.session.as_ref().map(|id| client.get::<SessionView>(&path_of(id, ""))).transpose()?;
    // A session of another machine has its folder there.
    let its_folder =
        named.as_ref().and_then(|view| view.cwd.as_ref()).map(PathBuf::from).filter(|folder| folder.is_dir());
    let here = its_folder.map_or_else(std::env::current_dir, Ok).context("cannot tell the current folder")?;
    let found = project_file::find(&here);
    let root = root(&client, &here, found.files.first().map(PathBuf::as_path));
    let stop = find_stop(&client, &args, named, &root);
    let signal = match (&args.signal, &stop) {
        (Some(signal), _) => signal.clone(),
        (None, Ok(Some((_, stop)))) => stop.signal.clone(),
        (None, Ok(None)) if args.session.is_some() => bail!("that session has no such STOP; name the signal"),
        (None, Ok(None)) => {
            bail!("no session of yours in {} has had a STOP; name the signal to ignore", root.display())
        }
        (None, Err(error)) => bail!("cannot find the latest STOP, so name its signal: {error:#}"),
    };
    let marked = stop.as_ref().ok().and_then(Option::as_ref);
    let runner = args.runner.clone().or_else(|| marked?.1.about.clone()).filter(|_| !args.all);
    let entry = runner.map_or(signal.clone(), |runner| format!("{signal}:{runner}"));
    let mut report = match args.undo {
        true => switch_on(&entry, &found.files, marked.is_some(), &root)?,
        false => switch_off(&entry, &root, marked, args.session.is_some())?,
    };
    report.extend(record(&client, stop, args.undo));
    if !args.undo {
        let which = args.session.iter().filter_map(|id| shlex::try_quote(id).ok()).map(|id| format!(" --session={id}"));
        report.push(format!("To undo: de-monitor ignore --undo {signal}{}", String::from_iter(which)));
    }
    report.iter().try_for_each(|line| Ok(writeln!(std::io::stdout(), "{}", plain(line))?))
}

fn read(file: &Path) -> Result<SettingsFile> {
    SettingsFile::read(file, &EngineOptions::default().load()?.0.engine()?)
}

/// Returns what to tell the user.
fn switch_off(entry: &str, root: &Path, stop: Option<&Marked>, is_session_named: bool) -> Result<Vec<String>> {
    let (signal, runner) = ignored(entry);
    check(signal, stop.is_some())?;
    let instead = format!("Add it to `ignore` in the server's configuration{}", server_file());
    if Authority::of(signal) == Authority::Order {
        let cause = format!("{signal} holds the agent to your own words, which no project's file lifts.");
        return Ok(vec![format!(
            "{cause} Tell the agent what it may do. To switch the signal off everywhere: {instead}."
        )]);
    }
    let unreached = stop.filter(|(view, _)| view.host.as_deref().and_then(hosts::find).is_none()).map(|(view, _)| {
        format!(
            "This has no effect on the agent of session {}: only a host's hooks read {FILE_NAME}. {instead}, or in the \
             `settings` that the agent sends.",
            view.session
        )
    });
    if unreached.is_some() && is_session_named {
        return Ok(Vec::from_iter(unreached));
    }
    let file = root.join(FILE_NAME);
    let mut settings = read(&file)?;
    let state = if settings.add(entry) { "is now" } else { "was already" };
    settings.write(&file)?;
    let unread = unreached.or_else(|| {
        let found = project_file::find(root);
        found.warning().filter(|_| found.files.is_empty()).map(|warning| format!("This has no effect: {warning}"))
    });
    let when = if unread.is_some() { "" } else { ", from the agent's next call" };
    let scope = runner.map(|runner| format!(" for {runner}")).unwrap_or_default();
    let mut report = vec![format!("{signal} {state} ignored{scope} in {}{when}.", file.display())];
    report.extend(
        runner.map(|_| "It stays on for other tools and programs; add --all to switch it off for them too.".into()),
    );
    report.extend(unread);
    if std::env::home_dir().is_some_and(|home| home == root) {
        report.push("That file is in your home folder, so it holds for every project below it.".into());
    }
    Ok(report)
}

fn server_file() -> String {
    EngineOptions::default().path().map(|file| format!(" ({})", file.display())).unwrap_or_default()
}

/// In the nearest file that ignores it.
fn switch_on(entry: &str, files: &[PathBuf], has_mark: bool, root: &Path) -> Result<Vec<String>> {
    let (signal, runner) = ignored(entry);
    let covers_it = |other: &str| match ignored(other) {
        (name, None) => name == signal,
        (name, other) => name == signal && (runner.is_none() || other == runner),
    };
    for file in files {
        let mut settings = read(file)?;
        if settings.remove(covers_it) {
            settings.write(file)?;
            return Ok(vec![format!("{signal} is on again in {}.", file.display())]);
        }
    }
    ensure!(has_mark, "{} does not ignore {signal:?}", root.join(FILE_NAME).display());
    Ok(Vec::new())
}

/// The folder whose file to write. It is never above the repository, where it would reach other projects.
fn root(client: &Client, here: &Path, file: Option<&Path>) -> PathBuf {
    let marks = |folder: &&Path| repository::is_root(folder) || Some(*folder) == file.and_then(Path::parent);
    let has_session = |folder: &&Path| {
        let query = format!("/sessions?limit=1&cwd={}&{}", escape(&folder.to_string_lossy()), mine());
        client.get::<SessionList>(&query).is_ok_and(|list| !list.sessions.is_empty())
    };
    let home = std::env::home_dir();
    let within_home =
        || here.ancestors().take_while(|folder| folder.parent().is_some() && Some(*folder) != home.as_deref());
    within_home().find(marks).or_else(|| within_home().find(has_session)).unwrap_or(here).into()
}

/// A proxy may rewrite an id in the path, so the query names the session.
fn path_of(session: &str, part: &str) -> String {
    format!("/sessions/-{part}?session={}", escape(session))
}

/// The latest that fits, of those that were given or withheld. To undo, only one that is marked counts.
fn find_stop(client: &Client, args: &Args, named: Option<SessionView>, root: &Path) -> Result<Option<Marked>> {
    let in_project = || {
        let query = format!("/sessions?sort=last_seen&q={}&{}", escape(&root.to_string_lossy()), mine());
        let mut sessions = client.get::<SessionList>(&query)?.sessions;
        sessions.retain(|view| view.stops > 0 && view.cwd.as_ref().is_some_and(|cwd| Path::new(cwd).starts_with(root)));
        anyhow::Ok(sessions)
    };
    let fits = |stop: &Stop| {
        !matches!(stop.outcome, StopOutcome::Pending | StopOutcome::Dropped)
            && args.signal.as_ref().is_none_or(|signal| stop.signal == *signal)
            && args.stop.is_none_or(|number| stop.number == number)
            && (stop.wrong || !args.undo)
    };
    for view in named.map_or_else(in_project, |view| Ok(vec![view]))? {
        let mut timeline: Value = client.get(&path_of(&view.session, "/timeline"))?;
        let stops: Vec<Stop> = serde_json::from_value(timeline["stops"].take())?;
        if let Some(stop) = stops.into_iter().rfind(fits) {
            return Ok(Some((view, stop)));
        }
    }
    Ok(None)
}

fn check(signal: &str, has_stopped: bool) -> Result<()> {
    if Authority::of(signal) != Authority::Rule {
        return Ok(());
    }
    let catalog = Catalog::built_in();
    if has_stopped || catalog.find(signal).is_some() {
        bail!("{signal:?} is a rule, and cannot be ignored; `de-monitor rules` tells which file or server it is from");
    }
    let names =
        catalog.signals().map(|(_, signal)| signal.name()).filter(|name| Authority::of(name) != Authority::Rule);
    bail!("no signal is called {signal:?}; the signals are {}", Vec::from_iter(names).join(", "))
}

fn record(client: &Client, stop: Result<Option<Marked>>, is_undo: bool) -> Option<String> {
    let (key, done) = if is_undo { ("unmark_stop", "No longer marked") } else { ("wrong_stop", "Recorded") };
    let marked = stop.transpose()?.and_then(|(SessionView { session, .. }, stop)| {
        client.send("PATCH", &path_of(&session, ""), json!({ key: stop.number }).to_string().as_bytes())?;
        Ok(format!("{done} as wrong: the STOP at call {} of session {session}. {}", stop.call, stop.detail))
    });
    Some(marked.unwrap_or_else(|error| {
        format!("No STOP was {} as wrong: {error}.", if is_undo { "unmarked" } else { "recorded" })
    }))
}
