//! Replaces a background server that is older than the hook which it has just answered.
//!
//! The old server has scored that hook's event by then, and saves it as it stops. The work is left to a process of its
//! own, which neither holds up the agent nor ends with the hook's deadline.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::files::{log_file, open};
use super::probe;
use super::running::RunningServer;
use super::start::{detached, start_after};
use super::start_lock::StartLock;
use crate::config;
use crate::server::build::Build;

/// An older server that has to stay costs hooks one try in this time.
const TIME_TO_RETRY: Duration = Duration::from_secs(60);

/// Holds the build of a server that has to stay.
fn kept_file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.kept"))
}

/// `build` is what the server's reply named.
pub fn replace_if_older(build: &str) -> Option<()> {
    Build::own().is_newer_than(build).then_some(())?;
    let (kept, log) = (kept_file()?, log_file().filter(|log| log.exists())?);
    let age = kept.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_some_and(|age| age < TIME_TO_RETRY) && std::fs::read_to_string(kept).ok()? == build {
        return None;
    }
    detached(log.parent()?).ok()?.args(["restart", "--if-older"]).spawn().ok().map(drop)
}

/// `can_start` says whether the configuration would let a new one start.
pub fn replace(address: SocketAddr, can_start: impl FnOnce() -> bool) -> Result<()> {
    let lock = StartLock::take()?;
    // Another hook's process may have had the lock first.
    let Some(health) = probe::health(address) else { return Ok(()) };
    let build = health.process.map(|process| process.build);
    let Some(build) = build.filter(|build| Build::own().is_newer_than(build)) else { return Ok(()) };
    let has_saved = health.store != "memory" && health.store_error.is_none();
    let Some(server) = RunningServer::find(&lock, address).filter(|_| has_saved && can_start()) else {
        kept_file().inspect(|file| _ = std::fs::write(file, build));
        return Ok(());
    };
    if let Some(mut log) = log_file().and_then(|log| open(&log)) {
        _ = log.write_all(b"A hook found the server older than itself, and replaces it.\n");
    }
    server.ask_to_stop(&lock)?;
    start_after(lock, &[server], address)
}
