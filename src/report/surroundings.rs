//! What a hook would have added to a session, and its log lacks: its project's settings and its repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::config::{project_file, repository};
use crate::engine::Engine;
use crate::engine::event::{Body, Event};

pub struct Surroundings<'a> {
    engine: &'a Engine,
    /// Its settings hold for the sessions whose own folder is unknown, or not on this machine.
    stand_in: Option<PathBuf>,
    known: Mutex<FxHashMap<Option<String>, Place>>,
}

#[derive(Clone)]
struct Place {
    settings: Option<Arc<str>>,
    repo: Option<String>,
    /// Why one of its files is left out.
    warning: Option<String>,
}

impl<'a> Surroundings<'a> {
    pub fn new(engine: &'a Engine, stand_in: Option<PathBuf>) -> Self {
        Self { engine, stand_in, known: Mutex::default() }
    }

    /// The folder whose project files hold for a session that began in `cwd`.
    pub fn project_folder<'b>(&'b self, cwd: Option<&'b str>) -> Option<&'b Path> {
        let own = cwd.map(Path::new).filter(|folder| folder.is_absolute());
        let is_here = |folder: &&Path| folder.is_dir() || repository::root_of(folder).is_some();
        own.filter(is_here).or(self.stand_in.as_deref()).or(own)
    }

    /// Settings that the events carry themselves stay.
    pub fn complete(&self, events: impl Iterator<Item = Event>) -> impl Iterator<Item = Event> {
        // For each session, whether nothing more can be learnt of it.
        let mut is_placed = FxHashMap::<String, bool>::default();
        events.map(move |mut event| {
            let cwd = if let Body::SessionStart(start) = &event.body { start.cwd.clone() } else { None };
            if is_placed.get(&event.session).is_none_or(|is_placed| !is_placed && cwd.is_some()) {
                is_placed.insert(event.session.clone(), cwd.is_some() || event.settings.is_some());
                let Place { settings, repo, .. } = self.place_of(cwd);
                event.settings = event.settings.or(settings);
                if let Body::SessionStart(start) = &mut event.body {
                    start.repo = start.repo.take().or(repo);
                }
            }
            event
        })
    }

    fn place_of(&self, cwd: Option<String>) -> Place {
        if let Some(place) = self.known.lock().get(&cwd) {
            return place.clone();
        }
        let found = self.project_folder(cwd.as_deref()).map(project_file::find).unwrap_or_default();
        let (mut files, mut texts, mut warning) = (Vec::new(), Vec::new(), found.warning());
        for file in &found.files {
            match project_file::read(file) {
                Ok(text) => {
                    files.push(file);
                    texts.push(text);
                }
                Err(error) => warning = Some(error.to_string()),
            }
        }
        let read = self.engine.read_project_files(texts);
        let mistake = read.mistake.as_ref().map(|(place, cause)| format!("{}: {cause}", files[*place].display()));
        let repo = cwd.as_deref().and_then(repository::name_of);
        let place = Place { settings: read.json.clone(), repo, warning: mistake.or(warning) };
        self.known.lock().insert(cwd, place.clone());
        place
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.known.lock().values().filter_map(|place| place.warning.clone()));
        warnings.sort();
        warnings.dedup();
        warnings
    }
}
