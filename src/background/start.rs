//! Starts a background server.

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::address::loopback_address;
use super::files::{ensure_key, last_words, log_file, mark_file, open, unwritable};
use super::probe::listens;
use super::running::RunningServer;
use super::start_lock::StartLock;
use super::watchdog;
use crate::config::environment::{self, variable};
use crate::hosts::settings::VARIABLES;
use crate::system::{self, Mark};

const LOG_BYTES: u64 = 1 << 20;

/// Returns once a server listens, or with the reason why none will. The hook's deadline ends the wait otherwise.
pub fn start(address: SocketAddr) -> Result<()> {
    start_in(&StartLock::take()?, address)
}

/// Starts the next server while the last is still saving, so that the port is hardly ever closed to hooks.
pub fn start_after(lock: StartLock, stopped: &[RunningServer], address: SocketAddr) -> Result<()> {
    start_in(&lock, address).context("the server cannot start")?;
    drop(lock);
    stopped.iter().try_for_each(RunningServer::wait_for_end)
}

fn start_in(lock: &StartLock, address: SocketAddr) -> Result<()> {
    let (log_path, mark_path) = log_file().zip(mark_file(address)).context("there is no home folder")?;
    let (unwritable, listens) = (|| unwritable(&lock.folder), || listens(address));
    if listens() {
        return Ok(());
    }
    // It has the store that the new one needs.
    for server in RunningServer::displaced(lock, address) {
        server.ask_to_stop(lock)?;
    }
    let log = open(&log_path).with_context(unwritable)?;
    if log.metadata()?.len() > LOG_BYTES {
        File::create(&log_path)?;
    }
    let logged_before = log.metadata()?.len() as usize;
    ensure_key();
    let mut command = detached(&lock.folder)?;
    if loopback_address(&environment::address_and_token(environment::file().as_deref())) != Some(address) {
        command.env("DE_MONITOR_LISTEN", address.to_string());
    }
    // The server inherits the mark as its input, and so holds it for exactly as long as it lives. That is what makes
    // the process id in the file safe to use.
    let mark = Mark::take(&mark_path).with_context(unwritable)?;
    let held = mark.as_ref().map(File::try_clone).transpose()?;
    let is_marked = held.is_some();
    command.arg("serve").stdin(held.map_or_else(Stdio::null, Stdio::from)).stderr(log);
    let mut server = command.spawn()?;
    if let Some(mut mark) = mark {
        _ = write!(mark, "{}", server.id());
    }
    watchdog::note_start();
    while !listens() {
        // Another server that is still starting or stopping turns this one away, which is no fault.
        match server.try_wait()? {
            Some(_) if !is_marked || listens() => break,
            Some(status) => bail!(last_words(&log_path, logged_before).unwrap_or(status.to_string())),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    Ok(())
}

/// This program, to be run in the background.
pub fn detached(folder: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    // The host waits until the hook's pipes close, so it must not inherit them.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let unset = VARIABLES.iter().copied().filter(|name| variable(name).is_none());
    for name in environment::variables_of_run().chain(unset) {
        command.env_remove(name);
    }
    // An agent's telemetry settings, which a repository can set, must not decide where all sessions' STOPs go.
    if std::env::args_os().nth(1).is_some_and(|command| command == "hook") {
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OTEL_")) {
            command.env_remove(name);
        }
    }
    // It should not keep the project's folder in use, unless a relative path needs it.
    let is_relative = |name| {
        variable(name)
            .is_some_and(|value| Path::new(&value).is_relative() && value.contains('.') && !value.contains("://"))
    };
    if !["DE_MONITOR_CONFIG", "DE_MONITOR_STORE", "DE_MONITOR_PROFILE"].into_iter().any(is_relative) {
        command.current_dir(folder);
    }
    command.env(system::BACKGROUND, "1");
    system::detach(&mut command);
    Ok(command)
}
