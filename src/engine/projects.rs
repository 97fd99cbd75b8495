//! Projects' settings, compiled once and kept by their text. Hooks send them with every payload.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::compiled::CompiledConfig;
use super::config::project::Project;
use super::config::{Settings, lines};
use super::limits;
use super::scoring::Profile;

/// Memory for all compiled projects. One that is let go is compiled again when it is next needed.
const COMPILED_BYTES: u64 = 256 << 20;
/// What a project takes without its patterns, rounded up.
const PLAIN_BYTES: usize = 256 << 10;
const FILES: usize = 256;

type Compiled = Result<Arc<CompiledConfig>, String>;

pub struct Projects {
    /// Without any operator's rules.
    profiles: Vec<Profile>,
    by_json: Cache<Arc<str>, Compiled, ByMemory>,
    by_files: Cache<Vec<String>, Arc<ProjectFiles>>,
}

/// What a project's files come to. Each place counts them from the nearest.
#[derive(Default)]
pub struct ProjectFiles {
    /// Those that can be used, merged, as the JSON that a `session_start` takes. It is known to compile.
    pub json: Option<Arc<str>>,
    /// The first that is left out, and why.
    pub mistake: Option<(usize, String)>,
    /// Each that makes the monitor say less, and how.
    pub narrowings: Vec<(usize, String)>,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<Arc<str>, Compiled> for ByMemory {
    fn weight(&self, _: &Arc<str>, compiled: &Compiled) -> u64 {
        (PLAIN_BYTES + compiled.as_ref().map_or(0, |config| config.digester.bytes())) as u64
    }
}

impl Projects {
    pub fn new(profiles: Vec<Profile>) -> Self {
        // A cache this small has one shard, so that any one project fits.
        let by_json = Cache::with_weighter(32, COMPILED_BYTES, ByMemory);
        Self { profiles, by_json, by_files: Cache::new(FILES) }
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn compiled(&self, json: &Arc<str>, server: &Settings) -> Compiled {
        self.by_json.get(json).unwrap_or_else(|| {
            let compiled = self.compile(json, server).map(Arc::new);
            self.by_json.insert(json.clone(), compiled.clone());
            compiled
        })
    }

    fn compile(&self, json: &str, server: &Settings) -> Result<CompiledConfig, String> {
        let project: Project = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| {
                let cause = error.inner().to_string();
                format!("{}: {}", error.path(), cause.split(" at line ").next().unwrap_or_default())
            })?;
        CompiledConfig::new(&self.profiles, project.under(server)?)
    }

    /// `texts` are those of a folder's file and of the files above it, the nearest first.
    pub fn read_files(&self, texts: Vec<String>, server: &Settings) -> Arc<ProjectFiles> {
        if let Some(known) = self.by_files.get(&texts) {
            return known;
        }
        let (mut files, mut whole) = (ProjectFiles::default(), Project::default());
        for (place, text) in texts.iter().enumerate().take(limits::PROJECT_FILES).rev() {
            let merged = self.read_file(text, server).and_then(|own| {
                let (narrowing, merged) = (own.narrowing(), whole.clone().with_inner(own));
                let json =
                    self.compiled_json(&merged, server).map_err(|cause| format!("with the files above it, {cause}"))?;
                Ok((narrowing, merged, json))
            });
            match merged {
                Ok((narrowing, merged, json)) => {
                    whole = merged;
                    files.json = Some(json);
                    files.narrowings.extend(narrowing.map(|how| (place, how)));
                }
                Err(cause) => files.mistake = Some((place, cause)),
            }
        }
        let files = Arc::new(files);
        // A text over the limit may be huge, and costs nothing to refuse again.
        if texts.len() <= limits::PROJECT_FILES && texts.iter().all(|text| text.len() <= limits::SETTINGS_BYTES) {
            self.by_files.insert(texts, files.clone());
        }
        files
    }

    /// One file by itself. An error names the line.
    pub fn read_file(&self, text: &str, server: &Settings) -> Result<Project, String> {
        if text.len() > limits::SETTINGS_BYTES {
            return Err(format!("it is over the limit of {} KiB", limits::SETTINGS_BYTES >> 10));
        }
        let project = lines::parse::<Project>(text)?;
        self.compiled_json(&project, server).map_err(|error| lines::locate(text, error))?;
        Ok(project)
    }

    fn compiled_json(&self, project: &Project, server: &Settings) -> Result<Arc<str>, String> {
        // Checked as written first, since JSON has no NaN to complain of.
        project.clone().under(server)?;
        let json = serde_json::to_string(project).map_err(|error| error.to_string())?.into();
        self.compiled(&json, server).map(|_| json)
    }

    /// The settings of a session whose own agent has edited them: those it had, with whatever the edit tightens.
    pub fn tightened(&self, before: Option<&str>, edited: &str, server: &Settings) -> Option<Arc<str>> {
        let before: Project = serde_json::from_str(before.unwrap_or("{}")).ok()?;
        self.compiled_json(&before.tightened_by(serde_json::from_str(edited).ok()?), server).ok()
    }
}
