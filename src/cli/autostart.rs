//! Starts the local server for a hook that finds none, and ends one that it started.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::background::Background;
use super::client::Client;
use super::options::{EngineOptions, variable};
use super::{deafness, own_server, run_variables};
use crate::config::{self, Config};
use crate::hosts::settings::VARIABLES;
use crate::system::{self, Mark};

const LOG_BYTES: u64 = 1 << 20;

/// Where a hook may start a server: at the configured address, if that is on loopback and is where hooks post to.
pub fn address(config: &Config, client: &Client) -> Option<SocketAddr> {
    own_address(config, client).filter(|_| !is_off())
}

pub fn is_off() -> bool {
    variable("DE_MONITOR_AUTOSTART").is_some_and(|value| matches!(value.as_str(), "0" | "false" | "no" | "off"))
}

/// The same, even where hooks are told to start none.
pub fn own_address(config: &Config, client: &Client) -> Option<SocketAddr> {
    let is_targeted = |address: &_| client.url().replace("//localhost:", "//127.0.0.1:") == format!("http://{address}");
    loopback_address(config).filter(is_targeted)
}

pub fn loopback_address(config: &Config) -> Option<SocketAddr> {
    config
        .listen
        .replace("localhost:", "127.0.0.1:")
        .parse()
        .ok()
        .filter(|address: &SocketAddr| address.ip().is_loopback())
}

pub fn log_file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.log"))
}

/// The right to start or stop a background server. Others wait for it, and then find the work done.
pub struct Turn {
    pub folder: PathBuf,
    _lock: File,
}

impl Turn {
    pub fn take() -> Result<Self> {
        let folder = config::data_folder().context("there is no home folder")?;
        std::fs::create_dir_all(&folder).with_context(|| unwritable(&folder))?;
        let lock = open(&folder.join("start.lock")).filter(|lock| lock.lock().is_ok());
        Ok(Self { _lock: lock.with_context(|| unwritable(&folder))?, folder })
    }
}

fn unwritable(folder: &Path) -> String {
    format!("cannot write in {}", folder.display())
}

pub fn listens(address: SocketAddr) -> bool {
    TcpStream::connect(address).is_ok()
}

/// Returns once a server listens, or with the reason why none will. The hook's deadline ends the wait otherwise.
pub fn start(address: SocketAddr) -> Result<()> {
    start_in(&Turn::take()?, address)
}

pub fn start_in(turn: &Turn, address: SocketAddr) -> Result<()> {
    let (log_path, mark_path) = log_file().zip(mark_file(address)).context("there is no home folder")?;
    let (unwritable, listens) = (|| unwritable(&turn.folder), || listens(address));
    if listens() {
        return Ok(());
    }
    // It has the store that the new one needs.
    Background::displaced(turn, address).iter().try_for_each(|server| server.ask_to_stop(turn))?;
    let log = open(&log_path).with_context(unwritable)?;
    if log.metadata()?.len() > LOG_BYTES {
        File::create(&log_path)?;
    }
    let logged_before = log.metadata()?.len() as usize;
    own_server::ensure_key(turn);
    let mut command = detached(&turn.folder)?;
    if loopback_address(&EngineOptions::default().load_address()) != Some(address) {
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
    deafness::note_start();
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
    run_variables::names().chain(unset).for_each(|name| _ = command.env_remove(name));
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

/// The error that a server ended with.
pub fn last_words(log: &Path, from: usize) -> Option<String> {
    let log = std::fs::read(log).ok()?;
    String::from_utf8_lossy(log.get(from..)?)
        .lines()
        .rev()
        .find_map(|line| Some(line.strip_prefix("de-monitor: ")?.into()))
}

/// Kills the server at this address, if a hook started it. Its journal is written by a thread of its own, so this
/// loses no more than any kill.
pub fn end(address: SocketAddr) -> Option<()> {
    let (path, lock) = (mark_file(address)?, open(&config::data_folder()?.join("start.lock"))?);
    lock.try_lock().ok()?;
    let mark = Mark::find(&path)?;
    system::kill(mark.pid).ok()?;
    writeln!(open(&log_file()?)?, "A hook found the server deaf several times running, and ended it.").ok();
    deafness::note_answer();
    while mark.is_held() {
        std::thread::sleep(Duration::from_millis(2));
    }
    Some(())
}

pub fn mark_file(address: SocketAddr) -> Option<PathBuf> {
    Some(config::data_folder()?.join(format!("server-{}.pid", address.port())))
}

pub fn open(path: &Path) -> Option<File> {
    system::private_file(OpenOptions::new().append(true), path).ok()
}
