//! Finds the files under the paths that the user gave, and reads those that are logs.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Log, NoLog};
use crate::engine::event::text;

pub struct Source {
    pub path: PathBuf,
    /// The user named this very file, so it is an error if it is no log.
    pub named: bool,
    /// Why the folder could not be listed.
    unreadable: Option<String>,
}

/// Every file, in the order given; a folder's in order of name. `-` is standard input.
pub fn sources(paths: &[PathBuf]) -> Vec<Source> {
    let mut sources = Vec::new();
    for path in paths {
        if !path.is_dir() {
            sources.push(Source { path: path.clone(), named: true, unreadable: None });
            continue;
        }
        let wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
        };
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(wanted) {
            sources.extend(match entry {
                Ok(entry) => {
                    entry.path().is_file().then(|| Source { path: entry.into_path(), named: false, unreadable: None })
                }
                Err(error) => Some(Source {
                    path: error.path().unwrap_or(path).into(),
                    named: false,
                    unreadable: Some(error.to_string()),
                }),
            });
        }
    }
    sources
}

impl Source {
    pub fn open(&self) -> Result<Log<'static>, NoLog> {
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
            && !head.is_empty()
            && !text::decode(&head).lines().any(|line| line.trim_start().starts_with(['{', '[']))
        {
            return Err(NoLog::Unknown);
        }
        Log::open(io::Cursor::new(head).chain(file), &name)
    }
}
