//! `restart`: a new background server in place of the running one.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result};

use super::autostart::{self, Turn};
use super::background::Background;
use super::client::Client;
use super::options::EngineOptions;
use super::{outdated, serve, stop};
use crate::config::{Config, Place};
use crate::server::metrics::Health;

#[derive(clap::Args)]
pub struct Args {
    /// What a hook runs when an older server has answered it
    #[arg(long, hide = true)]
    if_older: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let address = stop::address()?;
    if args.if_older {
        return outdated::replace(address);
    }
    let config = usable_config().context("nothing was stopped or started, as the configuration cannot be used")?;
    let turn = Turn::take()?;
    if Background::find(&turn, address).is_none() {
        stop::refuse_if_taken(address)?;
    }
    let stopped = stop::ask_all(&turn, address)?;
    start_after(turn, &stopped, address, &config)?;
    let health: Health = Client::new(&address.to_string(), config.token)
        .get("/healthz")
        .context("the new server does not answer; `de-monitor doctor` names its log")?;
    let pid = health.process.map(|process| format!(" (pid {})", process.pid)).unwrap_or_default();
    let done = if stopped.is_empty() { "No server was running. Started one" } else { "Restarted the server" };
    health.store_error.inspect(|fault| _ = writeln!(std::io::stderr(), "warning: {fault}"));
    Ok(writeln!(std::io::stdout(), "{done} at http://{address}{pid}.")?)
}

/// A server that works must not give way to one that cannot start.
pub fn usable_config() -> Result<Config> {
    let (config, _) = EngineOptions::default().load()?;
    config.engine()?;
    Ok(config)
}

/// Starts the next server while the last is still saving, so that the port is hardly ever closed to hooks.
pub fn start_after(turn: Turn, stopped: &[Background], address: SocketAddr, config: &Config) -> Result<()> {
    // Servers of the first release do not say so themselves.
    if let (Place::File(store), [_, ..]) = (serve::store_of(config)?, stopped) {
        crate::store::announce_close(&store);
    }
    autostart::start_in(&turn, address).context("the server cannot start")?;
    drop(turn);
    stopped.iter().try_for_each(Background::wait_for_end)
}
