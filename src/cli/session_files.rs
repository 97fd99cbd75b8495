//! What hooks must remember of a session, in a small file each. The server may be the very thing that is missing.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::engine::read::fingerprint::hash;
use crate::{config, system};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Whether this hook is the first, for a day, to leave a mark of this notice. `None` if there is nowhere to leave one.
pub fn is_first_to_tell(session: &str, notice: &str) -> Option<bool> {
    match create(&path_in("notices", &format!("{session}\n{notice}"))?, DAY) {
        Ok(_) => Some(true),
        Err(error) => (error.kind() == ErrorKind::AlreadyExists).then_some(false),
    }
}

/// The folder that the session was in at its first hook, so that a folder which it only visits has no say.
pub fn starting_folder(session: &str, present: PathBuf) -> PathBuf {
    let Some(path) = path_in("folders", session) else { return present };
    match std::fs::read_to_string(&path).map(PathBuf::from) {
        Ok(first) if first.is_absolute() => return if first.is_dir() { first } else { present },
        // Another hook is writing it.
        Ok(_) => {}
        Err(_) => {
            _ = create(&path, 30 * DAY).and_then(|mut file| file.write_all(present.as_os_str().as_encoded_bytes()))
        }
    }
    present
}

fn path_in(folder: &str, name: &str) -> Option<PathBuf> {
    Some(config::data_folder()?.join(folder).join(format!("{:016x}", hash(name.as_bytes()))))
}

/// Also removes the files beside it that are older than `kept`. That reads the whole folder, so it is done now and then.
fn create(path: &Path, kept: Duration) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let file = system::private_file(File::options().write(true).create_new(true), path)?;
    if path.to_string_lossy().ends_with('0') {
        let age = |other: &std::fs::DirEntry| other.metadata().ok()?.modified().ok()?.elapsed().ok();
        for old in folder.read_dir()?.flatten().filter(|other| age(other) > Some(kept)) {
            _ = std::fs::remove_file(old.path());
        }
    }
    Ok(file)
}
