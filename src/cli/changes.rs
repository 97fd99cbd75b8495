//! Changes to a user's settings files. All are worked out first, so that one which cannot be made leaves the others undone.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::whole_file;
use crate::config;
use crate::engine::read::fingerprint::hash;

#[derive(Default)]
pub struct Changes(Vec<Change>);

/// A file's text before and after; `None` is no file.
struct Change {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
}

impl Changes {
    /// `edit` is given the file as earlier changes leave it.
    pub fn add(
        &mut self,
        path: &Path,
        edit: impl FnOnce(Option<&str>) -> Result<Option<String>, String>,
    ) -> Result<()> {
        let mut change = match self.0.iter().position(|change| change.path == path) {
            Some(place) => self.0.remove(place),
            None => read(path).map(|text| Change { path: path.into(), before: text.clone(), after: text })?,
        };
        change.after = edit(change.after.as_deref()).map_err(|cause| untouched(path, cause))?;
        self.0.extend((change.before != change.after).then_some(change));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|change| change.path.as_path())
    }

    pub fn show(&self) -> Result<()> {
        self.0.iter().try_for_each(Change::show)
    }

    pub fn make(&self) -> Result<()> {
        self.0.iter().try_for_each(Change::make)
    }

    /// A file that holds nothing once our settings are out of it goes too, unless it was so before they went in.
    pub fn remove_emptied(&mut self) {
        for change in &mut self.0 {
            let was_there = change.path.is_symlink() || mark_of_empty(&change.path).is_some_and(|mark| mark.exists());
            change.after.take_if(|text| is_empty(text) && !was_there);
        }
    }
}

fn is_empty(settings: &str) -> bool {
    matches!(&*String::from_iter(settings.trim_start_matches('\u{FEFF}').split_whitespace()), "" | "{}")
}

/// A file in our own data folder, which says that the user had this one, with nothing in it.
fn mark_of_empty(path: &Path) -> Option<PathBuf> {
    Some(config::data_folder()?.join("found-empty").join(format!("{:016x}", hash(path.as_os_str().as_encoded_bytes()))))
}

impl Change {
    /// Only the changed lines are shown: settings often hold keys.
    fn show(&self) -> Result<()> {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        let (path, diff) = (self.path.display(), similar::TextDiff::from_lines(before, after));
        Ok(write!(std::io::stdout(), "Would change {path}:\n{}", diff.unified_diff().context_radius(0))?)
    }

    fn make(&self) -> Result<()> {
        match (mark_of_empty(&self.path), self.before.as_deref().map(is_empty)) {
            (Some(mark), Some(true)) => _ = replace(&mark, ""),
            (Some(mark), None) => _ = std::fs::remove_file(mark),
            _ => {}
        }
        let made = self.after.as_ref().map_or_else(|| remove(&self.path), |text| replace(&self.path, text));
        made.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err(untouched(path, "it is not UTF-8")),
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn untouched(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{} is left untouched: {cause}", path.display())
}

/// A folder of our own goes with its last file.
fn remove(path: &Path) -> std::io::Result<()> {
    std::fs::remove_file(path)?;
    path.parent().filter(|folder| folder.ends_with("de-monitor")).inspect(|folder| _ = std::fs::remove_dir(folder));
    Ok(())
}

/// Writes a file all at once, keeping its permissions, and keeping a link to it a link.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
    let path = dunce::canonicalize(path).ok().or_else(dangling).unwrap_or_else(|| path.into());
    whole_file::write(&path, text, path.metadata().ok().map(|known| known.permissions()))
}
