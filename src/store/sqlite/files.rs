//! The files of a SQLite store: who owns them, and whether they are still where they were.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Error;
use crate::system::{file_identity, private_file};

/// An owner that was killed, or is too old a release to say that it is closing, lets go within this.
const WAIT: Duration = Duration::from_secs(2);
const WAIT_FOR_CLOSE: Duration = Duration::from_secs(60);

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Makes a file that is missing. One that is there is not opened: closing it would drop SQLite's locks on it.
pub fn create(path: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    if !path.exists() {
        private_file(OpenOptions::new().write(true), path)?;
    }
    Ok(())
}

/// The right to write a store. Its file is empty, except while the owner is closing the store.
pub struct Lock {
    _file: File,
    identity: Option<(u64, u64)>,
}

impl Lock {
    pub fn try_take(store: &Path) -> Result<Self, Error> {
        let path = beside(store, ".lock");
        let file = private_file(OpenOptions::new().write(true), &path)?;
        file.try_lock().map_err(|_| Error::Taken)?;
        file.set_len(0)?;
        Ok(Self { _file: file, identity: file_identity(&path) })
    }

    /// Waits for an owner that is on its way out: it frees its port, and a hook starts the next, before it has saved.
    pub fn take(store: &Path) -> Result<Self, Error> {
        let start = Instant::now();
        loop {
            let is_closing = beside(store, ".lock").metadata().is_ok_and(|file| file.len() > 0);
            match Self::try_take(store) {
                Err(Error::Taken) if start.elapsed() < if is_closing { WAIT_FOR_CLOSE } else { WAIT } => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                taken => return taken,
            }
        }
    }

    pub fn is_in_place(&self, store: &Path) -> bool {
        file_identity(&beside(store, ".lock")) == self.identity
    }
}

pub fn announce_close(store: &Path) {
    let _ = OpenOptions::new().write(true).open(beside(store, ".lock")).and_then(|file| file.set_len(1));
}
