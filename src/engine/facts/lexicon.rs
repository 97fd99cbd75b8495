//! The hosts' vocabularies and the operator's settings for tools, joined for looking up.

use globset::{Glob, GlobSet};
use rustc_hash::FxHashMap;

use super::rules::glob_set;
use super::shell::Command;
use crate::engine::config::{Kind, Settings, ToolSettings, Vocabulary};
use crate::engine::event::Json;

/// Names that so many agents use that they are no one host's.
const COMMON: Vocabulary = Vocabulary {
    tools: &[
        (Kind::Shell, &["bash", "shell", "exec", "powershell"]),
        (Kind::Read, &["read", "readfile", "view"]),
        (Kind::Search, &["grep", "glob", "ls", "list", "listdirectory", "websearch"]),
        (Kind::Edit, &["edit", "write", "writefile", "replace", "applypatch", "patch"]),
        (Kind::Delegate, &["task", "agent"]),
        (Kind::Wait, &["wait"]),
        (Kind::Ask, &["askuser", "question"]),
        (Kind::Plan, &["todowrite", "think"]),
    ],
    wrapping: &["Exit code", "[exit_code="],
    ..Vocabulary::NONE
};

pub struct Lexicon {
    vocabularies: Vec<Vocabulary>,
    tools: FxHashMap<&'static str, Kind>,
    commands: Vec<(&'static str, Option<&'static str>, Kind)>,
    /// By first byte, since every line of every output is looked up.
    wrapping: Vec<Vec<&'static str>>,
    setting_names: GlobSet,
    settings: Vec<(String, ToolSettings)>,
}

impl Lexicon {
    pub fn new(vocabularies: &[Vocabulary], settings: &Settings) -> Result<Self, String> {
        let mut lexicon = Self {
            vocabularies: [&[COMMON], vocabularies].concat(),
            tools: FxHashMap::default(),
            commands: Vec::new(),
            wrapping: vec![Vec::new(); 256],
            setting_names: glob_set("tools", settings.tools.keys().map(|name| Glob::new(name)))?,
            settings: settings.tools.clone().into_iter().collect(),
        };
        for vocabulary in &lexicon.vocabularies {
            for (kind, names) in vocabulary.tools {
                lexicon.tools.extend(names.iter().map(|name| (*name, *kind)));
            }
            for (kind, name) in
                vocabulary.commands.iter().flat_map(|(kind, names)| names.iter().map(|name| (*kind, *name)))
            {
                let mut words = name.split(' ');
                lexicon.commands.push((words.next().unwrap_or(name), words.next(), kind));
            }
            vocabulary.wrapping.iter().for_each(|start| lexicon.wrapping[usize::from(start.as_bytes()[0])].push(start));
        }
        Ok(lexicon)
    }

    pub fn kind_of_tool(&self, name: &str) -> Option<Kind> {
        let mut plain = name.to_ascii_lowercase();
        plain.retain(|c| c.is_ascii_alphanumeric());
        self.tools.get(plain.as_str()).copied()
    }

    /// The first entry that fits.
    pub fn kind_of_command(&self, command: &Command) -> Option<Kind> {
        let program = command.program();
        let fits = |name: &str, subcommand: Option<&str>| {
            name == program && subcommand.is_none_or(|wanted| command.subcommand() == Some(wanted))
        };
        self.commands.iter().find(|(name, subcommand, _)| fits(name, *subcommand)).map(|(.., kind)| *kind)
    }

    pub fn is_followed_by_text(&self, command: &Command) -> bool {
        self.vocabularies.iter().any(|vocabulary| vocabulary.commands_with_text.contains(&command.program()))
    }

    pub fn counts_milliseconds(&self, tool: &str) -> bool {
        self.vocabularies.iter().any(|vocabulary| vocabulary.millisecond_tools.contains(&tool))
    }

    pub fn is_wrapping(&self, line: &str) -> bool {
        let starts = line.bytes().next().map_or(&[][..], |first| &self.wrapping[usize::from(first)]);
        starts.iter().any(|start| line.starts_with(start))
    }

    pub fn unwrap(&self, tool: &str, input: &Json) -> Option<(&'static str, Json)> {
        self.vocabularies.iter().find_map(|vocabulary| vocabulary.unwrap?(tool, input))
    }

    /// The settings under the tool's exact name, else those of the longest pattern that matches it.
    pub fn settings_of(&self, tool: &str) -> Option<&ToolSettings> {
        if self.settings.is_empty() {
            return None;
        }
        let matches = self.setting_names.matches(tool).into_iter().map(|index| &self.settings[index]);
        matches.max_by_key(|(pattern, _)| (pattern == tool, pattern.len())).map(|(_, settings)| settings)
    }
}

#[cfg(test)]
impl Default for Lexicon {
    fn default() -> Self {
        Self::new(&[], &Settings::default()).unwrap()
    }
}
