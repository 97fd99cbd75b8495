//! Finds a server that a hook or `restart` started, and asks it to stop.
//!
//! A process id alone proves nothing: it may have been given out again, or come from a container or another program.
//! So a process is signalled only while it holds a file that was handed to it at its start.

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::autostart::{self, Turn};
use super::client::Client;
use super::options::EngineOptions;
use crate::server::metrics::Health;

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);
const TIME_TO_FREE_PORT: Duration = Duration::from_secs(15);
/// As long as the next server waits for the store.
const TIME_TO_SAVE: Duration = Duration::from_secs(60);

pub struct Background {
    pub address: SocketAddr,
    pub pid: i32,
    /// The file whose lock it holds while it lives. Servers of the first release have none.
    mark: Option<File>,
    /// The length of the log when it was found.
    logged: usize,
}

pub fn health(address: SocketAddr) -> Option<Health> {
    let token = EngineOptions::default().load_for_client().token;
    Client::with_timeout(&address.to_string(), token, Some(TIME_TO_ANSWER)).get("/healthz").ok()
}

impl Background {
    pub fn find(turn: &Turn, address: SocketAddr) -> Option<Self> {
        Self::marked(turn, address).or_else(|| Self::unmarked(address))
    }

    /// Those whose configuration has moved from where they listen, to this address.
    pub fn displaced(turn: &Turn, address: SocketAddr) -> Vec<Self> {
        let port_of = |name: &str| name.strip_prefix("server-")?.strip_suffix(".pid")?.parse::<u16>().ok();
        let files = turn.folder.read_dir().into_iter().flatten().flatten();
        let ports = files.filter_map(|file| port_of(file.file_name().to_str()?)).filter(|port| *port != address.port());
        let has_moved = |health: Health| health.needs_restart.iter().any(|key| key == "listen");
        let servers = ports.filter_map(|port| Self::marked(turn, SocketAddr::new(address.ip(), port)));
        servers.filter(|server| health(server.address).is_some_and(has_moved)).collect()
    }

    /// Only in one's turn: a start could not mark its server while the lock is being tried.
    fn marked(_: &Turn, address: SocketAddr) -> Option<Self> {
        let path = autostart::mark_file(address)?;
        let mark = File::open(&path).ok().filter(is_held)?;
        let pid = std::io::read_to_string(&mark).ok()?.parse().ok().filter(|pid| *pid > 1)?;
        let can_look = Path::new("/proc/self/fd").exists();
        (!can_look || has_open(pid, 0, &path)).then(|| Self::new(address, pid, Some(mark)))
    }

    /// The process that answers there, if it is a bare `serve` that writes to the background server's log, with no
    /// terminal for input. Only Linux tells that.
    fn unmarked(address: SocketAddr) -> Option<Self> {
        let log = autostart::log_file().filter(|log| log.exists())?;
        let pid = i32::try_from(health(address)?.process?.pid).ok().filter(|pid| *pid > 1)?;
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let is_bare = line.split(|byte| *byte == 0).skip(1).eq([&b"serve"[..], b""]);
        let is_detached = has_open(pid, 0, Path::new("/dev/null")) || has_open(pid, 0, &autostart::mark_file(address)?);
        (is_bare && is_detached && has_open(pid, 2, &log)).then(|| Self::new(address, pid, None))
    }

    fn new(address: SocketAddr, pid: i32, mark: Option<File>) -> Self {
        let logged = autostart::log_file().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len() as usize);
        Self { address, pid, mark, logged }
    }

    fn is_running(&self) -> bool {
        match &self.mark {
            Some(mark) => is_held(mark),
            None => autostart::log_file().is_some_and(|log| has_open(self.pid, 2, &log)),
        }
    }

    /// Returns once its port is free. It may still be saving, which the next server waits for.
    pub fn ask_to_stop(&self, _: &Turn) -> Result<()> {
        if self.is_running() {
            terminate(self.pid).with_context(|| format!("cannot stop the server (pid {})", self.pid))?;
        }
        let is_free = wait_until(TIME_TO_FREE_PORT, || !self.is_running() || !autostart::listens(self.address));
        ensure!(is_free, "the server (pid {}) was asked to stop, and still listens at {}", self.pid, self.address);
        // The next one needs a mark of its own before this one has let go.
        autostart::mark_file(self.address).inspect(|mark| _ = std::fs::remove_file(mark));
        Ok(())
    }

    /// Fails if it could not save everything.
    pub fn wait_for_end(&self) -> Result<()> {
        let has_ended = wait_until(TIME_TO_SAVE, || !self.is_running());
        ensure!(has_ended, "the server (pid {}) is still saving, and is left to finish", self.pid);
        match autostart::log_file().and_then(|log| autostart::last_words(&log, self.logged)) {
            Some(error) => bail!("the server (pid {}) stopped with an error: {error}", self.pid),
            None => Ok(()),
        }
    }
}

fn is_held(mark: &File) -> bool {
    matches!(mark.try_lock(), Err(TryLockError::WouldBlock))
}

fn has_open(pid: i32, descriptor: u8, file: &Path) -> bool {
    let open = PathBuf::from(format!("/proc/{pid}/fd/{descriptor}")).read_link();
    open.is_ok_and(|open| file.canonicalize().is_ok_and(|file| file == open))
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

#[cfg(unix)]
fn terminate(pid: i32) -> Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    Ok(kill_process(Pid::from_raw(pid).context("there is no such process")?, Signal::TERM)?)
}

#[cfg(not(unix))]
fn terminate(_: i32) -> Result<()> {
    bail!("this system has no signal for a clean stop")
}
