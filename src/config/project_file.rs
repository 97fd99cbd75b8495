//! Finds and reads a project's `.de-monitor.toml`. It comes with a cloned repository, so it is not trusted.

use std::path::{Path, PathBuf};

use super::{ConfigError, read_text};
use crate::engine::config::project::FILE_NAME;
use crate::engine::limits;
use crate::system;

/// The files that hold for a folder.
#[derive(Default)]
pub struct Found {
    /// Its own and those above it, the nearest first.
    pub files: Vec<PathBuf>,
    /// The first that is left out, since another user could have written it.
    pub untrusted: Option<PathBuf>,
}

/// The search ends at a file or a folder that another user owns or can write, as `/tmp` is.
pub fn find(folder: &Path) -> Found {
    let (mut found, mut is_trusted) = (Found::default(), true);
    for folder in folder.ancestors() {
        let file = folder.join(FILE_NAME);
        is_trusted &= !folder.metadata().is_ok_and(|folder| system::others_can_write(&folder));
        let Ok(metadata) = file.symlink_metadata() else { continue };
        // A link has every permission, and is refused when it is read.
        if !is_trusted || (!metadata.is_symlink() && system::others_can_write(&metadata)) {
            found.untrusted = Some(file);
            break;
        }
        found.files.push(file);
    }
    // The outermost are the team's, which no number of files further in may crowd out.
    found.files.drain(..found.files.len().saturating_sub(limits::PROJECT_FILES));
    found
}

impl Found {
    /// Why a file is left out, if one is.
    pub fn warning(&self) -> Option<String> {
        let file = self.untrusted.as_ref()?.display();
        Some(format!("{file} is left out: another user owns it or can write it, or a folder on the way to it."))
    }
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
