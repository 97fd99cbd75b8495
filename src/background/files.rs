//! What a background server leaves in its user's data folder.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::{config, system};

pub fn log_file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.log"))
}

/// The error that a server ended with.
pub fn last_words(log: &Path, from: usize) -> Option<String> {
    let log = std::fs::read(log).ok()?;
    String::from_utf8_lossy(log.get(from..)?)
        .lines()
        .rev()
        .find_map(|line| Some(line.strip_prefix("de-monitor: ")?.into()))
}

pub fn mark_file(address: SocketAddr) -> Option<PathBuf> {
    Some(config::data_folder()?.join(format!("server-{}.pid", address.port())))
}

pub fn open(path: &Path) -> Option<File> {
    system::private_file(OpenOptions::new().append(true), path).ok()
}

pub fn unwritable(folder: &Path) -> String {
    format!("cannot write in {}", folder.display())
}

/// A background server knows its user by their socket, which a hook that has given up waiting no longer has. So hooks
/// also show a key, from a file that only that user can read.
fn key_file() -> Option<PathBuf> {
    Some(config::data_folder()?.join("server.key"))
}

pub fn key() -> Option<String> {
    std::fs::read_to_string(key_file()?).ok().filter(|key| key.len() == 32 && key.chars().all(char::is_alphanumeric))
}

/// Only while the start lock is held.
pub fn ensure_key() -> Option<()> {
    if key().is_none() {
        let mut file = system::private_file(File::options().write(true).truncate(true), &key_file()?).ok()?;
        write!(file, "{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?).ok()?;
    }
    Some(())
}
