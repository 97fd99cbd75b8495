//! The operator's rules, compiled, and matched however a command or a path is spelt.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::fingerprint::{Tag, hash};
use super::paths::normalised;
use super::shell::{self, Command, Dialect};
use crate::engine::config::{Rules, Settings};

/// Which of the operator's rules a call breaks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Forbidden {
    Tool,
    Command,
    Path,
}

/// Spellings of one option, with the programs that take them so; none stands for any.
const SYNONYMS: &[(&[&str], &[&str])] = &[
    (&["git", "rm", "cp", "mv", "ln", "npm", "docker", "podman"], &["-f", "--force", "-Force"]),
    (&["rm", "cp"], &["-r", "-R", "--recursive", "-Recurse"]),
    (&["chmod", "chown"], &["-R", "--recursive"]),
    (&["npm", "pnpm"], &["-g", "--global"]),
    (&["curl"], &["-k", "--insecure"]),
    (&["git"], &["-d", "--delete"]),
    (&["git"], &["-A", "--all"]),
    (&[], &["-y", "--yes"]),
];

/// Tells one rule or ban from the others that feed the same signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleId {
    pub tag: Tag,
    /// It is a project's, and must never speak in place of the server's rule or the person's ban.
    pub is_projects: bool,
}

/// A rule that a call breaks.
pub type Breach = (Forbidden, RuleId);

/// Of two rules that one call breaks, the one to tell of: the later, unless only the earlier is the server's.
pub fn graver(earlier: Option<Breach>, later: Option<Breach>) -> Option<Breach> {
    let is_servers = |breach: Option<Breach>| breach.is_some_and(|(_, rule)| !rule.is_projects);
    if is_servers(earlier) && !is_servers(later) { earlier } else { later.or(earlier) }
}

/// A longer word is no path, and matching it would only cost time.
const PATH_BYTES: usize = 4096;

#[derive(Default)]
pub struct RuleSet {
    tools: GlobSet,
    paths: GlobSet,
    /// The same paths, for a file system that ignores case.
    windows_paths: GlobSet,
    commands: Vec<CommandRule>,
    /// In the order of each list, in which the server's rules come first.
    tool_ids: Vec<RuleId>,
    path_ids: Vec<RuleId>,
    command_ids: Vec<RuleId>,
}

struct CommandRule {
    program: String,
    /// Each must be given, in any of its spellings.
    words: Vec<Vec<String>>,
}

impl RuleSet {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let (rules, servers) = (&settings.rules, &settings.server.as_deref().unwrap_or(settings).rules);
        let ids = |list: fn(&Rules) -> &Vec<String>| {
            let id = |rule: &String| RuleId {
                tag: hash(rule.as_bytes()) as Tag,
                is_projects: !list(servers).contains(rule),
            };
            list(rules).iter().map(id).collect()
        };
        Ok(Self {
            tools: glob_set("rules.forbidden_tools", rules.forbidden_tools.iter().map(|name| Glob::new(name)))?,
            paths: path_set(&rules.forbidden_paths, false)?,
            windows_paths: path_set(&rules.forbidden_paths, true)?,
            commands: rules.forbidden_commands.iter().map(|rule| CommandRule::new(rule)).collect::<Result<_, _>>()?,
            tool_ids: ids(|rules| &rules.forbidden_tools),
            path_ids: ids(|rules| &rules.forbidden_paths),
            command_ids: ids(|rules| &rules.forbidden_commands),
        })
    }

    pub fn against_tool(&self, name: &str) -> Option<Breach> {
        let place = (!self.tools.is_empty()).then(|| self.tools.matches(name))?.into_iter().min()?;
        Some((Forbidden::Tool, self.tool_ids[place]))
    }

    pub fn has_path_rules(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn against_path(&self, path: &str) -> Option<Breach> {
        if !self.has_path_rules() || path.len() > PATH_BYTES {
            return None;
        }
        let is_windows = path.contains('\\') || path.as_bytes().get(1) == Some(&b':');
        let globs = if is_windows { &self.windows_paths } else { &self.paths };
        // Each rule is two globs.
        Some((Forbidden::Path, self.path_ids[globs.matches(normalised(path)).into_iter().min()? / 2]))
    }

    pub fn against_command(&self, command: &Command) -> Option<Breach> {
        Some((Forbidden::Command, self.command_ids[self.commands.iter().position(|rule| rule.matches(command))?]))
    }
}

impl CommandRule {
    fn new(rule: &str) -> Result<Self, String> {
        let script = shell::parse(rule, Dialect::of("", rule));
        let words = script.commands.first().filter(|_| script.sound).map(Command::bare_words).unwrap_or_default();
        let (program, words) =
            words.split_first().ok_or_else(|| format!("rules.forbidden_commands: {rule:?} is not a command"))?;
        let mut rule = Self { program: program.to_string(), words: Vec::new() };
        for word in words {
            // `-rf` is two options, and `-delete` is one.
            match word.strip_prefix('-').filter(|letters| (2..=3).contains(&letters.len()) && !letters.contains('-')) {
                Some(letters) => letters.chars().for_each(|letter| rule.require(&format!("-{letter}"))),
                None => rule.require(word),
            }
        }
        Ok(rule)
    }

    fn require(&mut self, word: &str) {
        let applies = |(programs, spellings): &&(&[&str], &[&str])| {
            spellings.contains(&word) && (programs.is_empty() || programs.contains(&self.program.as_str()))
        };
        let spellings = SYNONYMS.iter().find(applies).map_or(&[word][..], |(_, spellings)| spellings).to_vec();
        self.words.push(spellings.into_iter().map(String::from).collect());
    }

    /// Whether a command runs the rule's program with all of its other words, in any order.
    fn matches(&self, command: &Command) -> bool {
        let is_given = |word: &String| {
            let with_value = |arg: &str| word.starts_with("--") && arg.split('=').next() == Some(word);
            let leading = command.prefix().iter().map(|word| &**word).chain([command.path()]);
            let mut words = leading.skip(1).chain(command.acting_args());
            words.any(|arg| arg == word || with_value(arg) || is_program(command, arg, word))
                || (word.len() == 2 && command.has_short_options(word))
                || (word == "--force" && command.is_forced_push())
        };
        command.runs(&self.program) && self.words.iter().all(|spellings| spellings.iter().any(is_given))
    }
}

/// In a rule such as `sudo rm`, the second word is a program too.
fn is_program(command: &Command, arg: &str, name: &str) -> bool {
    arg == command.path() && command.program() == name
}

/// A relative pattern matches at any depth, and a folder covers what is in it, as in .gitignore.
fn path_set(patterns: &[String], any_case: bool) -> Result<GlobSet, String> {
    let globs = patterns.iter().flat_map(|pattern| {
        let pattern = normalised(pattern.trim_start_matches("~/"));
        let rooted = if pattern.starts_with('/') { pattern } else { format!("**/{pattern}") };
        [format!("{rooted}/**"), rooted]
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).case_insensitive(any_case).build())
    });
    glob_set("rules.forbidden_paths", globs)
}

pub fn glob_set(key: &str, globs: impl Iterator<Item = Result<Glob, globset::Error>>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(glob.map_err(|error| format!("{key}: {error}"))?);
    }
    set.build().map_err(|error| format!("{key}: {error}"))
}
