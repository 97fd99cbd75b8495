//! `rules import`: proposes a rule for each line of a team's instructions that can be watched.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::in_force::{InForce, condition_of};
use super::{instruction_files, proposals};
use crate::cli::excerpt;
use crate::cli::settings_file::SettingsFile;
use crate::cli::terminal::{agrees, counted, plain};
use crate::engine::config::custom_rule::CustomRule;
use crate::engine::config::project::FILE_NAME;

const LINE_CHARACTERS: usize = 240;
const UNWATCHED_CHARACTERS: usize = 90;

#[derive(clap::Args)]
pub struct Args {
    /// Files of instructions [default: the project's CLAUDE.md, AGENTS.md, GEMINI.md and their like]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Add the rules to .de-monitor.toml. On a terminal, it asks about each
    #[arg(long)]
    write: bool,
}

struct Proposal {
    rule: CustomRule,
    /// Its file and line, and the words there.
    place: String,
    line: String,
}

#[derive(Default)]
struct Reading {
    proposals: Vec<Proposal>,
    /// Rules that are in force already.
    known: u64,
    unwatched: Vec<String>,
}

pub fn run(args: &Args, in_force: &InForce) -> Result<()> {
    let (Reading { proposals, known, unwatched }, mut out) = (read(args, in_force)?, std::io::stdout());
    if !unwatched.is_empty() {
        writeln!(out, "These lines cannot be watched:\n  {}\n", unwatched.join("\n  "))?;
    }
    let (asks, mut chosen) = (args.write && std::io::stdin().is_terminal() && out.is_terminal(), Vec::new());
    for proposal in proposals {
        let Proposal { rule, place, line } = &proposal;
        writeln!(out, "{place}: {line}\n  {}: {}", rule.name, plain(&condition_of(rule)))?;
        if !asks || agrees("  Add it?")? {
            chosen.push(proposal);
        }
    }
    if known > 0 {
        writeln!(out, "Already in force: {}.", counted(known, "rule"))?;
    }
    let (rules, file) = (counted(chosen.len() as u64, "rule"), in_force.root.join(FILE_NAME));
    if chosen.is_empty() {
        return Ok(writeln!(out, "There is no rule to add.")?);
    }
    if !args.write {
        return Ok(writeln!(out, "\nNothing was changed. To add {rules}: de-monitor rules import --write")?);
    }
    let mut settings = SettingsFile::read(&file, &in_force.engine)?;
    chosen.iter().try_for_each(|proposal| settings.add_rule(&proposal.rule, &format!("From {}", proposal.place)))?;
    let unusable =
        |cause| anyhow!("{} is left as it was, as it could not be used with these rules: {cause}", file.display());
    in_force.engine.read_project(&settings.text()).map_err(unusable)?;
    settings.write(&file)?;
    let file = plain(&file.to_string_lossy());
    Ok(writeln!(out, "\nAdded {rules} to {file}. To try them on your past sessions: de-monitor rules test")?)
}

fn read(args: &Args, in_force: &InForce) -> Result<Reading> {
    let (root, mut reading) = (&in_force.root, Reading::default());
    let paths = if args.files.is_empty() { instruction_files::usual(root) } else { args.files.clone() };
    ensure!(!paths.is_empty(), "{} has no CLAUDE.md, AGENTS.md or file of that kind; name one", root.display());
    for file in instruction_files::read(paths, root)? {
        let name = plain(&file.path.strip_prefix(root).unwrap_or(&file.path).to_string_lossy());
        for statement in &file.statements {
            let (rules, place) = (proposals::of(statement), format!("{name}:{}", statement.line));
            if rules.is_empty() && proposals::is_an_order(statement) {
                reading.unwatched.push(format!("{place}: {}", excerpt::of(&statement.text, UNWATCHED_CHARACTERS)));
            }
            for rule in rules {
                let line = excerpt::of(&statement.text, LINE_CHARACTERS);
                reading.add(Proposal { rule, place: place.clone(), line }, in_force);
            }
        }
    }
    Ok(reading)
}

impl Reading {
    fn add(&mut self, mut proposal: Proposal, in_force: &InForce) {
        let proposed = || self.proposals.iter().map(|proposal| &proposal.rule);
        if in_force.custom_rules().any(|rule| rule.has_condition_of(&proposal.rule)) {
            self.known += 1;
        } else if !proposed().any(|rule| rule.has_condition_of(&proposal.rule)) {
            let first = proposal.rule.name.clone();
            let mut names = [first.clone()].into_iter().chain((2..).map(|number| format!("{first}_{number}")));
            let is_free = |name: &String| in_force.custom_rules().chain(proposed()).all(|rule| rule.name != *name);
            proposal.rule.name = names.find(is_free).unwrap_or_default();
            self.proposals.push(proposal);
        }
    }
}
