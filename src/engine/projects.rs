//! Projects' settings, compiled once and kept by their text. Hooks send them with every payload.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::config::project::Project;
use super::config::{Settings, Vocabulary, lines};
use super::limits;
use super::scope::Scope;
use super::scoring::Profile;

/// Memory for all compiled projects. One that is let go is compiled again when it is next needed.
const COMPILED_BYTES: u64 = 256 << 20;
/// What a project takes without its patterns, rounded up.
const PLAIN_BYTES: usize = 256 << 10;
const FILES: usize = 256;

type Compiled = Result<Arc<Scope>, String>;

pub struct Projects {
    /// Without any operator's rules.
    profiles: Vec<Profile>,
    vocabularies: Vec<Vocabulary>,
    by_json: Cache<Arc<str>, Compiled, ByMemory>,
    json_by_file: Cache<String, Result<Arc<str>, String>>,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<Arc<str>, Compiled> for ByMemory {
    fn weight(&self, _: &Arc<str>, compiled: &Compiled) -> u64 {
        (PLAIN_BYTES + compiled.as_ref().map_or(0, |scope| scope.digester.bytes())) as u64
    }
}

impl Projects {
    pub fn new(profiles: Vec<Profile>, vocabularies: Vec<Vocabulary>) -> Self {
        // A cache this small has one shard, so that any one project fits.
        let by_json = Cache::with_weighter(32, COMPILED_BYTES, ByMemory);
        Self { profiles, vocabularies, by_json, json_by_file: Cache::new(FILES) }
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn vocabularies(&self) -> &[Vocabulary] {
        &self.vocabularies
    }

    pub fn scope(&self, json: &Arc<str>, server: &Settings) -> Compiled {
        self.by_json.get(json).unwrap_or_else(|| {
            let compiled = self.compile(json, server).map(Arc::new);
            self.by_json.insert(json.clone(), compiled.clone());
            compiled
        })
    }

    fn compile(&self, json: &str, server: &Settings) -> Result<Scope, String> {
        let project: Project = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| {
                let cause = error.inner().to_string();
                format!("{}: {}", error.path(), cause.split(" at line ").next().unwrap_or_default())
            })?;
        Scope::new(&self.profiles, project.under(server)?, &self.vocabularies)
    }

    /// A project's file as the JSON that a `session_start` takes, once it is known to compile.
    pub fn read_file(&self, text: &str, server: &Settings) -> Result<Arc<str>, String> {
        if text.len() > limits::SETTINGS_BYTES {
            return Err(format!("it is over the limit of {} KiB", limits::SETTINGS_BYTES >> 10));
        }
        self.json_by_file.get(text).unwrap_or_else(|| {
            let json = lines::parse::<Project>(text).and_then(|project| {
                let json = serde_json::to_string(&project).map_err(|error| error.to_string())?.into();
                // Checked as written first, since JSON has no NaN to complain of.
                let compiled = project.under(server).and_then(|_| self.scope(&json, server));
                compiled.map(|_| json).map_err(|error| lines::locate(text, error))
            });
            self.json_by_file.insert(text.into(), json.clone());
            json
        })
    }
}
