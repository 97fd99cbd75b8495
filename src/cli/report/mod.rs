//! `report`: where the money went and where agents went wrong, from their logs, with no server and no set-up.

mod holdout;
mod html;
mod server;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{EngineOptions, ServerOptions};
use super::output_file;
use super::server_config::engine_for_logs;
use super::terminal::{Paint, plain, quoted, short_id};
use crate::engine::session::record::DAY_MS;
use crate::engine::view::SessionIndexEntry;
use crate::logs::walk;
use crate::report::filter::Filter;
use crate::report::surroundings::Surroundings;
use crate::report::{Grouping, Period, Report, Tally, logs};
use crate::store;

const DEFAULT_DAYS: u64 = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders of logs [default: the hosts' own, for the last 30 days]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// repo, user, project, model, host, day, week or label:KEY [default: repo; with --json, project]
    #[arg(long, value_name = "KEY")]
    by: Option<Grouping>,
    /// Only what happened since a date, or within a span such as 7d
    #[arg(long, value_name = "SPAN", value_parser = time)]
    since: Option<u64>,
    /// Only what happened before a date, or before such a span
    #[arg(long, value_name = "SPAN", value_parser = time)]
    until: Option<u64>,
    /// Report on a server's sessions, and read no logs [default with --by user: the server in use]
    #[arg(long, conflicts_with_all = ["paths", "profile"])]
    url: Option<String>,
    /// Only sessions with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<String>,
    /// Only this repository, as the report names it
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// Also write it to a page with charts, which needs no other file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
}

fn time(text: &str) -> Result<u64, &'static str> {
    Period::read_time(text, store::now()).ok_or("expected a span such as 7d or 12h, or a date such as 2026-01-31")
}

impl Args {
    fn by(&self) -> Grouping {
        self.by.clone().unwrap_or(if self.json { Grouping::Project } else { Grouping::Repo })
    }

    /// As the parameters of `GET /report`.
    fn filters(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.label.iter().map(|label| ("label", label)).chain(self.repo.iter().map(|repo| ("repo", repo)))
    }
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    // Only a server knows whose a session is.
    if args.by == Some(Grouping::User) && args.url.is_none() {
        ensure!(args.paths.is_empty(), "logs do not name their users; --by user reports on a server's sessions");
        args.url = Some(ServerOptions::default().client_for(&args.engine.load_for_client()).url().into());
    }
    if let Some(file) = &args.html {
        output_file::ensure_replaceable(file, html::OPENING).context("--html takes the name of the page to write")?;
    }
    let (code, report) = match &args.url {
        Some(url) => (ExitCode::SUCCESS, server::report(url, &args)?),
        None => of_logs(&args)?,
    };
    let text = match report.total.sessions {
        _ if args.json => serde_json::to_string(&report)?,
        0 => nothing_found(&args, &report),
        _ => text::of(&report, &opener(&args, &report), Paint::for_stdout()),
    };
    if let Some(file) = &args.html {
        std::fs::write(file, html::of(&report)?).with_context(|| format!("cannot write {}", file.display()))?;
        _ = writeln!(std::io::stderr(), "Wrote {}", plain(&file.to_string_lossy()));
    }
    writeln!(std::io::stdout(), "{text}")?;
    Ok(code)
}

fn of_logs(args: &Args) -> Result<(ExitCode, Report)> {
    let (now, mut filter) = (store::now(), Filter::default());
    for (name, value) in args.filters() {
        filter.read(name, value, now).map_err(|cause| anyhow!(cause))?;
    }
    let is_default = args.paths.is_empty() && args.since.is_none() && args.until.is_none();
    let since = args.since.or(is_default.then(|| now.saturating_sub(DEFAULT_DAYS * DAY_MS)));
    let mut tally = Tally::new(args.by(), Period { since, until: args.until }, filter, now);
    let reach = tally.reach();
    let add = |file: &Path, id: &str, card: SessionIndexEntry| tally.add(id, &card, Some(&file.to_string_lossy()));
    Ok((read_logs(&args.paths, reach, &args.engine, add)?, tally.report()))
}

/// Gives `each` the sessions of some logs, with their files. With no paths it reads the hosts' own logs, but for those
/// that were last written before `since`.
pub fn read_logs(
    paths: &[PathBuf],
    since: Option<u64>,
    options: &EngineOptions,
    mut each: impl FnMut(&Path, &str, SessionIndexEntry),
) -> Result<ExitCode> {
    let engine = engine_for_logs(options)?;
    let mut sources = if paths.is_empty() { logs::of_hosts() } else { walk::sources(paths) };
    // A host has not written to a file since its last session. Other logs may be copies, with any date.
    if let Some(since) = since.filter(|_| paths.is_empty()) {
        sources.retain(|source| source.modified().is_none_or(|time| time >= UNIX_EPOCH + Duration::from_millis(since)));
    }
    let surroundings = Surroundings::new(&engine, std::env::current_dir().ok().filter(|_| !paths.is_empty()));
    let style = ProgressStyle::with_template("reading logs {wide_bar} {pos}/{len}")?;
    let progress = ProgressBar::new(sources.len() as u64).with_style(style);
    let warn = |warning: &str| _ = progress.suspend(|| writeln!(std::io::stderr(), "{}", plain(warning)));
    let (mut failed, mut has_any) = (false, false);
    let take = |file: &Path, scored: logs::Scored| {
        failed |= scored.failed;
        has_any |= !scored.sessions.is_empty();
        for warning in &scored.warnings {
            warn(warning);
        }
        for (id, card) in scored.sessions {
            each(file, &id, card);
        }
    };
    logs::score(&engine, &surroundings, sources, || progress.inc(1), take);
    for warning in surroundings.warnings() {
        warn(&format!("warning: {warning}"));
    }
    progress.finish_and_clear();
    ensure!(has_any || paths.is_empty(), "found no agent's log in:\n{}", listed(paths));
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn listed(paths: &[PathBuf]) -> String {
    Vec::from_iter(paths.iter().take(20).map(|path| format!("  {}", plain(&path.to_string_lossy())))).join("\n")
}

fn nothing_found(args: &Args, report: &Report) -> String {
    let scope = text::scope(report);
    if args.url.is_some() {
        return format!("The server has no sessions{scope}. `de-monitor replay --to` imports logs.");
    }
    let places = if args.paths.is_empty() { listed(&logs::host_folders()) } else { listed(&args.paths) };
    format!(
        "No sessions{scope} were found in:\n{places}\nName a folder of logs, or look further back with --since 365d."
    )
}

/// The command that opens a session, with the one that most deserves a look for an example.
fn opener(args: &Args, report: &Report) -> String {
    let worst = report.worst.first().map(|worst| (&worst.session, &worst.file));
    let example = worst.or(report.costliest.first().map(|costly| (&costly.session, &costly.file)));
    let id = example.map_or("ID".into(), |(id, _)| quoted(short_id(id)));
    let dashes = if id.starts_with('-') { "-- " } else { "" };
    let log = match &args.paths[..] {
        _ if args.url.is_some() => return format!("de-monitor sessions {dashes}{id}"),
        [] => return format!("de-monitor explain {dashes}{id}"),
        [only] => only.to_string_lossy(),
        _ => example.and_then(|(_, file)| file.as_deref()).unwrap_or("LOG").into(),
    };
    format!("de-monitor explain --session={id} {}{}", if log.starts_with('-') { "-- " } else { "" }, quoted(&log))
}
