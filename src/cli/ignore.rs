//! `ignore`: switches a signal off for this project, and records its latest STOP as wrong.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::client::{Client, escape};
use super::ignore_list::SettingsFile;
use super::options::{EngineOptions, ServerOptions};
use super::terminal::plain;
use crate::config::project_file;
use crate::engine::config::project::FILE_NAME;
use crate::engine::record::Stop;
use crate::engine::scoring::StopOutcome;
use crate::engine::signals::{Catalog, own};
use crate::server::listing::SessionList;

#[derive(clap::Args)]
pub struct Args {
    /// A signal's name [default: that of this project's latest STOP]
    signal: Option<String>,
    /// Switch the signal on again
    #[arg(long, requires = "signal")]
    undo: bool,
    #[command(flatten)]
    server: ServerOptions,
}

pub fn run(args: Args) -> Result<()> {
    let (client, here) = (args.server.client(), std::env::current_dir().context("cannot tell the current folder")?);
    let found = project_file::find(&here);
    let root = root(&client, &here, found.as_deref());
    let file = root.join(FILE_NAME);
    let mut settings = SettingsFile::read(found.as_deref(), &EngineOptions::default().load()?.0.engine()?)?;
    let mut report = Vec::new();
    if let Some(signal) = args.signal.as_deref().filter(|_| args.undo) {
        if !settings.remove(signal) {
            bail!("{} does not ignore {signal:?}", found.as_ref().unwrap_or(&file).display());
        }
        settings.write(&file)?;
        report.push(format!("{signal} is on again in {}.", file.display()));
    } else {
        let stop = latest_stop(&client, &root, args.signal.as_deref());
        let signal = match (args.signal, &stop) {
            (Some(signal), _) => signal,
            (None, Ok(Some((_, stop)))) => stop.signal.clone(),
            (None, Ok(None)) => bail!("no session in {} has had a STOP; name the signal to ignore", root.display()),
            (None, Err(error)) => bail!("cannot find the latest STOP, so name its signal: {error:#}"),
        };
        check(&signal, matches!(stop, Ok(Some(_))))?;
        let state = if settings.add(&signal) { "is now" } else { "was already" };
        settings.write(&file)?;
        report.push(format!("{signal} {state} ignored in {}, from the agent's next call.", file.display()));
        report.extend(record(&client, stop));
        report.push(format!("To undo: de-monitor ignore --undo {signal}"));
    }
    if std::env::home_dir().is_some_and(|home| home == root) {
        report.push("That file is in your home folder, so it holds for every project that has none of its own.".into());
    }
    if let Some(above) = found.filter(|found| *found != file) {
        report.push(format!("That file began as a copy of {}, which other projects share.", above.display()));
    }
    report.iter().try_for_each(|line| Ok(writeln!(std::io::stdout(), "{}", plain(line))?))
}

/// The folder whose file to write. It is never above the repository, where it would reach other projects.
fn root(client: &Client, here: &Path, file: Option<&Path>) -> PathBuf {
    let marks = |folder: &&Path| folder.join(".git").exists() || Some(*folder) == file.and_then(Path::parent);
    let has_session = |folder: &&Path| {
        let query = format!("/sessions?limit=1&cwd={}", escape(&folder.to_string_lossy()));
        client.get::<SessionList>(&query).is_ok_and(|list| !list.sessions.is_empty())
    };
    let home = std::env::home_dir();
    let within_home =
        || here.ancestors().take_while(|folder| folder.parent().is_some() && Some(*folder) != home.as_deref());
    within_home().find(marks).or_else(|| within_home().find(has_session)).unwrap_or(here).into()
}

/// With its session. Only a STOP that was given or withheld counts.
fn latest_stop(client: &Client, root: &Path, signal: Option<&str>) -> Result<Option<(String, Stop)>> {
    let list: SessionList = client.get(&format!("/sessions?sort=last_seen&q={}", escape(&root.to_string_lossy())))?;
    let is_here = |cwd: &String| Path::new(cwd).starts_with(root);
    for view in list.sessions.into_iter().filter(|view| view.stops > 0 && view.cwd.as_ref().is_some_and(is_here)) {
        let mut timeline: Value = client.get(&format!("/sessions/{}/timeline", escape(&view.session)))?;
        let stops: Vec<Stop> = serde_json::from_value(timeline["stops"].take())?;
        let mut given =
            stops.into_iter().filter(|stop| !matches!(stop.outcome, StopOutcome::Pending | StopOutcome::Dropped));
        if let Some(stop) = given.rfind(|stop| signal.is_none_or(|signal| stop.signal == signal)) {
            return Ok(Some((view.session, stop)));
        }
    }
    Ok(None)
}

fn check(signal: &str, has_stopped: bool) -> Result<()> {
    if own::can_be_ignored(signal) {
        return Ok(());
    }
    let catalog = Catalog::built_in();
    if has_stopped || catalog.find(signal).is_some() {
        bail!("{signal:?} is a rule, and cannot be ignored; `de-monitor config show` tells which file has it");
    }
    let names = catalog.signals().map(|(_, signal)| signal.name()).filter(|name| own::can_be_ignored(name));
    bail!("no signal is called {signal:?}; the signals are {}", Vec::from_iter(names).join(", "))
}

fn record(client: &Client, stop: Result<Option<(String, Stop)>>) -> Option<String> {
    let marked = stop.transpose()?.and_then(|(session, stop)| {
        let body = json!({ "wrong_stop": stop.number }).to_string();
        client.send("PATCH", &format!("/sessions/{}", escape(&session)), body.as_bytes())?;
        Ok(format!("Recorded as wrong: the STOP at call {} of session {session}. {}", stop.call, stop.detail))
    });
    Some(marked.unwrap_or_else(|error| format!("No STOP was recorded as wrong: {error}.")))
}
