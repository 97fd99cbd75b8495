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

/// Where a session began.
pub struct Origin {
    pub folder: PathBuf,
    pub repo: Option<String>,
}

/// Where the session was at its first hook, so that a folder which it only visits has no say.
pub fn origin(session: Option<&str>, present: PathBuf) -> Origin {
    let Some(path) = session.and_then(|session| path_in("folders", session)) else {
        return Origin { folder: present, repo: None };
    };
    // The file has the folder, and then a NUL and the repository.
    if let Ok(text) = std::fs::read_to_string(&path) {
        let (first, repo) = text.split_once('\0').map_or((&*text, None), |(first, repo)| (first, Some(repo.into())));
        // It is empty while another hook writes it.
        let folder = Some(PathBuf::from(first)).filter(|first| first.is_absolute() && first.is_dir());
        return Origin { folder: folder.unwrap_or(present), repo };
    }
    // The folder goes first, so that a Git which hangs costs only this one hook.
    let file = create(&path, 30 * DAY)
        .and_then(|mut file| file.write_all(present.as_os_str().as_encoded_bytes()).map(|()| file));
    let repo = present.to_str().filter(|_| file.is_ok()).and_then(config::repository::name_of);
    if let (Ok(mut file), Some(repo)) = (file, &repo) {
        _ = file.write_all(format!("\0{repo}").as_bytes());
    }
    Origin { folder: present, repo }
}

pub fn path_in(folder: &str, name: &str) -> Option<PathBuf> {
    Some(config::data_folder()?.join(folder).join(format!("{:016x}", hash(name.as_bytes()))))
}

fn create(path: &Path, kept: Duration) -> io::Result<File> {
    tidied_folder(path, kept)?;
    system::private_file(File::options().write(true).create_new(true), path)
}

/// The folder for a file that is to last as long as a session may.
pub fn folder_for(path: &Path) -> io::Result<&Path> {
    tidied_folder(path, 30 * DAY)
}

/// Makes a file's folder, and removes what is older than `kept`. That reads the whole folder, so it is done now and then.
fn tidied_folder(path: &Path, kept: Duration) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    if path.to_string_lossy().ends_with('0') {
        let age = |other: &std::fs::DirEntry| other.metadata().ok()?.modified().ok()?.elapsed().ok();
        for old in folder.read_dir()?.flatten().filter(|other| age(other) > Some(kept)) {
            _ = std::fs::remove_file(old.path());
        }
    }
    Ok(folder)
}
