//! Flags that several commands share. Flags beat `DE_MONITOR_*` variables, which beat the file.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::client::Client;
use super::run_variables::RunVariables;
use crate::background;
use crate::config::environment::{self, variable};
use crate::config::{self, Config, StoreLocation};
use crate::engine::Engine;

/// Clap would repeat a wrong value in its error, and this one may hold a password.
pub fn place(text: Option<String>) -> Result<Option<StoreLocation>> {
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
        self.config.clone().or_else(environment::named_file)
    }

    fn file(&self) -> Option<PathBuf> {
        self.config.clone().or_else(environment::file)
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> Option<PathBuf> {
        self.named_file().or_else(config::default_file)
    }

    /// Where this user's server is, and its token.
    pub fn load_for_client(&self) -> Config {
        background::settled(self.load_address(), false)
    }

    pub fn load_address(&self) -> Config {
        environment::address_and_token(self.file().as_deref())
    }

    /// Whether a flag asks for other settings than the server has.
    pub fn is_overridden(&self) -> bool {
        self.config.is_some() || self.profile.is_some()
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
        config.url_token = config.url_token.map(|written| variable("DE_MONITOR_TOKEN").unwrap_or(written));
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
    /// The server's address [env: DE_MONITOR_URL] [default: `url` in the configuration, else http://127.0.0.1:7065]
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
        let client = |url: &str| Client::with_timeout(url, config.token_to_send(), timeout);
        match self.url.clone().or(variable("DE_MONITOR_URL")).or(config.url.clone()) {
            Some(named) => client(&named),
            None => client(&config.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:"))
                .of_own_server(config),
        }
    }
}
