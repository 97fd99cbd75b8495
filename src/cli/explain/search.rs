//! Finds the log of the session that is meant.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::cli::terminal::plain;
use crate::config::repository;
use crate::logs::Family;
use crate::logs::walk::{self, Source};
use crate::report::logs;

pub struct Found {
    pub source: Source,
    /// The start of its id, if one of the log's sessions is meant.
    pub session: Option<String>,
    /// The user has named the log or its folder.
    pub is_named: bool,
}

pub fn find(target: Option<&str>, session: Option<&str>) -> Result<Found> {
    let is_path = |target: &&str| *target == "-" || Path::new(target).exists();
    let (mut sources, session, is_named) = match target.filter(is_path) {
        Some(path) => (walk::sources(&[PathBuf::from(path)]), session, true),
        None => {
            let is_meant_as_path = session.is_some() || target.is_some_and(|target| target.contains(['/', '\\']));
            ensure!(!is_meant_as_path, "there is no file or folder {}", plain(target.unwrap_or_default()));
            (logs::of_hosts(), target, false)
        }
    };
    sources.sort_by_cached_key(|source| Reverse(source.modified()));
    let place = match session {
        _ if is_named && sources.len() == 1 => 0,
        Some(prefix) => holder_of(prefix, &sources, is_named)?,
        None if is_named => {
            let latest = sources.par_iter().position_first(|source| source.head().is_some());
            latest.with_context(|| format!("found no agent's log in {}", plain(target.unwrap_or_default())))?
        }
        None => latest_here(&sources)?,
    };
    Ok(Found { source: sources.swap_remove(place), session: session.map(String::from), is_named })
}

/// The place of the one id that is this or begins with it. Of its copies, the first.
pub fn only_match(prefix: &str, ids: &[String]) -> Result<usize> {
    let mut matches = ids.iter().filter(|id| id.starts_with(prefix));
    let Some(first) = matches.next() else {
        bail!(
            "no log here has a session whose id begins with {prefix:?}. Name its log, on the machine where it ran. \
             If it has none, `de-monitor sessions ID` shows what the server knows of it"
        )
    };
    match (ids.iter().position(|id| id == prefix), matches.find(|id| *id != first)) {
        (Some(exact), _) => Ok(exact),
        (None, Some(other)) => bail!("both {first:?} and {other:?} begin with {prefix:?}; give more of the id"),
        (None, None) => Ok(ids.iter().position(|id| id == first).unwrap_or_default()),
    }
}

/// A host's log has one session, which its first lines name. Other logs may have to be read to their ends.
fn holder_of(prefix: &str, sources: &[Source], is_named: bool) -> Result<usize> {
    let first_of = |source: &Source| source.session().map(String::from).or_else(|| Some(source.head()?.0));
    let within = |source: &Source| {
        Family::open(source).ok()?.flatten().map(|event| event.session).find(|id| id.starts_with(prefix))
    };
    let mut ids: Vec<_> = sources.par_iter().map(|source| first_of(source).unwrap_or_default()).collect();
    if is_named && !ids.iter().any(|id| id.starts_with(prefix)) {
        ids = sources.par_iter().map(|source| within(source).unwrap_or_default()).collect();
    }
    only_match(prefix, &ids)
}

/// The latest that began in this folder; else in another folder of its repository.
fn latest_here(sources: &[Source]) -> Result<usize> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    let latest_in = |is_wanted: &(dyn Fn(&Path) -> bool + Sync)| {
        let folder_of =
            |source: &Source| source.head()?.1.map(|folder| dunce::canonicalize(&folder).unwrap_or(folder.into()));
        sources.par_iter().position_first(|source| folder_of(source).is_some_and(|folder| is_wanted(&folder)))
    };
    let in_repository = || repository::root_of(&here).and_then(|root| latest_in(&|folder| folder.starts_with(root)));
    latest_in(&|folder| folder == here).or_else(in_repository).with_context(|| {
        format!("no host has a log of a session in {}; name a session or a log", plain(&here.to_string_lossy()))
    })
}
