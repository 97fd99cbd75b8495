//! What a host calls things, made ready for looking up.

use rustc_hash::FxHashMap;

use super::shell::Command;
use crate::engine::config::{Kind, Vocabulary};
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

/// Which lexicon a session's events are read with. The default is for a session of no known host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LexiconId(Option<u8>);

pub struct Lexicons {
    of_hosts: Vec<(&'static str, Lexicon)>,
    general: Lexicon,
}

impl Lexicons {
    pub fn new(vocabularies: &[Vocabulary]) -> Self {
        let mut hosts = Vec::from_iter(vocabularies.iter().flat_map(|vocabulary| vocabulary.hosts).copied());
        hosts.sort_unstable();
        hosts.dedup();
        let of_host = |host| Lexicon::new(vocabularies.iter().copied().filter(|own| own.hosts.contains(&host)));
        // Any agent may have a tool called `process`. But only a harness writes that harness's own lines and commands,
        // so those are known even where the session does not say whose it is.
        let shared = |vocabulary: &Vocabulary| Vocabulary { tools: &[], own_process: &[], ..*vocabulary };
        let general = Lexicon::new(vocabularies.iter().map(shared));
        Self { of_hosts: hosts.into_iter().map(|host| (host, of_host(host))).collect(), general }
    }

    pub fn find(&self, host: Option<&str>) -> LexiconId {
        LexiconId(self.of_hosts.iter().position(|(name, _)| Some(*name) == host).map(|place| place as u8))
    }

    pub fn get(&self, id: LexiconId) -> &Lexicon {
        id.0.and_then(|place| self.of_hosts.get(usize::from(place))).map_or(&self.general, |(_, lexicon)| lexicon)
    }
}

pub struct Lexicon {
    vocabularies: Vec<Vocabulary>,
    tools: FxHashMap<&'static str, Kind>,
    commands: Vec<(&'static str, Option<&'static str>, Kind)>,
    /// By first byte, since every line of every output is looked up.
    wrapping: Vec<Vec<&'static str>>,
}

impl Lexicon {
    pub fn new(vocabularies: impl IntoIterator<Item = Vocabulary>) -> Self {
        let mut lexicon = Self {
            vocabularies: [COMMON].into_iter().chain(vocabularies).collect(),
            tools: FxHashMap::default(),
            commands: Vec::new(),
            wrapping: vec![Vec::new(); 256],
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
        lexicon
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

    pub fn is_scheduled(&self, prompt: &str) -> bool {
        let mut openings = self.vocabularies.iter().flat_map(|vocabulary| vocabulary.scheduled_prompts);
        openings.any(|opening| prompt.trim_start().starts_with(opening))
    }

    /// For a command that ends a process: whether that is the one which runs the agent.
    pub fn names_own_process(&self, command: &Command) -> bool {
        let names = || self.vocabularies.iter().flat_map(|vocabulary| vocabulary.own_process);
        let is_own = |word: &str| names().any(|name| word.contains(name));
        if command.args().iter().any(|arg| arg == "--help" || arg == "-h") {
            false
        } else if is_own(command.program()) {
            matches!(command.subcommand(), Some("gateway" | "daemon" | "restart"))
        } else {
            // Its other processes, and whatever runs from its folders, have more than its name.
            let is_gateway =
                |word: &str| word.contains("gateway") || names().any(|name| word.split('.').next() == Some(name));
            command.operands().any(|word| is_own(word) && is_gateway(word))
        }
    }

    pub fn unwrap(&self, tool: &str, input: &Json) -> Option<(&'static str, Json)> {
        self.vocabularies.iter().find_map(|vocabulary| vocabulary.unwrap?(tool, input))
    }
}
