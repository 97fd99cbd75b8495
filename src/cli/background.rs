//! Finds a server that a hook or `restart` started, and asks it to stop.
//!
//! A process id alone proves nothing: it may have been given out again, or come from a container or another program.
//! So a process is signalled only while it holds a file that was handed to it at its start.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::autostart::{self, Turn};
use super::client::Client;
use super::options::EngineOptions;
use crate::server::metrics::Health;
use crate::system::{self, Mark};

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);
const TIME_TO_FREE_PORT: Duration = Duration::from_secs(15);
/// As long as the next server waits for the store.
const TIME_TO_SAVE: Duration = Duration::from_secs(60);

pub struct Background {
    pub address: SocketAddr,
    pub pid: i32,
    /// Servers of the first release have none.
    mark: Option<Mark>,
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
        let mark = Mark::find(&autostart::mark_file(address)?)?;
        Some(Self::new(address, mark.pid, Some(mark)))
    }

    /// The process that answers there, if it runs as a background server does.
    fn unmarked(address: SocketAddr) -> Option<Self> {
        autostart::log_file().filter(|log| log.exists())?;
        let pid = i32::try_from(health(address)?.process?.pid).ok().filter(|pid| *pid > 1)?;
        Some(Self::new(address, pid, None)).filter(Self::is_running)
    }

    fn new(address: SocketAddr, pid: i32, mark: Option<Mark>) -> Self {
        let logged = autostart::log_file().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len() as usize);
        Self { address, pid, mark, logged }
    }

    fn is_running(&self) -> bool {
        match &self.mark {
            Some(mark) => mark.is_held(),
            None => autostart::log_file()
                .zip(autostart::mark_file(self.address))
                .is_some_and(|(log, mark)| system::is_detached_server(self.pid, &log, &mark)),
        }
    }

    /// Returns once its port is free. It may still be saving, which the next server waits for.
    pub fn ask_to_stop(&self, _: &Turn) -> Result<()> {
        if self.is_running() {
            system::terminate(self.pid).with_context(|| format!("cannot stop the server (pid {})", self.pid))?;
        }
        let is_free = wait_until(TIME_TO_FREE_PORT, || !self.is_running() || !autostart::listens(self.address));
        ensure!(is_free, "the server (pid {}) was asked to stop, and still listens at {}", self.pid, self.address);
        // The next one needs a mark of its own before this one has let go.
        self.mark.iter().for_each(Mark::set_aside);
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
