//! Paths as a rule names them, and where a call's paths lie in its project.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use super::paths::{is_temporary, normalised};

/// A longer word is no path, and matching it would only cost time.
pub const PATH_BYTES: usize = 4096;

/// A relative pattern matches at any depth, and a folder covers what is in it, as in .gitignore.
pub fn path_set(key: &str, patterns: &[String], any_case: bool) -> Result<GlobSet, String> {
    let globs = patterns.iter().flat_map(|pattern| {
        let pattern = normalised(pattern.trim_start_matches("~/").trim_end_matches("/**"));
        let rooted = if pattern.starts_with('/') { pattern } else { format!("**/{pattern}") };
        [format!("{rooted}/**"), rooted]
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).case_insensitive(any_case).build())
    });
    glob_set(key, globs)
}

pub fn glob_set(key: &str, globs: impl Iterator<Item = Result<Glob, globset::Error>>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(glob.map_err(|error| format!("{key}: {error}"))?);
    }
    set.build().map_err(|error| format!("{key}: {error}"))
}

/// A file or a folder, as seen from the folder that the session began in.
#[derive(Clone, Default)]
pub struct Place {
    whole: String,
    /// Without the folders that it shares with the session's. A project in `~/src` does not lie under `src/**`.
    own_part: String,
    /// In a temp folder, and no part of the project.
    pub is_scratch: bool,
}

impl Place {
    pub fn of_session(folder: Option<&str>) -> Self {
        Self { whole: normalised(folder.unwrap_or_default()), ..Self::default() }
    }

    /// What `path` names for a command that runs here.
    pub fn join(&self, path: &str, session: &Self) -> Self {
        let path = &path[..path.floor_char_boundary(PATH_BYTES)];
        let is_absolute = path.starts_with(['/', '\\', '~']) || path.as_bytes().get(1) == Some(&b':');
        let is_from_here = !is_absolute && !self.whole.is_empty() && self.whole.len() < PATH_BYTES;
        let whole = if is_from_here { normalised(&format!("{}/{path}", self.whole)) } else { normalised(path) };
        let shared = whole.split('/').zip(session.whole.split('/')).take_while(|(own, other)| own == other).count();
        let own_part = Vec::from_iter(whole.split('/').skip(shared)).join("/");
        let is_within = !session.whole.is_empty() && shared == session.whole.split('/').count();
        Self { is_scratch: is_temporary(&whole) && !is_within, whole, own_part }
    }

    /// Hosts keep their plans and memories so.
    pub fn is_a_hosts_note(&self) -> bool {
        self.own_part.ends_with(".md") && self.own_part.starts_with('.')
    }
}

pub struct PathPattern {
    relative: GlobSet,
    absolute: GlobSet,
}

impl PathPattern {
    pub fn new(key: &str, patterns: &[String]) -> Result<Self, String> {
        let (absolute, relative): (Vec<_>, Vec<_>) = patterns.iter().cloned().partition(|path| path.starts_with('/'));
        Ok(Self { relative: path_set(key, &relative, false)?, absolute: path_set(key, &absolute, false)? })
    }

    /// A pattern that begins with a slash may mean the root of the machine or that of the project.
    pub fn covers(&self, place: &Place) -> bool {
        self.absolute.is_match(&place.whole)
            || (!place.is_scratch
                && (self.relative.is_match(&place.own_part) || self.absolute.is_match(format!("/{}", place.own_part))))
    }
}
