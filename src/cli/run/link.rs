//! A run's line to the server.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::background;
use crate::cli::client::{Client, escape};
use crate::cli::options::{EngineOptions, ServerOptions};
use crate::config::Config;
use crate::engine::event::{Budget, run};
use crate::engine::view::SessionView;
use crate::server::listing::SessionList;
use crate::server::runs::{RunOrder, RunView};
use crate::system;

/// Only the ending waits on this. The server shares the budget out with each event.
const BETWEEN_POLLS: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(5);
/// Sessions that a summary lists.
const LISTED: usize = 100;

pub struct ServerLink {
    id: String,
    config: Config,
    budget: Budget,
    ending: AtomicBool,
}

/// What a renewal brought.
pub struct News {
    pub run: Result<RunView>,
    /// The request said that the run is ending.
    pub told_of_end: bool,
}

/// Runs in a process of its own: starting a server marks all open files to be closed, and the command must inherit them.
pub fn start_server() -> Result<()> {
    let config = EngineOptions::default().load_for_client();
    background::address(&config, ServerOptions::default().client_for(&config).url()).map_or(Ok(()), background::start)
}

/// The job reaps every child of this process, so the starter is judged by its words and not by its status.
fn start_server_apart() -> Result<()> {
    let mut starter = Command::new(std::env::current_exe()?);
    starter.args(["run", "--start-server"]).env(system::BACKGROUND, "1");
    let mut starter = starter.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let complaint = starter.stderr.take().map(std::io::read_to_string).transpose()?.unwrap_or_default();
    _ = starter.wait();
    ensure!(complaint.is_empty(), "the server cannot start: {}", complaint.trim().trim_start_matches("de-monitor: "));
    Ok(())
}

impl ServerLink {
    /// It finds the server as the command's hooks will.
    pub fn new(budget: Budget) -> Self {
        let (id, config) = (format!("{:016x}", crate::store::random()), EngineOptions::default().load_for_client());
        Self { id, config, budget, ending: AtomicBool::new(false) }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// A new connection each time, so that a load balancer lets every replica hear of the run.
    fn client(&self) -> Client {
        ServerOptions::default().client_within(&self.config, Some(PATIENCE))
    }

    fn path(&self) -> String {
        format!("/runs/{}", self.id)
    }

    /// Tells the server of the run, having started one if need be, and learns where the run stands.
    pub fn renew(&self) -> Result<RunView> {
        let order = serde_json::to_vec(&RunOrder { budget: self.budget, ending: self.ending.load(Relaxed) })?;
        let client = self.client();
        let reply = match client.request("PUT", &self.path(), &order) {
            Ok((200, reply)) => reply,
            Ok((404, _)) => bail!("the server at {} knows no runs; restart it with this release", client.url()),
            Err(ureq::Error::Timeout(_)) => bail!("the server at {} does not answer in time", client.url()),
            failed => {
                if failed.is_err() && background::address(&self.config, client.url()).is_some() {
                    start_server_apart()?;
                }
                client.send("PUT", &self.path(), &order)?
            }
        };
        serde_json::from_slice(&reply).with_context(|| format!("{} is no de-monitor server", client.url()))
    }

    /// Keeps renewing while `work` lasts, on another thread, so that a slow server holds up no signal.
    pub fn renewing<T>(&self, work: impl FnOnce(&Receiver<News>) -> T) -> T {
        let ((sender, news), (going_on, stop)) = (mpsc::channel(), mpsc::channel::<()>());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while stop.recv_timeout(BETWEEN_POLLS) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let told_of_end = self.ending.load(Relaxed);
                    _ = sender.send(News { run: self.renew(), told_of_end });
                }
            });
            let _until_done = going_on;
            work(&news)
        })
    }

    /// For the command's agents, if they would not find the server by themselves. The client packages read no file.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let has_moved = self.config.listen != EngineOptions::default().load_address().listen;
        let url = (has_moved || self.config.url.is_some()).then(|| ("DE_MONITOR_URL", self.client().url().into()));
        let token = self.config.token_to_send().filter(|_| self.config.url.is_some());
        url.into_iter().chain(token.map(|token| ("DE_MONITOR_TOKEN", token))).collect()
    }

    /// When a session was last heard, in Unix milliseconds.
    pub fn last_heard(&self, session: &str) -> Option<u64> {
        let view: SessionView = self.client().get(&format!("/sessions/-?session={}", escape(session))).ok()?;
        view.last_seen.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
    }

    /// For a session whose agent is gone, and could not say so.
    pub fn end_session(&self, session: &str) {
        let end = serde_json::json!({"session": session, "type": "session_end"});
        _ = self.client().request("POST", "/events", end.to_string().as_bytes());
    }

    pub fn announce_end(&self) {
        self.ending.store(true, Relaxed);
    }

    /// The latest, in the order in which they began.
    pub fn sessions(&self) -> Vec<SessionView> {
        let path = format!("/sessions?label={}={}&sort=last_seen&limit={LISTED}", run::LABEL, self.id);
        let mut sessions = self.client().get::<SessionList>(&path).map(|list| list.sessions).unwrap_or_default();
        sessions.sort_by(|a, b| a.first_seen.cmp(&b.first_seen));
        sessions
    }

    /// A server that does not hear this forgets the run by itself.
    pub fn close(&self) {
        _ = self.client().request("DELETE", &self.path(), &[]);
    }
}
