//! Asks Git which repository a folder on this machine is in.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::engine::event::repo;

/// In a worktree, `.git` is a file. An empty `.git` folder is no repository: Codex's sandbox leaves one in each folder
/// that it may write to, such as `/tmp`.
pub fn is_root(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").exists()
}

/// The folder that holds `.git`. A repository of dotfiles does not make all of a home folder one project.
pub fn root_of(folder: &Path) -> Option<&Path> {
    let home = std::env::home_dir();
    let mut within_home = folder.ancestors().take_while(|above| above.is_absolute() && Some(*above) != home.as_deref());
    within_home.find(|above| is_root(above))
}

/// Its remote's name, else its main worktree's folder. A worktree that has been deleted is known by its path.
pub fn name_of(folder: &str) -> Option<String> {
    let root = root_of(Path::new(folder)).or_else(|| root_of(Path::new(repo::main_folder(folder))))?;
    let remotes = git(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    let origin = remotes.lines().find(|line| line.starts_with("remote.origin.")).or(remotes.lines().next());
    origin.and_then(|line| repo::name_of_remote(line.split_once(' ')?.1)).or_else(|| {
        let common = git(root, &["rev-parse", "--git-common-dir"]).map(|common| root.join(common.trim_end()));
        let main = common.as_deref().filter(|common| common.ends_with(".git")).and_then(Path::parent);
        Some(dunce::canonicalize(main.unwrap_or(root)).ok()?.to_string_lossy().into())
    })
}

/// Only for commands that run nothing which a repository can name.
fn git(root: &Path, words: &[&str]) -> Option<String> {
    let mut command = Command::new(which::which("git").ok()?);
    command.arg("-C").arg(root).args(words).env_remove("GIT_DIR").stdin(Stdio::null()).stderr(Stdio::null());
    String::from_utf8(command.output().ok().filter(|output| output.status.success())?.stdout).ok()
}
