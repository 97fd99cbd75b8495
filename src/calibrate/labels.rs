//! Labels on the STOPs of real sessions, from a folder's `stops.jsonl`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::engine::event::text;

pub const FILE: &str = "stops.jsonl";
/// Another profile raises the same STOP a few calls sooner or later.
pub const REACH: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Right,
    Wrong,
    Unsure,
}

#[derive(Clone, Deserialize)]
pub struct Label {
    file: String,
    call: u64,
    signal: String,
    #[serde(rename = "label")]
    pub grade: Grade,
    by: Option<String>,
}

impl Label {
    /// Who gave it, unless that was a model.
    pub fn author(&self) -> Option<&str> {
        self.by.as_deref().map(str::trim).filter(|by| !by.is_empty() && !by.eq_ignore_ascii_case("model"))
    }
}

/// The grade of the nearest label in reach. One for the same signal goes before any other.
pub fn grade(labels: &[Label], call: u64, signal: &str) -> Option<Grade> {
    let near = labels.iter().filter(|label| label.call.abs_diff(call) <= REACH);
    near.min_by_key(|label| (label.signal != signal, label.call.abs_diff(call))).map(|label| label.grade)
}

/// The labels of every folder that has been looked in.
#[derive(Default)]
pub struct Labels {
    /// Whether each has labels.
    folders: BTreeMap<PathBuf, bool>,
    by_log: BTreeMap<PathBuf, Vec<Label>>,
    claimed: BTreeSet<PathBuf>,
}

impl Labels {
    /// A log's labels, which may be none, if a folder from its own up to `top` is one of labelled sessions.
    pub fn of(&mut self, log: &Path, top: &Path) -> Result<Option<Vec<Label>>> {
        let mut labelled = false;
        for folder in log.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).chain([top]) {
            labelled |= self.read(folder)?;
        }
        let log = identity(log);
        let labels = labelled.then(|| self.by_log.get(&log).cloned().unwrap_or_default());
        self.claimed.insert(log);
        Ok(labels)
    }

    /// How many are for a file that was not read as a session of its own.
    pub fn unclaimed(&self) -> usize {
        self.by_log.iter().filter(|(log, _)| !self.claimed.contains(*log)).map(|(_, labels)| labels.len()).sum()
    }

    fn read(&mut self, folder: &Path) -> Result<bool> {
        if let Some(known) = self.folders.get(folder) {
            return Ok(*known);
        }
        let path = folder.join(FILE);
        let exists = path.is_file();
        self.folders.insert(folder.into(), exists);
        if exists {
            let bytes = std::fs::read(&path).with_context(|| path.display().to_string())?;
            for (number, line) in (1..).zip(text::decode(&bytes).lines()).filter(|(_, line)| !line.trim().is_empty()) {
                let label: Label = text::parse(line).with_context(|| format!("{}:{number}", path.display()))?;
                self.by_log.entry(identity(&folder.join(&label.file))).or_default().push(label);
            }
        }
        Ok(exists)
    }
}

/// The same for every spelling of a file's path.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_takes_the_nearest_label_in_reach_and_prefers_its_own_signal() {
        let label =
            |call, signal: &str, grade| Label { file: "a".into(), call, signal: signal.into(), grade, by: None };
        let labels = [label(10, "a", Grade::Right), label(14, "b", Grade::Wrong)];
        assert_eq!(grade(&labels, 14, "a"), Some(Grade::Right));
        assert_eq!(grade(&labels, 13, "c"), Some(Grade::Wrong));
        assert_eq!(grade(&labels, 19, "a"), Some(Grade::Wrong));
        assert_eq!(grade(&labels, 20, "b"), None);
    }
}
