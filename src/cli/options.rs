//! Flags that several commands share. Flags beat `DE_MONITOR_*` variables, which beat the file.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::client::Client;
use super::own_server;
use super::run_variables::RunVariables;
use crate::config::{self, Config, Place};
use crate::engine::Engine;
use crate::hosts::settings::placeholder;

/// A variable's value. An empty one is unset, as it is to a shell, and so is one that a host had no value for.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty() && *value != placeholder(name))
}

/// Clap would repeat a wrong value in its error, and this one may hold a password.
pub fn place(text: Option<String>) -> Result<Option<Place>> {
    text.map(|text| text.parse().map_err(|cause| anyhow!("{cause}"))).transpose()
}

/// The engine for a command at a terminal, with its warnings on standard error.
pub fn load_engine(config: &Config) -> Result<Engine> {
    let engine = config.engine()?;
    engine.warnings().for_each(|warning| _ = writeln!(std::io::stderr(), "warning: {warning}"));
    Ok(engine)
}

#[derive(clap::Args, Default)]
pub struct EngineOptions {
    /// Configuration file [env: DE_MONITOR_CONFIG] [default: ~/.config/de-monitor/config.toml, if there]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// calibrated, classic, or a profile's file [env: DE_MONITOR_PROFILE] [default: calibrated]
    #[arg(long, global = true, value_name = "NAME|FILE")]
    profile: Option<String>,
}

impl EngineOptions {
    fn named_file(&self) -> Option<PathBuf> {
        self.config.clone().or(variable("DE_MONITOR_CONFIG").map(PathBuf::from))
    }

    fn file(&self) -> Option<PathBuf> {
        self.named_file().or_else(|| config::default_file().filter(|file| file.exists()))
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> Option<PathBuf> {
        self.named_file().or_else(config::default_file)
    }

    /// Where this user's server is, and its token.
    pub fn load_for_client(&self) -> Config {
        own_server::settled(self.load_address(), false)
    }

    /// Only the address and the token, as they are written. A mistake in any other setting must not cut a client off
    /// from a server that is running.
    pub fn load_address(&self) -> Config {
        let table = self.file().and_then(|file| config::read_text(&file).ok()?.parse::<toml::Table>().ok());
        let setting = |name, key| {
            variable(name)
                .or_else(|| Some(table.as_ref()?.get(key)?.as_str()?.into()))
                .filter(|value| !value.is_empty())
        };
        let listen = setting("DE_MONITOR_LISTEN", "listen").unwrap_or(config::DEFAULT_LISTEN.into());
        Config { listen, token: setting("DE_MONITOR_TOKEN", "token"), ..Config::default() }
    }

    /// What is wrong with the file, as far as reading it tells.
    pub fn mistake_in_file(&self) -> Option<String> {
        Config::from_file(&self.file()?).err().map(|error| error.to_string())
    }

    /// The configuration in force, and the file that it came from.
    pub fn load(&self) -> Result<(Config, Option<PathBuf>)> {
        let file = self.file();
        let mut config = file.as_deref().map_or(Ok(Config::default()), Config::from_file)?;
        config.profile = self.profile.clone().or(variable("DE_MONITOR_PROFILE")).unwrap_or(config.profile);
        config.listen = variable("DE_MONITOR_LISTEN").unwrap_or(config.listen);
        config.store = place(variable("DE_MONITOR_STORE"))?.or(config.store);
        config.token = variable("DE_MONITOR_TOKEN").or(config.token).filter(|token| !token.is_empty());
        config.alerts.webhook = variable("DE_MONITOR_WEBHOOK").or(config.alerts.webhook);
        let run = RunVariables::for_server()?;
        config.mode = run.mode.unwrap_or(config.mode);
        config.budget = run.budget.map_or(config.budget, |budget| budget.or(config.budget));
        config.check().map_err(|cause| anyhow!(cause))?;
        Ok((config, file))
    }
}

#[derive(clap::Args, Default)]
pub struct ServerOptions {
    /// The server's address [env: DE_MONITOR_URL] [default: http://127.0.0.1:7065]
    #[arg(long)]
    url: Option<String>,
}

impl ServerOptions {
    pub fn client(&self) -> Client {
        self.client_for(&EngineOptions::default().load_for_client())
    }

    pub fn client_for(&self, config: &Config) -> Client {
        self.client_within(config, Some(Client::PATIENCE))
    }

    /// Without an address, the server is this user's own, where this configuration would have it listen.
    pub fn client_within(&self, config: &Config, timeout: Option<Duration>) -> Client {
        let client = |url: &str| Client::with_timeout(url, config.token.clone(), timeout);
        match self.url.clone().or(variable("DE_MONITOR_URL")) {
            Some(named) => client(&named),
            None => client(&config.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:"))
                .of_own_server(config),
        }
    }
}
