//! `report`: where agents went wrong and what it cost, from their logs, with no server and no set-up.

mod html;
mod server;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{EngineOptions, load_engine};
use super::output_file;
use super::terminal::{Paint, plain};
use crate::engine::view::SessionIndexEntry;
use crate::logs::walk;
use crate::report::{Grouping, Period, Tally, logs};
use crate::store;

const DEFAULT_DAYS: u64 = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders of logs [default: the hosts' own, for the last 30 days]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to group sessions by
    #[arg(long, value_name = "KEY", default_value = "project")]
    by: Grouping,
    /// Only sessions since a date, or within a span such as 7d
    #[arg(long, value_name = "SPAN", value_parser = time)]
    since: Option<u64>,
    /// Only sessions before a date, or before such a span
    #[arg(long, value_name = "SPAN", value_parser = time)]
    until: Option<u64>,
    /// Report on a server's sessions, and read no logs
    #[arg(long, conflicts_with_all = ["paths", "profile"])]
    url: Option<String>,
    /// With --url: only sessions with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "url", conflicts_with = "paths")]
    label: Vec<String>,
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

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(file) = &args.html {
        output_file::ensure_replaceable(file, html::OPENING).context("--html takes the name of the page to write")?;
    }
    let is_default = args.paths.is_empty() && args.url.is_none() && args.since.is_none() && args.until.is_none();
    let since = args.since.or(is_default.then(|| store::now().saturating_sub(DEFAULT_DAYS * 86_400_000)));
    let (period, mut tally) = (Period { since, until: args.until }, Tally::new(args.by));
    let add = |file: &Path, id: &str, card: SessionIndexEntry| tally.add(id, &card, Some(&file.to_string_lossy()));
    let (code, report) = match &args.url {
        Some(url) => (ExitCode::SUCCESS, server::report(url, &args)?),
        None => (read_logs(&args.paths, period, &args.engine, add)?, tally.report()),
    };
    let text = match report.total.sessions {
        _ if args.json => serde_json::to_string(&report)?,
        0 if args.url.is_some() => "The server has no such sessions. `de-monitor replay --to` imports logs.".into(),
        0 => nothing_found(&args.paths, is_default),
        _ => text::of(&report, is_default.then_some(DEFAULT_DAYS), Paint::for_stdout()),
    };
    if let Some(file) = &args.html {
        std::fs::write(file, html::of(&report)?).with_context(|| format!("cannot write {}", file.display()))?;
        _ = writeln!(std::io::stderr(), "Wrote {}", plain(&file.to_string_lossy()));
    }
    writeln!(std::io::stdout(), "{text}")?;
    Ok(code)
}

/// Gives `each` the sessions of a period, with their files. With no paths it reads the hosts' own logs.
pub fn read_logs(
    paths: &[PathBuf],
    period: Period,
    options: &EngineOptions,
    mut each: impl FnMut(&Path, &str, SessionIndexEntry),
) -> Result<ExitCode> {
    let engine = load_engine(&options.load()?.0)?;
    let own = || Vec::from_iter(logs::host_folders().into_iter().filter(|place| place.exists()));
    let mut sources = if paths.is_empty() { walk::sources(&own()) } else { walk::sources(paths) };
    // A host has not written to a file since its last session. Other logs may be copies, with any date.
    if let Some(since) = period.since.filter(|_| paths.is_empty()) {
        sources.retain(|source| source.modified().is_none_or(|time| time >= UNIX_EPOCH + Duration::from_millis(since)));
    }
    let style = ProgressStyle::with_template("reading logs {wide_bar} {pos}/{len}")?;
    let (progress, mut failed) = (ProgressBar::new(sources.len() as u64).with_style(style), false);
    let take = |file: &Path, scored: logs::Scored| {
        failed |= scored.failed;
        scored
            .warnings
            .iter()
            .for_each(|warning| _ = progress.suspend(|| writeln!(std::io::stderr(), "{}", plain(warning))));
        scored.sessions.into_iter().filter(|(_, card)| period.holds(card)).for_each(|(id, card)| each(file, &id, card));
    };
    logs::score(&engine, sources, || progress.inc(1), take);
    progress.finish_and_clear();
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn nothing_found(paths: &[PathBuf], is_default: bool) -> String {
    let folders = if paths.is_empty() { logs::host_folders() } else { paths.to_vec() };
    let places =
        Vec::from_iter(folders.iter().take(20).map(|folder| format!("  {}", plain(&folder.to_string_lossy()))))
            .join("\n");
    let when = if is_default { format!(" of the last {DEFAULT_DAYS} days") } else { String::new() };
    let further = if is_default { ", or look further back with --since 365d" } else { "" };
    format!("No sessions{when} were found in:\n{places}\nName a folder of logs{further}.")
}
