//! `config show` and `config check`.

use std::io::Write;

use anyhow::Result;

use super::options::{EngineOptions, load_engine};
use super::serve;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the configuration that `serve` would start with, as TOML, without its secrets
    Show,
    /// Load it as the server would, and work out the worst-case run time
    Check,
}

pub fn run(args: Args) -> Result<()> {
    let (config, file) = args.engine.load()?;
    let source = file.map_or("the defaults and the environment".into(), |file| file.display().to_string());
    let text = match args.action {
        Action::Show => format!("# From {source}\n{}", toml::to_string(&without_secrets(config))?),
        Action::Check => {
            let profile = load_engine(&config)?.profile().name().to_string();
            serve::address_of(&config)?;
            format!(
                "The configuration is valid: {source}, with the profile {profile}.\n{}\n",
                timing(&config).join("\n")
            )
        }
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

fn without_secrets(mut config: Config) -> Config {
    config.store = serve::store_of(&config).ok();
    config.token = config.token.map(|_| "(hidden)".into());
    config.alerts.webhook = config.alerts.webhook.map(|_| "https://(hidden)".into());
    config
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
