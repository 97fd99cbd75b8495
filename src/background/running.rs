//! Finds a server that a hook or `restart` started, and asks it to stop.
//!
//! A process id alone proves nothing: it may have been given out again, or come from a container or another program.
//! So a process is signalled only while it holds a file that was handed to it at its start.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::files::{last_words, log_file, mark_file};
use super::probe::{health, listens};
use super::start_lock::StartLock;
use crate::server::health::Health;
use crate::system::{self, Mark};

const TIME_TO_FREE_PORT: Duration = Duration::from_secs(15);
/// As long as the next server waits for the store.
const TIME_TO_SAVE: Duration = Duration::from_secs(60);

pub struct RunningServer {
    pub address: SocketAddr,
    pub pid: i32,
    mark: Mark,
    /// The length of the log when it was found.
    logged: usize,
}

impl RunningServer {
    /// Those whose configuration has moved from where they listen, to this address.
    pub fn displaced(lock: &StartLock, address: SocketAddr) -> Vec<Self> {
        let port_of = |name: &str| name.strip_prefix("server-")?.strip_suffix(".pid")?.parse::<u16>().ok();
        let files = lock.folder.read_dir().into_iter().flatten().flatten();
        let ports = files.filter_map(|file| port_of(file.file_name().to_str()?)).filter(|port| *port != address.port());
        let has_moved = |health: Health| health.needs_restart.iter().any(|key| key == "listen");
        let servers = ports.filter_map(|port| Self::find(lock, SocketAddr::new(address.ip(), port)));
        servers.filter(|server| health(server.address).is_some_and(has_moved)).collect()
    }

    /// It needs the lock, as a start could not mark its server while the mark is being tried.
    pub fn find(_: &StartLock, address: SocketAddr) -> Option<Self> {
        let mark = Mark::find(&mark_file(address)?)?;
        let logged = log_file().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len() as usize);
        Some(Self { address, pid: mark.pid, mark, logged })
    }

    fn is_running(&self) -> bool {
        self.mark.is_held()
    }

    /// Returns once its port is free. It may still be saving, which the next server waits for.
    pub fn ask_to_stop(&self, _: &StartLock) -> Result<()> {
        if self.is_running() {
            system::terminate(self.pid).with_context(|| format!("cannot stop the server (pid {})", self.pid))?;
        }
        let is_free = wait_until(TIME_TO_FREE_PORT, || !self.is_running() || !listens(self.address));
        ensure!(is_free, "the server (pid {}) was asked to stop, and still listens at {}", self.pid, self.address);
        // The next one needs a mark of its own before this one has let go.
        self.mark.set_aside();
        Ok(())
    }

    /// Fails if it could not save everything.
    pub fn wait_for_end(&self) -> Result<()> {
        let has_ended = wait_until(TIME_TO_SAVE, || !self.is_running());
        ensure!(has_ended, "the server (pid {}) is still saving, and is left to finish", self.pid);
        match log_file().and_then(|log| last_words(&log, self.logged)) {
            Some(error) => bail!("the server (pid {}) stopped with an error: {error}", self.pid),
            None => Ok(()),
        }
    }
}

fn wait_until(limit: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
