//! `lessons`: what the next session in this folder will be told.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::options::EngineOptions;
use super::report::read_logs;
use crate::engine::view::Card;
use crate::report::Period;
use crate::report::lessons::Usefulness;

#[derive(clap::Args)]
pub struct Args {
    /// Go through past logs in order, and count how often a lesson would have applied [default: the hosts' own logs]
    #[arg(long, value_name = "PATH", num_args = 0..)]
    measure: Option<Vec<PathBuf>>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    measure(&args.measure.unwrap_or_default())
}

fn measure(paths: &[PathBuf]) -> Result<ExitCode> {
    let mut projects = BTreeMap::<_, Vec<_>>::new();
    let add = |_: &Path, _: &str, card: Card| {
        if let Some(cwd) = card.cwd.filter(|_| card.summary.steps > 0 && card.summary.account.began > 0) {
            projects.entry(cwd).or_default().push(card.summary);
        }
    };
    let (code, mut total) =
        (read_logs(paths, Period::default(), &EngineOptions::default(), add)?, Usefulness::default());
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
