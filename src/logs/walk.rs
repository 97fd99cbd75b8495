//! Finds the files under the paths that the user gave, and reads those that are logs.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::{FORMATS, Log, NoLog};
use crate::engine::event::text;

pub struct Source {
    pub path: PathBuf,
    /// The user named this very file, so it is an error if it is no log.
    pub named: bool,
    /// The logs of its subagents, which are scored with it.
    pub(super) subagents: Vec<Source>,
    /// Why the folder could not be listed.
    unreadable: Option<String>,
}

/// Every file, in the order given; a folder's in order of name. `-` is standard input.
///
/// A subagent's file goes with its parent's, if that is among them, unless the user named it by itself.
pub fn sources(paths: &[PathBuf]) -> Vec<Source> {
    let (mut sources, named) = (Vec::new(), FxHashSet::from_iter(paths.iter().map(PathBuf::as_path)));
    for path in paths {
        if path.is_dir() {
            sources.extend(join_families(files_under(path)));
            continue;
        }
        let folders = FORMATS.iter().filter_map(|format| (format.subagents)(path)).filter(|folder| folder.is_dir());
        let found = folders.flat_map(|folder| files_under(&folder));
        let subagents =
            found.filter(|file| parent_of(&file.path).is_some() && !named.contains(file.path.as_path())).collect();
        sources.push(Source { named: true, subagents, ..Source::found(path.clone()) });
    }
    sources
}

fn files_under(folder: &Path) -> Vec<Source> {
    let wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
    };
    let source = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) => entry.path().is_file().then(|| Source::found(entry.into_path())),
        Err(error) => {
            Some(Source { unreadable: Some(error.to_string()), ..Source::found(error.path().unwrap_or(folder).into()) })
        }
    };
    WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(wanted).filter_map(source).collect()
}

fn parent_of(path: &Path) -> Option<String> {
    FORMATS.iter().find_map(|format| (format.parent)(path))
}

fn join_families(files: Vec<Source>) -> Vec<Source> {
    let parents: Vec<_> = files.iter().map(|file| parent_of(&file.path)).collect();
    let lengths = FxHashSet::from_iter(parents.iter().flatten().map(String::len));
    let mut by_ending = FxHashMap::default();
    for (place, file) in files.iter().enumerate() {
        let name = file.path.file_stem().and_then(|name| name.to_str()).unwrap_or_default();
        by_ending
            .extend(lengths.iter().filter_map(|length| Some((name.get(name.len().checked_sub(*length)?..)?, place))));
    }
    let parents: Vec<_> = parents.iter().map(|ending| by_ending.get(ending.as_deref()?).copied()).collect();
    // A subagent may have its own. Files that name each other in a ring have no root, and stay apart.
    let root_of = |place| {
        std::iter::successors(Some(place), |place: &usize| parents[*place])
            .take(16)
            .find(|place| parents[*place].is_none())
    };
    let mut files: Vec<_> = files.into_iter().map(Some).collect();
    for place in 0..files.len() {
        if let Some(root) = root_of(place).filter(|root| *root != place) {
            let subagent = files[place].take();
            files[root].iter_mut().zip(subagent).for_each(|(root, subagent)| root.subagents.push(subagent));
        }
    }
    files.into_iter().flatten().collect()
}

impl Source {
    fn found(path: PathBuf) -> Self {
        Self { path, named: false, subagents: Vec::new(), unreadable: None }
    }

    /// When it, or the log of one of its subagents, was last written.
    pub fn modified(&self) -> Option<std::time::SystemTime> {
        let own = self.path.metadata().and_then(|file| file.modified()).ok();
        self.subagents.iter().map(Self::modified).fold(own, Option::max)
    }

    pub fn is_named_as_log(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json")
    }

    pub(super) fn open(&self) -> Result<Log<'static>, NoLog> {
        if let Some(error) = &self.unreadable {
            return Err(io::Error::other(error.clone()).into());
        }
        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        if self.path == Path::new("-") {
            return Log::open(io::stdin(), &name);
        }
        let (mut file, mut head) = (File::open(&self.path)?, Vec::with_capacity(4096));
        // A folder may hold videos and archives; their first bytes are enough to pass them over.
        file.by_ref().take(4096).read_to_end(&mut head)?;
        if !self.named
            && !self.is_named_as_log()
            && !head.is_empty()
            && !text::decode(&head).lines().any(|line| line.trim_start().starts_with(['{', '[']))
        {
            return Err(NoLog::Unknown);
        }
        Log::open(io::Cursor::new(head).chain(file), &name)
    }
}
