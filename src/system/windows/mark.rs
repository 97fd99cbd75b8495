//! A file that names a process, and that it holds for exactly as long as it lives. A lock is not inherited here, so it
//! holds a handle that lets nobody else write.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

pub struct Mark {
    pub pid: i32,
    path: PathBuf,
    aside: PathBuf,
}

impl Mark {
    /// The file, empty and held, to be handed to a process as its input. `None` if another process holds it.
    pub fn take(path: &Path) -> io::Result<Option<File>> {
        let sharing = FILE_SHARE_READ | FILE_SHARE_DELETE;
        match OpenOptions::new().write(true).create(true).truncate(true).share_mode(sharing).open(path) {
            Err(error) if is_refusal(&error) => Ok(None),
            file => file.map(Some),
        }
    }

    /// `None` unless the process that the file names holds it.
    pub fn find(path: &Path) -> Option<Self> {
        let pid = std::fs::read_to_string(path).ok()?.parse().ok()?;
        Some(Self { pid, path: path.into(), aside: path.with_extension(format!("{pid}.ending")) }).filter(Self::is_held)
    }

    pub fn is_held(&self) -> bool {
        let path = if self.aside.exists() { &self.aside } else { &self.path };
        OpenOptions::new().write(true).open(path).is_err_and(|error| is_refusal(&error))
    }

    /// Frees the path for the next process, while this one may still be ending.
    pub fn set_aside(&self) {
        _ = std::fs::rename(&self.path, &self.aside);
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.aside);
    }
}

fn is_refusal(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32)
}
