//! The server's rules and this project's, each with its file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::cli::options::EngineOptions;
use crate::cli::server_config::ServerConfig;
use crate::cli::terminal::plain;
use crate::config::{Config, project_file, repository};
use crate::engine::Engine;
use crate::engine::config::Rules;
use crate::engine::config::custom_rule::CustomRule;
use crate::engine::config::project::Project;
use crate::engine::read::fingerprint::Tag;
use crate::engine::read::rules::tag_of;

pub struct InForce {
    /// The repository's folder, else this one.
    pub root: PathBuf,
    pub config: Config,
    pub engine: Engine,
    /// All of the project's files together.
    pub project: Project,
    /// The server's first.
    pub rules: Vec<Rule>,
}

pub struct Rule {
    pub tag: Tag,
    pub name: String,
    /// As it is written.
    pub condition: String,
    pub source: String,
}

impl InForce {
    pub fn here(options: &EngineOptions) -> Result<Self> {
        Self::at(Some(&std::env::current_dir().context("cannot tell the current folder")?), options)
    }

    /// With no folder, there are only the server's rules.
    pub fn at(folder: Option<&Path>, options: &EngineOptions) -> Result<Self> {
        let (config, file) = options.load()?;
        let (engine, config, file) = match ServerConfig::ask_if_shared(options) {
            Some(server) => (server.engine()?, server.usable_here(), Some(server.name.into())),
            None => (config.engine()?, config, file),
        };
        let found = folder.map(project_file::find).unwrap_or_default();
        let root = folder.map(|folder| repository::root_of(folder).unwrap_or(folder).into()).unwrap_or_default();
        let mut in_force = Self { root, config, engine, project: Project::default(), rules: Vec::new() };
        in_force.add(&in_force.config.rules.clone(), file.as_deref().unwrap_or(Path::new("")));
        for file in found.files.iter().rev() {
            let own = in_force.engine.read_project(&project_file::read(file)?);
            let own = own.map_err(|cause| anyhow!("{}: {cause}", file.display()))?;
            in_force.add(&own.rules, file);
            in_force.project = in_force.project.with_inner(own);
        }
        found.warning().iter().for_each(|warning| _ = writeln!(std::io::stderr(), "warning: {}", plain(warning)));
        Ok(in_force)
    }

    /// Of two rules with one name, the first holds.
    fn add(&mut self, rules: &Rules, file: &Path) {
        let lists = [
            ("forbidden_tool", &rules.forbidden_tools),
            ("forbidden_command", &rules.forbidden_commands),
            ("forbidden_path", &rules.forbidden_paths),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(name, list)| list.iter().map(move |entry| (entry, name, format!("{entry:?}"))));
        let custom = rules.custom.iter().map(|rule| (&rule.name, rule.name.as_str(), condition_of(rule)));
        for (id, name, condition) in custom.chain(listed) {
            if self.rules.iter().all(|known| known.tag != tag_of(id)) {
                self.rules.push(Rule {
                    tag: tag_of(id),
                    name: name.into(),
                    condition,
                    source: file.display().to_string(),
                });
            }
        }
    }

    pub fn custom_rules(&self) -> impl Iterator<Item = &CustomRule> {
        self.config.rules.custom.iter().chain(&self.project.rules.custom)
    }
}

/// Its keys but `name` and `say`, in one line.
pub fn condition_of(rule: &CustomRule) -> String {
    let written = toml::to_string(&CustomRule { say: None, ..rule.clone() }).unwrap_or_default();
    Vec::from_iter(written.lines().skip(1)).join(", ")
}
