//! What a call does to files' text.

use std::borrow::Cow;

use super::fingerprint::{chain, hash};
use super::words::{after_any, lines};

const PATCH_START: &str = "*** Begin Patch";
const PATCH_END: &str = "*** End Patch";

pub enum Edit<'a> {
    /// `old` is `None` where a whole file is written.
    Change {
        path: &'a str,
        old: Option<Cow<'a, str>>,
        new: Cow<'a, str>,
    },
    Removal(Vec<&'a str>),
    /// A patch to several files, of which it is not known which lines are whose.
    Several(Vec<&'a str>),
}

impl Edit<'_> {
    /// It changes something other than prose.
    pub fn changes_code(&self) -> bool {
        let is_code =
            |path: &&str| ![".md", ".mdx", ".txt", ".rst", ".adoc", ".log"].iter().any(|end| path.ends_with(end));
        match self {
            Self::Change { path, .. } => is_code(path),
            Self::Several(paths) => paths.iter().any(is_code),
            Self::Removal(_) => false,
        }
    }
}

/// A patch in the `*** Begin Patch` format, or a unified diff.
pub struct Patch<'a> {
    pub files: Vec<&'a str>,
    /// Hashes of the lines that it removes, and of those that it adds.
    pub removed: u64,
    pub added: u64,
    pub edit: Edit<'a>,
}

impl<'a> Patch<'a> {
    pub fn new(patch: &'a str) -> Self {
        const HEADERS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "+++ b/"];
        let (mut files, mut removed, mut added) = (Vec::new(), 0, 0);
        let (mut old, mut new) = (String::with_capacity(patch.len()), String::with_capacity(patch.len()));
        for line in lines(patch).map(|line| line.trim_end_matches('\r')) {
            if let Some(file) = after_any(line, &HEADERS) {
                files.push(file.trim());
            } else if let Some(text) = line.strip_prefix('+') {
                added = chain(added, hash(text.as_bytes()));
                new.extend([text, "\n"]);
            } else if let Some(text) = line.strip_prefix('-').filter(|text| !text.starts_with("-- ")) {
                removed = chain(removed, hash(text.as_bytes()));
                old.extend([text, "\n"]);
            } else if let Some(context) = line.strip_prefix(' ') {
                old.extend([context, "\n"]);
                new.extend([context, "\n"]);
            }
        }
        let edit = match files[..] {
            [path] if patch.contains("*** Delete File: ") => Edit::Removal(vec![path]),
            [path] => Edit::Change { path, old: Some(old.into()), new: new.into() },
            _ => Edit::Several(files.clone()),
        };
        Self { files, removed, added, edit }
    }

    /// The one that a script holds, if any.
    pub fn within(script: &'a str) -> Option<Self> {
        let patch = &script[script.find(PATCH_START)?..];
        Some(Self::new(patch.rsplit_once(PATCH_END).map_or(patch, |(patch, _)| patch)))
    }

    /// Some tools take a bare patch where they take a script.
    pub fn is_whole_of(script: &str) -> bool {
        script.trim_start().starts_with(PATCH_START)
    }
}
