//! The configuration of the server that is in use, which may be another machine's.

use std::io::Write;

use anyhow::{Context, Result};

use super::client::Client;
use super::options::{EngineOptions, ServerOptions};
use super::terminal::plain;
use crate::config::Config;
use crate::engine::Engine;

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

    /// For reading a project's files. The server's profiles are files on its own machine.
    pub fn engine(&self) -> Result<Engine> {
        let Config { profile, profiles, .. } = Config::default();
        Ok(Config { profile, profiles, ..self.config.clone() }.engine()?)
    }
}

fn fetch(client: &Client) -> Result<Config> {
    client.get::<toml::Table>("/config")?.try_into().context("its configuration is of another release")
}
