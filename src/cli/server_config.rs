//! The configuration of the server that is in use, which may be another machine's.

use std::io::Write;

use anyhow::{Context, Result};

use super::client::Client;
use super::options::{EngineOptions, ServerOptions, load_engine};
use super::terminal::plain;
use crate::config::Config;
use crate::engine::Engine;
use crate::engine::scoring::Profile;

pub struct ServerConfig {
    /// Without secrets.
    pub config: Config,
    /// As the source of a value.
    pub name: String,
    /// It is this user's own, and so has read this user's file.
    pub is_own: bool,
}

impl ServerConfig {
    /// `None` if a flag asks for other settings, or no server answers.
    pub fn ask(options: &EngineOptions) -> Option<Self> {
        let client = ServerOptions::default().client_for(&options.load_for_client());
        match (!options.is_overridden()).then(|| fetch(&client))? {
            Ok(config) => {
                Some(Self { config, name: format!("the server at {}", client.url()), is_own: client.is_own() })
            }
            // The next hook starts it with what is here.
            Err(_) if client.is_own() => None,
            Err(error) => {
                let cause = plain(&format!("{error:#}"));
                _ = writeln!(
                    std::io::stderr(),
                    "warning: these are this machine's settings, not the server's: {cause}"
                );
                None
            }
        }
    }

    /// As [`Self::ask`], but `None` too for this user's own server, whose configuration is here.
    pub fn ask_if_shared(options: &EngineOptions) -> Option<Self> {
        let is_own = ServerOptions::default().client_for(&options.load_address()).is_own();
        if is_own { None } else { Self::ask(options) }
    }

    /// Without the profiles that are files, as those are on the server's machine.
    pub fn usable_here(&self) -> Config {
        let Config { profile: default, profiles, .. } = Config::default();
        let is_built_in = Profile::built_in_names().contains(&self.config.profile.as_str());
        let profile = if is_built_in { self.config.profile.clone() } else { default };
        Config { profile, profiles, ..self.config.clone() }
    }

    pub fn engine(&self) -> Result<Engine> {
        Ok(self.usable_here().engine()?)
    }
}

/// The engine that scores this user's logs as their hooks were scored: with a shared server's rules, if one is in use.
pub fn engine_for_logs(options: &EngineOptions) -> Result<Engine> {
    let (local, _) = options.load()?;
    let Some(server) = ServerConfig::ask_if_shared(options) else { return load_engine(&local) };
    let config = server.usable_here();
    if config.profile != server.config.profile {
        let (name, used) = (&server.name, &config.profile);
        _ = writeln!(std::io::stderr(), "warning: {name} has a profile of its own, so `{used}` is used here instead");
    }
    load_engine(&config)
}

fn fetch(client: &Client) -> Result<Config> {
    client.get::<toml::Table>("/config")?.try_into().context("its configuration is of another release")
}
