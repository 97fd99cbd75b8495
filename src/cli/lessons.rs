//! `lessons`: what the next session in this folder will be told.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::client::{escape, mine};
use super::options::{EngineOptions, ServerOptions};
use super::report::read_logs;
use super::terminal::{ago, counted, plain};
use crate::engine::view::SessionIndexEntry;
use crate::report::lessons::{Learnt, Usefulness};
use crate::server::lessons::{Forgotten, LessonList};

#[derive(clap::Args)]
pub struct Args {
    /// Forget this folder's lessons; its sessions stay
    #[arg(long)]
    forget: bool,
    /// Print the server's JSON
    #[arg(long)]
    json: bool,
    /// Go through past logs in order, and count how often a lesson would have applied [default: the hosts' own logs]
    #[arg(long, value_name = "PATH", num_args = 0.., conflicts_with_all = ["forget", "json", "url"])]
    measure: Option<Vec<PathBuf>>,
    #[command(flatten)]
    server: ServerOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(paths) = &args.measure {
        return measure(paths);
    }
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    let (client, here) = (args.server.client(), here.to_string_lossy());
    let reply = client.send(
        if args.forget { "DELETE" } else { "GET" },
        &format!("/lessons?cwd={}&{}", escape(&here), mine()),
        &[],
    )?;
    let foreign = || format!("{} is no de-monitor server", client.url());
    let text = match (args.json, args.forget) {
        (true, _) => String::from_utf8(reply).with_context(foreign)?,
        (false, true) => forgotten(&serde_json::from_slice(&reply).with_context(foreign)?, &plain(&here)),
        (false, false) => list(&serde_json::from_slice(&reply).with_context(foreign)?, &plain(&here)),
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn list(LessonList { lessons }: &LessonList, folder: &str) -> String {
    if lessons.is_empty() {
        return format!("There are no lessons for {folder}.");
    }
    let line = |Learnt { text, sessions, last, .. }: &Learnt| {
        format!("\n  {}\n    from {}, last {}", plain(text), counted(*sessions, "session"), ago(last))
    };
    let lines = String::from_iter(lessons.iter().map(line));
    format!("With `lessons = true`, or under `de-monitor run`, the next session in {folder} is told:{lines}")
}

fn forgotten(&Forgotten { sessions }: &Forgotten, folder: &str) -> String {
    match sessions {
        0 => format!("There is nothing to forget for {folder}."),
        _ => format!("Forgot what {} in {folder} had to teach.", counted(sessions as u64, "session")),
    }
}

fn measure(paths: &[PathBuf]) -> Result<ExitCode> {
    let mut projects = BTreeMap::<_, Vec<_>>::new();
    let add = |_: &Path, _: &str, card: SessionIndexEntry| {
        if let Some(cwd) = card.cwd.filter(|_| card.summary.steps > 0 && card.summary.account.began > 0) {
            projects.entry(cwd).or_default().push(card.summary);
        }
    };
    let (code, mut total) = (read_logs(paths, None, &EngineOptions::default(), add)?, Usefulness::default());
    projects.values_mut().for_each(|sessions| total.add_project(sessions));
    let Usefulness { sessions, taught, lines, applied } = total;
    let share = if lines > 0 { format!(" ({:.0}%)", 100.0 * applied as f64 / lines as f64) } else { String::new() };
    writeln!(
        std::io::stdout(),
        "{taught} of {sessions} sessions would have been given lessons. Of their {lines} lines, {applied}{share} named \
         trouble that the session went on to have."
    )?;
    Ok(code)
}
