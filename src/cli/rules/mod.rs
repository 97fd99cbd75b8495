//! `rules`: the rules in force in this folder.

mod import;
pub mod in_force;
mod instruction_files;
mod proposals;
mod statements;
mod trial;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use self::in_force::InForce;
use super::options::EngineOptions;
use super::terminal::plain;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Propose rules from CLAUDE.md, AGENTS.md and their like
    Import(import::Args),
    /// Try the rules on past logs, and show the calls that would have broken each
    Test(trial::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let in_force = InForce::here(&args.engine)?;
    match args.action {
        Some(Action::Import(args)) => import::run(&args, &in_force)?,
        Some(Action::Test(args)) => return trial::run(&args, in_force),
        None => list(&in_force)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(in_force: &InForce) -> Result<()> {
    let (mut out, mut source) = (std::io::stdout().lock(), None);
    let width = in_force.rules.iter().map(|rule| rule.name.chars().count()).max().unwrap_or(0);
    for rule in &in_force.rules {
        if source.replace(&rule.source) != Some(&rule.source) {
            writeln!(out, "From {}:", plain(&rule.source))?;
        }
        writeln!(out, "  {:width$}  {}", rule.name, plain(&rule.condition))?;
    }
    if in_force.rules.is_empty() {
        writeln!(
            out,
            "No rules are in force here. `de-monitor rules import` proposes some from CLAUDE.md and its like."
        )?;
    }
    Ok(())
}

/// For `install` and `doctor`: that this project has written rules which nothing watches yet.
pub fn hint() -> Option<String> {
    let in_force =
        InForce::here(&EngineOptions::default()).ok().filter(|known| known.project.rules.custom.is_empty())?;
    let file = instruction_files::usual(&in_force.root).into_iter().next()?;
    let name = plain(&file.strip_prefix(&in_force.root).ok()?.to_string_lossy());
    Some(format!("{name} may have rules that can be watched: `de-monitor rules import` proposes them."))
}
