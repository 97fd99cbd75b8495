//! Finds the files under the paths that the user gave, and reads those that are logs.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use ruzstd::decoding::StreamingDecoder;
use walkdir::WalkDir;

use super::database::{self, DatabaseSession};
use super::database_layout::Layout;
use super::{FORMATS, Log, NoLog};
use crate::engine::event::{Body, text};

const EVENTS_TO_NAME_FOLDER: usize = 16;

/// A file, or one session of a database.
pub struct Source {
    pub path: PathBuf,
    /// The user named this very file, so it is an error if it is no log.
    pub named: bool,
    /// The logs of its subagents, which are scored with it.
    pub(super) subagents: Vec<Source>,
    stored: Option<DatabaseSession>,
    /// Why the folder or the database could not be listed.
    unreadable: Option<String>,
}

/// Every log, in the order given: a folder's by name, and a database's by age. `-` is standard input.
///
/// A subagent's file goes with its parent's, if that is among them, unless the user named it by itself.
pub fn sources(paths: &[PathBuf]) -> Vec<Source> {
    let (mut sources, named) = (Vec::new(), FxHashSet::from_iter(paths.iter().map(PathBuf::as_path)));
    for path in paths {
        if path.is_dir() {
            sources.extend(join_families(files_under(path)));
            continue;
        }
        if database::is_companion(path) {
            continue;
        }
        let folders = FORMATS.iter().filter_map(|format| (format.subagents)(path)).filter(|folder| folder.is_dir());
        let found = folders.flat_map(|folder| files_under(&folder));
        let subagents =
            found.filter(|file| parent_of(&file.path).is_some() && !named.contains(file.path.as_path())).collect();
        sources.push(Source { named: true, subagents, ..Source::found(path.clone()) });
    }
    without_copies(sources.into_iter().flat_map(sessions_if_database).collect())
}

fn sessions_if_database(source: Source) -> Vec<Source> {
    if !database::is_database(&source.path, source.named) {
        return vec![source];
    }
    let sessions = match database::sessions(&source.path) {
        Ok(sessions) => sessions,
        Err(NoLog::Unreadable(error)) => return vec![Source { unreadable: Some(error.to_string()), ..source }],
        Err(_) => return vec![source],
    };
    let places = FxHashMap::from_iter(sessions.iter().enumerate().map(|(place, session)| (&session.id, place)));
    let parents = Vec::from_iter(sessions.iter().map(|session| places.get(session.parent.as_ref()?).copied()));
    let found = |session| Source { stored: Some(session), ..Source::found(source.path.clone()) };
    join(sessions.into_iter().map(found).collect(), &parents)
}

/// A session that a database has is read from there, as an export lacks its subagents and what came later. Of two
/// databases, the one with the later state wins.
fn without_copies(sources: Vec<Source>) -> Vec<Source> {
    let (mut owners, mut layouts) = (FxHashMap::<String, usize>::default(), Vec::<&Layout>::new());
    for (place, source) in sources.iter().enumerate() {
        for stored in std::iter::once(source).chain(&source.subagents).filter_map(|member| member.stored.as_ref()) {
            let owner = owners.entry(stored.id.clone()).or_insert(place);
            if *owner != place && source.modified() > sources[*owner].modified() {
                *owner = place;
            }
            if layouts.iter().all(|layout| layout.tables != stored.layout.tables) {
                layouts.push(stored.layout);
            }
        }
    }
    let is_copy = |place, source: &Source| match source.session() {
        Some(session) => owners[session] != place,
        None => layouts
            .iter()
            .filter_map(|layout| (layout.copied_in)(&source.path, source.named))
            .any(|session| owners.contains_key(&session)),
    };
    sources
        .into_iter()
        .enumerate()
        .filter(|(place, source)| !is_copy(*place, source))
        .map(|(_, source)| source)
        .collect()
}

/// Links are followed, and each folder is read once however many lead to it.
fn files_under(folder: &Path) -> Vec<Source> {
    let mut visited = FxHashSet::default();
    let wanted = |entry: &walkdir::DirEntry| {
        let is_skipped = entry.depth() > 0 && matches!(entry.file_name().to_str(), Some(".git" | "node_modules"));
        let real_path = || entry.path().canonicalize().unwrap_or_else(|_| entry.path().into());
        !is_skipped && (!entry.file_type().is_dir() || visited.insert(real_path()))
    };
    let source = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) => {
            (entry.path().is_file() && !database::is_companion(entry.path())).then(|| Source::found(entry.into_path()))
        }
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => {
            Some(Source { unreadable: Some(error.to_string()), ..Source::found(error.path().unwrap_or(folder).into()) })
        }
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_entry(wanted).filter_map(source).collect()
}

/// Puts logs in the order in which they claim the responses that they share. The oldest file made them. But of the
/// copies of one session, as in a backup, the fullest comes first, so that the session is scored in one piece.
pub fn in_order_of_claim(mut sources: Vec<Source>) -> Vec<Source> {
    sources.sort_by_cached_key(Source::modified);
    let sessions: Vec<_> = sources.par_iter().map(Source::first_session).collect();
    let mut first_places = FxHashMap::default();
    let mut placed = Vec::from_iter(sources.into_iter().zip(sessions).enumerate().map(|(place, (source, session))| {
        let place = session.map_or(place, |session| *first_places.entry(session).or_insert(place));
        ((place, Reverse(source.bytes())), source)
    }));
    placed.sort_by_key(|(order, _)| *order);
    placed.into_iter().map(|(_, source)| source).collect()
}

fn parent_of(path: &Path) -> Option<String> {
    FORMATS.iter().find_map(|format| (format.parent)(path))
}

fn join_families(files: Vec<Source>) -> Vec<Source> {
    let parents: Vec<_> = files.iter().map(|file| parent_of(&file.path)).collect();
    let lengths = FxHashSet::from_iter(parents.iter().flatten().map(String::len));
    let mut by_ending = FxHashMap::<_, Vec<_>>::default();
    for (place, file) in files.iter().enumerate() {
        let name = file.path.file_stem().and_then(|name| name.to_str()).unwrap_or_default();
        for ending in lengths.iter().filter_map(|length| name.get(name.len().checked_sub(*length)?..)) {
            by_ending.entry(ending).or_default().push(place);
        }
    }
    // Of a session and its backup, a subagent belongs to the one that it lies with.
    let nearest = |(file, ending): (&Source, &Option<String>)| {
        let shared = |other: &usize| file.path.iter().zip(&files[*other].path).take_while(|(a, b)| a == b).count();
        by_ending.get(ending.as_deref()?)?.iter().copied().max_by_key(shared)
    };
    let parents: Vec<_> = files.iter().zip(&parents).map(nearest).collect();
    join(files, &parents)
}

/// Moves each subagent under its session, given the place of each one's parent.
fn join(files: Vec<Source>, parents: &[Option<usize>]) -> Vec<Source> {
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
        Self { path, named: false, subagents: Vec::new(), stored: None, unreadable: None }
    }

    /// Which of a database's sessions it is.
    pub fn session(&self) -> Option<&str> {
        self.stored.as_ref().map(|stored| stored.id.as_str())
    }

    /// When it, or the log of one of its subagents, was last written.
    pub fn modified(&self) -> Option<std::time::SystemTime> {
        let own = match &self.stored {
            Some(stored) => stored.modified,
            None => self.path.metadata().and_then(|file| file.modified()).ok(),
        };
        self.subagents.iter().map(Self::modified).fold(own, Option::max)
    }

    /// The session that a file of lines begins with. One document would have to be read whole for that, and is passed
    /// over unless its host writes it again as it grows.
    fn first_session(&self) -> Option<String> {
        let name = self.path.file_name()?.to_str()?;
        let may_grow = name.ends_with(".jsonl") || name.starts_with("session-") || name.starts_with("ses_");
        (may_grow && self.stored.is_none() && self.path.is_file()).then_some(())?;
        Some(self.open().ok()?.flatten().next()?.session)
    }

    /// The session that it begins with, and the folder that this began in.
    pub fn head(&self) -> Option<(String, Option<String>)> {
        let mut events = self.open().ok()?.flatten().take(EVENTS_TO_NAME_FOLDER).peekable();
        let session = events.peek()?.session.clone();
        Some((
            session,
            events.find_map(|event| if let Body::SessionStart(start) = event.body { start.cwd } else { None }),
        ))
    }

    /// Which of these texts it, or a subagent's log, holds anywhere. Readers leave out what a hook has added.
    pub fn holds(&self, texts: &[String]) -> Vec<bool> {
        let in_json = texts.iter().map(|text| serde_json::Value::from(&**text).to_string());
        let mut is_held = vec![false; texts.len()];
        let Ok(matcher) = AhoCorasick::new(in_json.map(|text| text[1..text.len() - 1].to_string())) else {
            return is_held;
        };
        for source in std::iter::once(self).chain(&self.subagents).filter(|_| !texts.is_empty()) {
            let bytes: io::Result<Box<dyn Read>> = match &source.stored {
                Some(stored) => stored.lines().map(|lines| Box::new(lines) as _),
                None => File::open(&source.path).map(|file| Box::new(file) as _),
            };
            for found in bytes.into_iter().flat_map(|bytes| matcher.stream_find_iter(bytes).map_while(Result::ok)) {
                is_held[found.pattern().as_usize()] = true;
            }
        }
        // The matcher reports only the first of two equal texts.
        texts
            .iter()
            .map(|text| texts.iter().position(|other| other == text).is_some_and(|first| is_held[first]))
            .collect()
    }

    fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len()) + self.subagents.iter().map(Self::bytes).sum::<u64>()
    }

    pub fn is_named_as_log(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json")
    }

    pub(super) fn open(&self) -> Result<Log<'static>, NoLog> {
        if let Some(error) = &self.unreadable {
            return Err(io::Error::other(error.clone()).into());
        }
        if let Some(stored) = &self.stored {
            return Log::open(stored.lines()?, &stored.id);
        }
        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        if self.path == Path::new("-") {
            return Log::open(io::stdin(), &name);
        }
        let (mut file, mut head) = (File::open(&self.path)?, Vec::with_capacity(4096));
        if name.contains(".jsonl") && self.path.extension().is_some_and(|extension| extension == "zst") {
            return Log::open(StreamingDecoder::new(io::BufReader::new(file)).map_err(io::Error::other)?, &name);
        }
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
