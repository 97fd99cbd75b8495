//! `stop`: ends the background server, once it has saved.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail};

use super::options::{EngineOptions, ServerOptions};
use crate::background::{self, RunningServer, StartLock};

pub fn run() -> Result<()> {
    let address = address()?;
    if !stop(address)? {
        refuse_if_taken(address)?;
        writeln!(std::io::stdout(), "No server is running at http://{address}.")?;
    }
    Ok(())
}

/// Where the background server is, or would be.
pub fn address() -> Result<SocketAddr> {
    let config = EngineOptions::default().load_for_client();
    let client = ServerOptions::default().client_for(&config);
    background::own_address(&config, client.url()).with_context(|| {
        format!(
            "the server at {} is not a background server, which is only ever at the loopback address in `listen`; \
             stop or restart it where it was started",
            client.url()
        )
    })
}

/// Returns whether there was one.
pub fn stop(address: SocketAddr) -> Result<bool> {
    if crate::config::data_folder().is_none_or(|folder| !folder.exists()) {
        return Ok(false);
    }
    // The lock is let go before the wait, in which a hook may need to start the next.
    let servers = ask_all(&StartLock::take()?, address)?;
    for server in &servers {
        server.wait_for_end()?;
        writeln!(std::io::stdout(), "Stopped the server at http://{} (pid {}).", server.address, server.pid)?;
    }
    Ok(!servers.is_empty())
}

/// Asks the background server to stop, and also one that is still at an earlier `listen`.
pub fn ask_all(lock: &StartLock, address: SocketAddr) -> Result<Vec<RunningServer>> {
    let mut servers = RunningServer::displaced(lock, address);
    servers.extend(RunningServer::find(lock, address));
    for server in &servers {
        if background::health(server.address).is_some_and(|health| health.store == "memory") {
            _ = writeln!(std::io::stderr(), "warning: the server's store is memory, so its sessions end with it");
        }
        server.ask_to_stop(lock)?;
    }
    Ok(servers)
}

/// For an address at which no background server was found.
pub fn refuse_if_taken(address: SocketAddr) -> Result<()> {
    if !background::listens(address) {
        return Ok(());
    }
    let Some(health) = background::health(address) else {
        bail!("what listens at {address} does not answer as de-monitor does, and is left running")
    };
    let pid = health.process.map(|process| format!(" (pid {})", process.pid)).unwrap_or_default();
    bail!(
        "the server at http://{address}{pid} was not started by a hook or by `de-monitor restart`, as far as can be \
         told, and is left running. Stop it where it was started: Ctrl-C or SIGTERM loses nothing"
    )
}
