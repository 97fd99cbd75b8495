//! A file that names a process, and that it holds for exactly as long as it lives. Here it holds the file's lock.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};

use super::{has_open, private_file};

pub struct Mark {
    pub pid: i32,
    file: File,
    path: PathBuf,
}

impl Mark {
    /// The file, empty and held, to be handed to a process as its input. `None` if another process holds it.
    pub fn take(path: &Path) -> std::io::Result<Option<File>> {
        let file = private_file(OpenOptions::new().append(true), path)?;
        Ok((file.try_lock().is_ok() && file.set_len(0).is_ok()).then_some(file))
    }

    /// `None` unless the process that the file names holds it.
    pub fn find(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let pid = std::io::read_to_string(&file).ok()?.parse().ok().filter(|pid| *pid > 1)?;
        // An id that was written in a container is another process's out here.
        let is_holder = !Path::new("/proc/self/fd").exists() || has_open(pid, 0, path);
        Some(Self { pid, file, path: path.into() }).filter(|mark| is_holder && mark.is_held())
    }

    pub fn is_held(&self) -> bool {
        let is_held = matches!(self.file.try_lock(), Err(TryLockError::WouldBlock));
        _ = self.file.unlock();
        is_held
    }

    /// Frees the path for the next process, while this one may still be ending.
    pub fn set_aside(&self) {
        _ = std::fs::remove_file(&self.path);
    }
}
