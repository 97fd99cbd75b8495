//! `restart`: a new background server in place of the running one.

use std::io::Write;

use anyhow::{Context, Result};

use super::client::Client;
use super::options::EngineOptions;
use super::stop;
use crate::background::{RunningServer, StartLock, outdated, start_after};
use crate::config::Config;
use crate::server::health::Health;

#[derive(clap::Args)]
pub struct Args {
    /// What a hook runs when an older server has answered it
    #[arg(long, hide = true)]
    if_older: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let address = stop::address()?;
    if args.if_older {
        return outdated::replace(address, || usable_config().is_ok());
    }
    let config = usable_config().context("nothing was stopped or started, as the configuration cannot be used")?;
    let lock = StartLock::take()?;
    if RunningServer::find(&lock, address).is_none() {
        stop::refuse_if_taken(address)?;
    }
    let stopped = stop::ask_all(&lock, address)?;
    start_after(lock, &stopped, address)?;
    let health: Health = Client::new(&address.to_string(), config.token)
        .get("/healthz")
        .context("the new server does not answer; `de-monitor doctor` names its log")?;
    let pid = health.process.map(|process| format!(" (pid {})", process.pid)).unwrap_or_default();
    let done = if stopped.is_empty() { "No server was running. Started one" } else { "Restarted the server" };
    health.store_error.inspect(|fault| _ = writeln!(std::io::stderr(), "warning: {fault}"));
    Ok(writeln!(std::io::stdout(), "{done} at http://{address}{pid}.")?)
}

/// A server that works must not give way to one that cannot start.
fn usable_config() -> Result<Config> {
    let (config, _) = EngineOptions::default().load()?;
    config.engine()?;
    Ok(config)
}
