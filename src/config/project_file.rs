//! Finds and reads a project's `.de-monitor.toml`. It comes with a cloned repository, so it is not trusted.

use std::path::{Path, PathBuf};

use super::{ConfigError, read_text};
use crate::engine::config::project::FILE_NAME;
use crate::engine::limits;

/// In this folder, or the nearest one above it.
pub fn find(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.symlink_metadata().is_ok())
}

/// A link could name a file of secrets, which would be sent to the server, or written to by `ignore`.
pub fn read(file: &Path) -> Result<String, ConfigError> {
    let metadata = file.symlink_metadata().map_err(|error| ConfigError::in_file(file, error))?;
    if !metadata.is_file() {
        return Err(ConfigError::in_file(file, "it must be a plain file, and not a link or a folder"));
    }
    // UTF-16 takes twice the room.
    let is_in_reach = metadata.len() <= 2 * limits::SETTINGS_BYTES as u64 + 2;
    let text = is_in_reach.then(|| read_text(file)).transpose()?.filter(|text| text.len() <= limits::SETTINGS_BYTES);
    text.ok_or_else(|| {
        ConfigError::in_file(file, format!("it is over the limit of {} KiB", limits::SETTINGS_BYTES >> 10))
    })
}
