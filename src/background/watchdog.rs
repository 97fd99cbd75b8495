//! Notices that a server which a hook started has stopped answering, and ends it so that another can start.
//!
//! One small file holds the count of hooks in a row that got no answer. Any answer removes it.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::files::{log_file, mark_file, open};
use super::probe;
use super::start_lock::StartLock;
use crate::config;
use crate::system::{self, Mark};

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
pub fn end_server_if_deaf(address: SocketAddr) -> Option<()> {
    std::fs::read_to_string(file()?).ok()?.parse().ok().filter(|misses: &u32| *misses >= MISSES_TO_REPLACE)?;
    let answer = probe::get(address, "/sessions?limit=1", LAST_CHANCE);
    matches!(answer, Err(ureq::Error::Timeout(_))).then(|| end(address))?
}

/// Kills the server at this address, if a hook started it. Its journal is written by a thread of its own, so this
/// loses no more than any kill.
fn end(address: SocketAddr) -> Option<()> {
    let _lock = StartLock::take_if_free()?;
    let mark = Mark::find(&mark_file(address)?)?;
    system::kill(mark.pid).ok()?;
    writeln!(open(&log_file()?)?, "A hook found the server deaf several times running, and ended it.").ok();
    note_answer();
    while mark.is_held() {
        std::thread::sleep(Duration::from_millis(2));
    }
    Some(())
}
