//! Notices that a server which a hook started has stopped answering, and ends it so that another can start.
//!
//! One small file holds the count of hooks in a row that got no answer. Any answer removes it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::autostart;
use super::client::Client;
use crate::config;

const MISSES_TO_REPLACE: u32 = 3;
/// In place of a count, until a new server first answers: it may have a long journal to read.
const STARTING: &str = "starting";
const TIME_TO_START: Duration = Duration::from_secs(60);
/// Leaves the rest of a hook's time for starting the next server.
const LAST_CHANCE: Duration = Duration::from_millis(120);

fn file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.misses"))
}

pub fn note_start() {
    file().inspect(|file| _ = std::fs::write(file, STARTING));
}

pub fn note_answer() {
    file().inspect(|file| _ = std::fs::remove_file(file));
}

/// Hooks that wait at the same time miss the same moment, and count once.
pub fn note_miss(waiting_since: SystemTime) -> Option<()> {
    let file = file()?;
    let (written, count) = (file.metadata().and_then(|file| file.modified()).ok(), std::fs::read_to_string(&file).ok());
    let is_starting = count.as_deref() == Some(STARTING) && written?.elapsed().is_ok_and(|age| age < TIME_TO_START);
    if is_starting || written.is_some_and(|written| written > waiting_since) {
        return None;
    }
    std::fs::write(file, (count.and_then(|count| count.parse::<u32>().ok()).unwrap_or(0) + 1).to_string()).ok()
}

/// The misses may have been due to huge payloads, so the server is asked something small first. It is a question that
/// needs every session, as one stuck worker holds the lock of many.
pub fn end_server_if_deaf(address: SocketAddr, token: Option<String>) -> Option<()> {
    std::fs::read_to_string(file()?).ok()?.parse().ok().filter(|misses: &u32| *misses >= MISSES_TO_REPLACE)?;
    match Client::with_timeout(&address.to_string(), token, Some(LAST_CHANCE)).request("GET", "/sessions?limit=1", &[])
    {
        Err(ureq::Error::Timeout(_)) => autostart::end(address),
        _ => None,
    }
}
