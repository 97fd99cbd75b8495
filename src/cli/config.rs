//! `config show` and `config check`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use toml::Table;

use super::options::{EngineOptions, load_engine};
use super::origins::{self, Layer};
use super::run_variables::RunVariables;
use super::serve;
use super::server_config::ServerConfig;
use super::terminal::plain;
use crate::config::{Config, project_file, read_text};
use crate::engine::Engine;
use crate::engine::config::project::Project;
use crate::engine::config::{Settings, ignored};
use crate::engine::signals::{Authority, Catalog};

const DEFAULT: &str = "default";
const VARIABLE: &str = "a variable or a flag";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the settings that the server in use gives a session in this folder, and where each came from
    Show,
    /// Load this machine's files as a server would, and work out the worst-case run time
    Check,
}

/// One of the files of the project that this folder is in, and the settings with it and those above it.
struct InProject {
    file: PathBuf,
    written: Table,
    config: Config,
    overruled: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let (local, file) = args.engine.load()?;
    let in_use = matches!(args.action, Action::Show).then(|| ServerConfig::ask(&args.engine)).flatten();
    let is_remote = in_use.as_ref().is_some_and(|server| !server.is_own);
    let mut layers = vec![layer(DEFAULT, &Config::default(), Table::new())?];
    if let Some(file) = file.as_deref().filter(|_| !is_remote) {
        layers.push(layer(&file.display().to_string(), &Config::from_file(file)?, read_text(file)?.parse()?)?);
    }
    if !is_remote {
        layers.push(layer(VARIABLE, &local, Table::new())?);
    }
    let (server, engine) = match in_use {
        None => (local.clone(), load_engine(&local)?),
        Some(in_use) => (add_server(&mut layers, &in_use, &local)?, in_use.engine()?),
    };
    let is_other =
        |found: &PathBuf| file.as_ref().and_then(|file| file.canonicalize().ok()) != found.canonicalize().ok();
    let found = project_file::find(&std::env::current_dir()?);
    let (mut project, mut whole) = (Vec::new(), Project::default());
    for file in found.files.iter().rev().filter(|file| is_other(file)) {
        project.push(InProject::read(file.clone(), &mut whole, &server, &engine)?);
    }
    let config = project.last().map_or(&server, |project| &project.config);
    for InProject { file, config, written, .. } in &project {
        layers.push(layer(&file.display().to_string(), config, written.clone())?);
    }
    let mut values = layers[layers.len() - 1].values.clone();
    if let Some(store) = serve::store_of(config).ok().filter(|_| !is_remote) {
        values.entry("store").or_insert(store.to_string().into());
    }
    let shown = origins::print(&layers, &values);
    let text = match args.action {
        Action::Show => shown,
        Action::Check => {
            serve::address_of(&server)?;
            let files = file.iter().chain(project.iter().map(|project| &project.file));
            let files = files.map(|file| file.display().to_string()).reduce(|all, file| format!("{all} and {file}"));
            let sources = files.unwrap_or("the defaults and the environment".into());
            let valid = format!("The configuration is valid: {sources}, with the profile {}.", engine.profile().name());
            let set =
                shown.lines().filter(|line| !line.ends_with(&format!("# {DEFAULT}"))).map(|line| format!("  {line}"));
            let overruled = project
                .iter()
                .flat_map(|project| project.overruled.clone())
                .chain(found.warning())
                .map(|what| format!("warning: {what}"));
            [valid].into_iter().chain(set).chain(overruled).chain(timing(config)).map(|line| line + "\n").collect()
        }
    };
    text.lines().try_for_each(|line| Ok(writeln!(std::io::stdout(), "{}", plain(line))?))
}

impl InProject {
    /// `whole` is what the files above it come to, and gets this one added.
    fn read(file: PathBuf, whole: &mut Project, server: &Config, engine: &Engine) -> Result<Self> {
        let (text, in_file) = (project_file::read(&file)?, |cause| anyhow!("{}: {cause}", file.display()));
        let project = engine.read_project(&text).map_err(in_file)?;
        let mut overruled = project.overruled_by(engine.settings());
        let is_own =
            |name: &str| project.rules.custom.iter().any(|rule| rule.name == name) || project.axes.contains_key(name);
        overruled.extend(project.ignore.iter().map(|entry| ignored(entry).0).filter_map(|name| {
            match Authority::of(name) {
                Authority::Heuristic => None,
                Authority::Order => {
                    Some(format!("{name} holds the agent to your own words, which no project's file lifts."))
                }
                Authority::Rule
                    if Catalog::built_in().find(name).is_some() || is_own(name) || engine.settings().has_own(name) =>
                {
                    Some(format!("{name} is a rule, which `ignore` does not lift."))
                }
                Authority::Rule => Some(format!("ignore: no signal is called {:?}.", plain(name))),
            }
        }));
        *whole = std::mem::take(whole).with_inner(project);
        let Settings { mode, budget, rules, tools, ignore, axes, lessons, never_sends_back, .. } =
            whole.clone().under(engine.settings()).map_err(in_file)?;
        // A hook sends its own variables, which beat the file.
        let run = RunVariables::read();
        let (mode, budget) = (run.mode.unwrap_or(mode), run.budget.map_or(budget, |own| own.or(budget)));
        let config = Config {
            mode,
            budget,
            rules,
            tools,
            ignore,
            axes,
            lessons,
            send_back: !never_sends_back,
            ..server.clone()
        };
        Ok(Self { written: text.parse()?, file, config, overruled })
    }
}

fn layer(source: &str, config: &Config, written: Table) -> Result<Layer> {
    Ok(Layer { source: plain(source), values: Table::try_from(config.clone().without_secrets())?, written })
}

/// Adds the server's values, and then those that a hook here sends with each payload. Returns what they come to.
fn add_server(layers: &mut Vec<Layer>, server: &ServerConfig, local: &Config) -> Result<Config> {
    let mut config = server.config.clone();
    layers.push(layer(&server.name, &config, Table::new())?);
    let run = RunVariables::read();
    config.mode = run.mode.unwrap_or(config.mode);
    config.budget = run.budget.map_or(config.budget, |own| own.or(config.budget));
    config.profile = run.profile.unwrap_or(config.profile);
    layers.push(layer(VARIABLE, &config, Table::new())?);
    config.url.clone_from(&local.url);
    layers.push(layer("your own configuration", &config, Table::new())?);
    Ok(config)
}

/// The worst-case run time, and a warning for each timeout that is longer than the limit around it.
fn timing(config: &Config) -> Vec<String> {
    let tools = || config.tools.iter().filter_map(|(name, settings)| Some((settings.worst_seconds()?, name, settings)));
    let steps = [config.budget.steps, config.budget.tool_calls].into_iter().flatten().min();
    let mut lines = vec![match (tools().max_by_key(|(worst, ..)| *worst), steps) {
        (Some((worst, name, settings)), Some(steps)) => {
            let (timeout, tries) = (settings.timeout.unwrap_or(0), 1 + u32::from(settings.retries));
            let retries = if tries > 1 { format!(" × {tries} tries") } else { String::new() };
            format!(
                "Worst-case run time: {} ({name}, {timeout} s{retries} × {steps} steps), without the model's own time.",
                span(worst.saturating_mul(steps))
            )
        }
        (Some(_), None) => "Worst-case run time: unbounded, as budget.steps is not set.".into(),
        (None, _) => "Worst-case run time: unknown, as no tool has a timeout.".into(),
    }];
    if let Some(seconds) = config.budget.seconds {
        lines.push(format!("budget.seconds asks the agent to wrap up before {}.", span(seconds)));
        for (worst, name, _) in tools().filter(|(worst, ..)| *worst > seconds) {
            lines.push(format!("warning: the timeout of {name} ({worst} s with its retries) is longer than budget.seconds ({seconds} s), so one call can outlast the run."));
        }
    }
    lines
}

fn span(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{seconds} s, or {} min", seconds / 60),
        _ => format!("{seconds} s, or {} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
